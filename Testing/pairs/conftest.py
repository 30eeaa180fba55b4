import pytest

from EmphysemaSVMLib import pair
from Testing.breaths import breathed, lobules


@pytest.fixture(scope="session")
def breath_out(small_diseased):
    """With trapped lobules, and the left lower lobe trapped as a whole."""
    found = small_diseased.found
    lobe = found.anatomy.lobes == found.anatomy.lobe_names.index("left_lower") + 1
    return breathed(found, 0.35, trapped=lobules(found, 0.2) | lobe, scanner=("noise",))


@pytest.fixture(scope="session")
def two_breaths(small_diseased, breath_out):
    return pair(small_diseased.found, breath_out.image, expiration=True)
