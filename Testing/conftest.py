import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import SimpleITK as sitk
from hypothesis import settings

from EmphysemaSVMLib import chest_phantom, detect, read_ct
from EmphysemaSVMLib.cli.main import main
from EmphysemaSVMLib.core.memory import LEAN_NUMPY
from Testing.io.odd_files import Chest
from Testing.real_data import DATA
from Testing.training.examples import discs

os.environ.update(LEAN_NUMPY)  # The processes of pytest-xdist inherit it.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Every test in these needs Slicer. Elsewhere, a test that does has the `slicer` mark.
SLICER_TESTS = [
    Path(__file__).parent / name
    for name in ("panel", "scene", "packaging/test_registration.py", "packaging/test_self_test.py")
]
collect_ignore = [] if find_spec("slicer") else SLICER_TESTS


def pytest_itemcollected(item):
    if any(item.path.is_relative_to(path) for path in SLICER_TESTS):
        item.add_marker("slicer")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slicer"):
        pytest.importorskip("slicer")


@pytest.fixture(scope="session")
def data():
    """The real data folder. Without it a test skips, except in CI, where that would hide faults."""
    if not (DATA / "scans.csv").exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no real CT data in {DATA}; set EMPHYSEMA_SVM_DATA")
    return DATA


@pytest.fixture(scope="session")
def diseased(data):
    return Chest.halved(data / "scans" / "LIDC-IDRI_0006")


@pytest.fixture(scope="session")
def clean(data):
    return Chest.halved(data / "scans" / "Lung-PET-CT-Dx_A0001_B")


@pytest.fixture(scope="session")
def thin(data):
    return Chest(read_ct(data / "scans" / "NSCLC-Radiogenomics_R01-001"))


@pytest.fixture(scope="session")
def small_clean(data):
    """Its pixels are averaged and it keeps its slices, since registering needs the vessels."""
    return Chest(sitk.BinShrink(read_ct(data / "scans" / "Lung-PET-CT-Dx_A0001_B"), (2, 2, 1)))


@pytest.fixture(scope="session")
def small_diseased(data):
    return Chest(sitk.BinShrink(read_ct(data / "scans" / "LIDC-IDRI_0006"), (2, 2, 1)))


@pytest.fixture(scope="session")
def phantom():
    return chest_phantom(shape=(24, 256, 320), spacing_mm=(10, 1, 1))


@pytest.fixture(scope="session")
def detection(phantom):
    return detect(phantom.image)


@pytest.fixture(scope="session")
def phantom_file(phantom, tmp_path_factory):
    path = tmp_path_factory.mktemp("phantom") / "chest.nrrd"
    sitk.WriteImage(phantom.image, path)
    return path


@pytest.fixture
def cli(capsys):
    """Runs the command, and returns its exit status, output and errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def scene(tmp_path):
    from Testing.scene.headless import new_scene

    with new_scene(tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="session")
def painted(phantom):
    """What a user might paint on the phantom, by class."""
    return {
        "normal": discs(phantom.image, phantom.lungs == 2, 4),
        "emphysema": discs(phantom.image, phantom.emphysema, 4),
    }
