"""Ordinary odd scans give the right figure, or none and the reason."""

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, detect, read_ct, write_results
from EmphysemaSVMLib.core.morphology import dilate
from EmphysemaSVMLib.core.scan import THICKNESS_KEY
from EmphysemaSVMLib.emphysema.layout import Layout
from Testing import odd_chests as odd
from Testing.io.odd_files import Chest
from Testing.real_data import CLEAN_SCANS, EMPHYSEMA_SCANS, VOLUMES, clean_stacks

array = sitk.GetArrayFromImage


@pytest.fixture(scope="module", params=["Lung-PET-CT-Dx_A0001_B", "LIDC-IDRI_0006"])
def chest(request, data):
    return Chest(read_ct(data / "scans" / request.param))


def run(chest, hu):
    return detect(odd.image_of(chest, hu))


def codes(found):
    """On these thick slices a border is often a guess, which has tests of its own."""
    return [flag["code"] for flag in found.results["flags"] if flag["code"] != "lobes_uncertain"]


def score(found):
    return found.results["regions"]["both"]["emphysema_percent"]


def the_same(percent):
    return pytest.approx(percent, abs=max(1, percent / 10))


def score_in(found, where):
    labels = array(found.labels)[where]
    return 100 * np.count_nonzero(labels > 1) / np.count_nonzero(labels)


@pytest.mark.parametrize("offset_hu", [0, 20])
def test_a_tight_field_scores_as_those_voxels_do_in_the_whole(chest, offset_hu):
    hu, box = odd.tight_field(chest, offset_hu=offset_hu)
    found = run(chest, hu)
    assert score(found) == the_same(score_in(chest.found, box))
    assert codes(found) == ["lungs_cut_off"]


@pytest.mark.parametrize(
    ("change", "fill_hu"), [(odd.blanked_background, -1024), (odd.padded, 0), (odd.padded, np.nan)]
)
def test_what_fills_the_background_changes_nothing(chest, change, fill_hu):
    found = run(chest, change(chest, fill_hu))
    assert score(found) == the_same(score(chest.found)) and not codes(found)
    volume_ml = found.results["regions"]["both"]["volume_ml"]
    assert volume_ml == pytest.approx(chest.figures["volume_ml"], rel=0.01)


def test_scattered_missing_values_are_no_holes(chest):
    missing = np.random.default_rng(0).random(chest.hu.shape, np.float32) < 0.05
    assert score(run(chest, np.where(missing, np.nan, chest.hu))) == the_same(score(chest.found))


@pytest.mark.parametrize("kind", [odd.pneumothorax, odd.crescent])
def test_a_pneumothorax_is_not_lung(chest, kind):
    hu, gas = kind(chest)
    found = run(chest, hu)
    assert array(found.lungs)[gas].astype(bool).mean() < 0.03
    assert codes(found) == ["possible_pneumothorax"]
    assert score(found) == the_same(score_in(chest.found, array(found.lungs) > 0))


def test_a_bulla_against_the_front_wall_is_lung(chest):
    hu, bulla = odd.bulla(chest, bulla_hu=-1000, radius_mm=40, offset_mm=(0, -60, 0))
    found = run(chest, hu)
    assert array(found.lungs)[bulla].astype(bool).mean() > 0.98 and not codes(found)


def test_gas_under_a_thin_diaphragm_is_not_lung(chest):
    hu, gas = odd.gas_under_the_diaphragm(chest, diaphragm_mm=1.5)
    assert array(run(chest, hu).lungs)[gas].astype(bool).mean() < 0.06


def test_an_apex_that_a_tumour_cuts_off_is_lung(chest):
    hu, apex = odd.apex_cut_off_by_a_tumour(chest)
    assert array(run(chest, hu).lungs)[apex].astype(bool).mean() > 0.95


def test_half_a_scan_has_no_thirds(chest):
    found = run(chest, odd.lower_part(chest))
    assert codes(found) == ["lungs_cut_off"]
    assert found.results["regions"]["right"]["volume_ml"] > 0
    assert found.results["regions"]["right_upper"]["emphysema_percent"] is None


@pytest.mark.parametrize(
    "turn",
    [lambda hu: hu[::-1], lambda hu: np.rot90(hu, 1, (1, 2)), lambda hu: np.rot90(hu, 2, (1, 2))],
    ids=["upside down", "on its side", "face down"],
)
def test_a_wrong_orientation_gives_no_sides(chest, turn, tmp_path):
    found = run(chest, turn(chest.hu))
    assert codes(found) == ["orientation"] and score(found) == the_same(score(chest.found))
    assert found.results["regions"]["right"]["volume_ml"] is None
    write_results(found, tmp_path)
    assert "contradicts the file" in (tmp_path / "report.html").read_text()


def test_a_mirrored_chest_has_no_sides_and_the_same_grade(chest):
    found = run(chest, chest.hu[..., ::-1])
    assert codes(found) == ["orientation"] and "situs inversus" in found.findings.flags[0].message
    assert found.lobes is None and found.results["regions"]["right"]["volume_ml"] is None
    assert found.findings.grade == chest.found.findings.grade


def test_a_lost_spacing_is_named_and_gives_no_grade(chest):
    found = detect(sitk.GetImageFromArray(chest.hu))
    assert codes(found)[0] == "spacing" and "1 × 1 × 1 mm" in found.findings.flags[0].message
    assert found.findings.grade.why_no_grade and found.lobes is None


