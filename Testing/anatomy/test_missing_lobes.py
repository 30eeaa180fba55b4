import numpy as np
import pytest

from EmphysemaSVMLib import detect, read_ct, read_lung_mask, write_results
from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES
from Testing import odd_lobes
from Testing.Benchmarks.anatomy_scores import Found


@pytest.fixture(scope="module")
def whole(data):
    return Found.of(read_ct(data / "volumes" / "QIN-LUNG-CT_LSC-0014.nrrd"))


@pytest.mark.parametrize("lobe", range(1, 6))
def test_an_airless_lobe_has_no_volume_and_the_others_keep_theirs(whole, lobe):
    found = Found.of(odd_lobes.airless(whole, lobe))
    assert found.anatomy.missing_lobes == (FIVE_LOBES[lobe - 1],)
    expected = whole.volumes * (np.arange(1, 6) != lobe)
    assert found.volumes == pytest.approx(expected, rel=0.05)


def test_a_lobe_whose_place_its_neighbour_took_is_told_by_its_bronchus(thin):
    anatomy = Found.of(odd_lobes.collapsed(thin.found, 4)).anatomy
    assert anatomy.missing_lobes == ("left_upper",) and "left_oblique" not in anatomy.fissures


@pytest.mark.parametrize("lobe", [1, 5])
def test_a_blind_stump_tells_of_a_missing_lobe_on_thicker_slices_too(data, lobe):
    whole = Found.of(read_ct(data / "scans" / "LIDC-IDRI_0006"))
    anatomy = Found.of(odd_lobes.collapsed(whole, lobe)).anatomy
    assert anatomy.missing_lobes == (FIVE_LOBES[lobe - 1],)


def test_on_thicker_slices_a_lower_lobes_stump_may_reach_the_lung(whole):
    assert Found.of(odd_lobes.collapsed(whole, 3)).anatomy.missing_lobes == ("right_lower",)


def test_bronchi_that_a_blur_hides_are_no_stumps(thin):
    assert not Found.of(odd_lobes.blurred(thin.found, 2.5)).anatomy.missing_lobes


def test_the_flag_and_the_names_survive_a_round_trip(whole, tmp_path):
    found = detect(image := odd_lobes.airless(whole, 1))
    write_results(found, tmp_path)
    masks = (read_lung_mask(tmp_path / name) for name in ("lobes.seg.nrrd", "lobes.nrrd"))
    for each in (found, *(detect(image, lung_mask=mask) for mask in masks)):
        (flag,) = (flag for flag in each.findings.flags if flag.code == "lobe_missing")
        assert "right upper lobe" in flag.message
        assert tuple(each.results["lobes"]) == FIVE_LOBES[1:]
        assert np.array_equal(each.anatomy.lobes, found.anatomy.lobes)
