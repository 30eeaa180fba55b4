import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import chest_phantom, detect, read_ct, write_results
from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES
from EmphysemaSVMLib.anatomy.borders import SEEN
from EmphysemaSVMLib.anatomy.lobe_shape import SHAPE_FILE, bundled_shapes
from EmphysemaSVMLib.reports.table import full_table
from Testing import odd_chests as odd
from Testing.Benchmarks import lobe_scores
from Testing.Benchmarks.fissure_points import POINTS
from Testing.Benchmarks.insertions import sphere
from Tools.models.lobes import LobeMap

array = sitk.GetArrayFromImage
THIN = "scans/NSCLC-Radiogenomics_R01-001"


@pytest.fixture(scope="module")
def whole():
    return chest_phantom().image


def test_the_border_follows_the_visible_fissures(thin):
    anatomy = thin.found.anatomy
    assert (
        np.mean(lobe_scores.distances_mm(anatomy.lobes, anatomy.grid.spacing_mm, POINTS[THIN]) <= 5)
        >= 0.9
    )
    for border in thin.found.results["fissures"].values():
        assert border["completeness_percent"] > 50 and not border["estimated"]


def test_every_voxel_has_a_lobe_and_each_lobe_is_one_piece(thin):
    lobes, results = array(thin.found.lobes), thin.found.results["lobes"]
    assert np.array_equal(np.array([0, 1, 1, 1, 2, 2])[lobes], thin.lungs)
    for label in range(1, 6):
        pieces, _ = ndimage.label(lobes[::2, ::2, ::2] == label)
        assert np.bincount(pieces[pieces > 0]).max() > 0.995 * np.count_nonzero(pieces)
    assert tuple(results) == FIVE_LOBES
    expected = results["left_upper"]["laa950_percent"] - results["left_lower"]["laa950_percent"]
    assert results["left_upper"]["laa950_difference"] == pytest.approx(expected)


def test_a_cyst_against_a_fissure_is_paraseptal(thin):
    lobes, hu, spacing_mm = (
        thin.found.anatomy.lobes,
        thin.hu.astype(np.float32),
        odd.spacing_mm(thin),
    )
    cysts = []
    for index, _, column in (point for point in POINTS[THIN] if point[2] == 360):
        border = np.argmax(lobes[round(index), :, column] == 5)
        box, share = sphere(hu.shape, spacing_mm, (index, border + 5.5, column), 3.5)
        hu[box] -= share * (hu[box] + 1000)
        cysts.append((round(index), border + 5, column))
    labels = array(detect(odd.image_of(thin, hu)).labels)
    assert sum(labels[at] == 4 for at in cysts) >= 3


def test_a_fissure_far_from_the_usual_place_wins(data):
    usual = LobeMap.read(data / "lobes" / "s0011.nrrd")
    lobes = usual.lobes
    lobes[ndimage.binary_dilation(lobes == 4, iterations=8) & (lobes == 5)] = 4
    found, truth, fissures = lobe_scores.by_image(
        *lobe_scores.simulated(usual, 0), 1, bundled_shapes()
    )
    assert min(lobe_scores.dice(found, truth)[3:]) > 0.96
    # The gaps take a third of the three fissures together, not of each.
    assert np.mean([each.share(each.states == SEEN) for each in fissures]) == pytest.approx(
        2 / 3, abs=0.15
    )


def test_a_guess_does_not_look_like_a_measurement(whole, tmp_path):
    found = detect(whole)
    for border in found.results["fissures"].values():
        assert border["estimated"] and border["completeness_percent"] is None
        assert border["visible_percent"] < 15
    write_results(found, tmp_path)
    assert np.array_equal(array(sitk.ReadImage(tmp_path / "lobes.nrrd")), array(found.lobes))
    report = (tmp_path / "report.html").read_text()
    assert "border estimated" in report and "Right middle lobe (uncertain)" in report
    assert [flag.code for flag in found.findings.flags] == ["lobes_uncertain"]
    assert all(lobe["uncertain"] for lobe in found.results["lobes"].values())
    header, rows = full_table(found.findings)
    assert header[-1] == "Border" and [row[-1] for row in rows[2:5]] == ["", *["uncertain"] * 2]


@pytest.mark.parametrize(
    ("part", "why"),
    [(np.s_[24:25], "one slice"), (np.s_[::4], "far apart"), (np.s_[:26], "cut off")],
)
def test_no_lobes_and_the_reason(whole, part, why):
    found = detect(whole[:, :, part])
    assert found.lobes is None and found.results["lobes"] == {}
    assert why in found.results["why_no_lobes"]


def test_a_mask_of_one_lung_is_split_into_its_own_lobes(whole):
    found = detect(whole, lung_mask=detect(whole).lungs == 2)
    assert list(found.results["lobes"]) == ["left_upper", "left_lower"]
    assert np.unique(array(found.lobes)).tolist() == [0, 4, 5]


def test_the_shape_model_is_small():
    assert SHAPE_FILE.stat().st_size < 2e6


def test_a_border_with_no_fissure_in_sight_is_a_guess(data):
    found = detect(read_ct(data / "scans" / "Lung-PET-CT-Dx_A0001_B"))
    assert found.results["fissures"]["right_oblique"]["visible_percent"] < 5
    assert found.results["lobes"]["right_lower"]["uncertain"]
