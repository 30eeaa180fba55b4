import pytest

from Testing.io.odd_files import Chest


@pytest.fixture(scope="session")
def clean(data):
    return Chest.halved(data / "scans" / "Lung-PET-CT-Dx_A0001_B")


@pytest.fixture(params=["clean", "diseased"])
def chest(request):
    return request.getfixturevalue(request.param)
