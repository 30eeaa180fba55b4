import json

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import pair, write_pair
from EmphysemaSVMLib.pairs.flags import of_the_breaths
from Testing.Benchmarks.pair_scores import errors_mm, true_trapping


def codes(found):
    return {flag.code for flag in found.flags}


def test_the_field_follows_lung_that_slides_and_does_not_fold(
    small_diseased, breath_out, two_breaths
):
    errors = errors_mm(two_breaths, breath_out.landmarks(small_diseased.found))
    assert errors.mean() < 1 and np.mean(errors < 3) > 0.95 and not codes(two_breaths)
    field = two_breaths.displacement
    # ITK's determinant ignores the grid's direction, so the vectors are turned onto its axes.
    along = sitk.GetArrayFromImage(field) @ np.reshape(field.GetDirection(), (3, 3))
    (turned := sitk.GetImageFromArray(along)).SetSpacing(field.GetSpacing())
    assert sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(turned)).min() > 0


def test_each_lobes_trapped_air_is_that_under_the_true_field(
    small_diseased, breath_out, two_breaths
):
    lobes = two_breaths.results["lobes"]
    found = {name: own["air_trapping_percent"] for name, own in lobes.items()}
    assert found == pytest.approx(true_trapping(small_diseased.found, breath_out), abs=5)
    assert max(found, key=found.get) == "left_lower"
    assert all(own["volume_change_percent"] < -15 for own in lobes.values())


def test_the_files_lie_on_the_first_scan_and_a_breath_out_has_no_grade(two_breaths, tmp_path):
    write_pair(two_breaths, tmp_path)
    image, lungs = sitk.ReadImage(tmp_path / "air_trapping.nrrd"), two_breaths.first.lungs
    assert set(np.unique(sitk.GetArrayFromImage(image * (lungs > 0)))) == {0, 1, 2, 3, 4}
    results = json.loads((tmp_path / "pair.json").read_text())
    assert results["first"]["grade"]["centrilobular"]
    assert not results["second"]["grade"]["centrilobular"]


def test_swapped_breaths_and_like_ones_are_said_to_be_so(small_diseased, breath_out):
    for code, first in (
        ("breaths_swapped", breath_out.image),
        ("breaths_alike", small_diseased.found),
    ):
        found = pair(first, small_diseased.found, expiration=True)
        assert code in codes(found) and found.air_trapping is None
        assert found.results["regions"]["both"]["air_trapping_percent"] is None


@pytest.mark.parametrize("expiration", [False, True])
def test_two_patients_get_no_figures_by_voxel(small_diseased, small_clean, expiration):
    found = pair(small_diseased.found, small_clean.found, expiration)
    assert codes(found) == {"different_patients"} and not found.results["lobes"]
    assert found.air_trapping is found.density_change is found.new_holes is None
    assert not any(change.verdict for change in found.changes)


def test_a_weak_breath_out_is_flagged():
    assert [flag.code for flag in of_the_breaths(0.85, True)] == ["little_breathed_out"]
    assert not [*of_the_breaths(0.75, True)]