def test_a_bare_array_is_flagged_even_if_its_lungs_could_be_real(clean):
    millimetres = sitk.Resample(clean.image, [350, 350, 320], outputOrigin=clean.image.GetOrigin())
    found = detect(sitk.GetImageFromArray(array(millimetres)))
    assert "spacing" in codes(found) and not found.anatomy.odd_size


def test_an_infant_is_refused(clean):
    small = sitk.Image(clean.image)
    small.SetSpacing([0.35 * mm for mm in small.GetSpacing()])
    with pytest.raises(EmphysemaSVMError, match=r"made for adults.*spacing"):
        detect(small)


@pytest.mark.parametrize("kind", [odd.effusion, odd.consolidation])
def test_solid_lung_is_flagged_and_its_edge_is_no_pleura(chest, kind):
    hu, solid = kind(chest)
    found = run(chest, hu)
    assert codes(found) == ["solid_lung"] and "right lung" in found.findings.flags[0].message
    layout = Layout(found.scan, found.anatomy, found.findings.measured, found.model.method, 0.5)
    index = solid[layout.voxel_of_pixel[0]].sum(axis=(1, 2)).argmax()
    on_plane = np.ix_(*layout.voxel_of_pixel)
    edge = dilate(solid[on_plane][index], 2) & (found.anatomy.sides[on_plane][index] > 0)
    assert np.median(layout.depth_mm(index)[edge]) > 6


def test_thickness_is_the_headers_and_not_the_interval(data):
    image = read_ct(data / "scans" / "QIN-LUNG-CT_LUNG-01-0013")
    gapped = image[:, :, ::2]
    gapped.SetMetaData(THICKNESS_KEY, "3")
    found = detect(gapped)
    assert score(found) == the_same(score(detect(image))) and not codes(found)


def test_thick_slices_are_corrected_and_flagged(phantom):
    thick = sitk.Image(phantom.image)
    thick.SetMetaData(THICKNESS_KEY, "8")
    found = detect(thick)
    gain = found.results["harmonising"]["applied"]["contrast_gain"]
    assert gain == pytest.approx(1.18, abs=0.005)
    assert "thick_slices" in codes(found)


@pytest.mark.parametrize("side", [1, 2])
@pytest.mark.parametrize(("outer_mm", "inner_mm"), [(30, 0), (8, 35)])
def test_a_field_around_one_lung_knows_its_side(diseased, side, outer_mm, inner_mm):
    lung, pixel_mm = diseased.lungs == side, diseased.image.GetSpacing()[0]
    columns, levels = (np.flatnonzero(lung.any(axis=axes)) for axes in ((0, 1), (1, 2)))
    before, after = (round(mm / pixel_mm) for mm in (outer_mm, inner_mm)[:: 1 if side == 1 else -1])
    field = slice(max(int(columns[0]) - before, 0), int(columns[-1]) + after)
    upper = int(levels[len(levels) * 4 // 5])
    found = detect(diseased.image[field])
    assert np.mean(array(found.lungs)[lung[..., field]] == side) > 0.95
    assert set(codes(found)) <= {"one_lung", "lungs_cut_off", "air_uncertain"}
    one_slice = detect(diseased.image[field, :, upper : upper + 1])
    assert "which lung is which" in one_slice.findings.flags[0].message
    assert one_slice.results["regions"]["right"]["volume_ml"] is None and one_slice.percent > 10


def test_on_one_slice_a_mass_beside_the_windpipe_is_solid_and_a_dome_is_not(diseased):
    hu, right = diseased.hu.copy(), diseased.lungs == 1
    levels = np.flatnonzero(right.any(axis=(1, 2)))
    high = int(levels[len(levels) * 3 // 4])
    offsets = np.indices(hu.shape[1:]).T - np.argwhere(right[high]).mean(axis=0)
    hu[high][np.hypot(*offsets.T) * diseased.image.GetSpacing()[0] < 27] = 30
    image = diseased.as_image(hu)
    for level in (high, *levels[3:14:2].tolist()):
        assert ("solid_lung" in codes(detect(image[:, :, level : level + 1]))) == (level == high)


def test_the_other_flags(clean):
    assert "one_lung" in codes(run(clean, np.where(clean.lungs == 1, 30, clean.hu)))
    assert "noisy" in codes(run(clean, odd.blotchy_noise(clean, 60)))
    assert "shallow_breath" in codes(run(clean, clean.hu + 100 * (clean.lungs > 0)))
    lower_lobes = odd.blanked_background(clean)[8:10]  # no room, and no wide airway
    assert "air_uncertain" in codes(run(clean, lower_lobes))


def test_real_scans_get_only_the_flags_that_they_deserve(data):
    deserved = {
        "LCTSC-Test-S1-101": ["shallow_breath"],
        "LCTSC-Test-S1-103": ["noisy", "shallow_breath"],
        "4D-Lung_113": ["shallow_breath"],
        "Lung-Fused-CT-Pathology_01-0001": ["lungs_cut_off"],
        "Pancreatic-CT-CBCT-SEG_001": ["lungs_cut_off", "shallow_breath"],
    }
    paths = [data / "scans" / name for name in CLEAN_SCANS + EMPHYSEMA_SCANS]
    paths += [data / "volumes" / f"{name}.nrrd" for name in VOLUMES] + [*clean_stacks().values()]
    found = {path.stem: codes(detect(read_ct(path))) for path in paths}
    assert {name: own for name, own in found.items() if own} == deserved
