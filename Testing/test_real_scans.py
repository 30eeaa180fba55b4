import pytest

from EmphysemaSVMLib import detect, read_ct
from Testing.real_data import CLEAN_SCANS, EMPHYSEMA_SCANS


@pytest.mark.parametrize("name", CLEAN_SCANS + EMPHYSEMA_SCANS)
def test_clean_and_emphysematous_scans_are_told_apart(data, name):
    both = detect(read_ct(data / "scans" / name)).results["regions"]["both"]
    assert (
        both["emphysema_percent"] <= 4 if name in CLEAN_SCANS else both["emphysema_percent"] >= 15
    )
