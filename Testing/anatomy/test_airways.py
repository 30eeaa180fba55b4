import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import detect, read_ct, write_results
from EmphysemaSVMLib.anatomy.bronchi import LEFT_MAIN, NAMES, Tree
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.core.morphology import dilate
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.io.segment_files import read_labels
from Testing.Benchmarks.perturbations import PERTURBATIONS

array = sitk.GetArrayFromImage


def test_the_tree_reaches_both_lower_lobes_and_does_not_leak_into_emphysema(data):
    found = detect(read_ct(data / "scans" / "QIN-LUNG-CT_LSC-0009"))
    airways, grid = found.anatomy.airways, found.scan.grid
    assert 50 < airways.sum() * grid.voxel_ml < 90
    assert np.ptp(np.nonzero(airways)[2]) * grid.spacing_mm[2] > 130
    carina = np.flatnonzero([ndimage.label(plane)[1] > 1 for plane in airways])
    assert (carina[-1] - np.flatnonzero(airways.any(axis=(1, 2)))[0]) * grid.spacing_mm[0] > 80
    assert not array(found.labels)[array(found.airways) > 0].any()


def test_thin_slices_have_all_five_lobar_bronchi_each_in_its_lobe(thin, tmp_path):
    anatomy = thin.found.anatomy
    assert thin.found.results["bronchi"] == list(NAMES)
    for lobe in range(1, 6):
        own = anatomy.bronchi[anatomy.box] == LEFT_MAIN + lobe
        around = anatomy.lobes[anatomy.box][dilate(own, 2)]
        assert np.mean(around[around > 0] == lobe) > 0.85
    write_results(thin.found, tmp_path)
    names = read_labels(tmp_path / "bronchi.seg.nrrd").names.values()
    assert {"Trachea", "Left main bronchus", "Right middle lobar bronchus"} < {*names}


@pytest.mark.parametrize(("back_mm", "name"), [(10, "left_lower"), (-6, "left_upper")])
def test_a_short_left_branch_that_heads_forward_is_the_lingulas(back_mm, name):
    trachea, mains = [(60, 0, 0), (0, 0, 0)], [(-20, 0, -20), (-20, 0, 40)]
    places_mm = np.array([*trachea, *mains, (20, 0, 50), (-38, back_mm, 55)], float)
    tree = Tree(np.array([-1, 0, 1, 1, 3, 3]), places_mm, 0)
    assert [NAMES[k - 1] for k in tree.names[-2:]] == ["left_upper", name]


def test_a_sharp_ct_kernel_does_not_make_the_tree_leak(thin):
    sharp = anatomy_of(Scan.of(PERTURBATIONS["sharpen"](thin.image)))
    assert sharp.bronchi_found == NAMES
    assert sharp.airways.sum() < 1.15 * thin.found.anatomy.airways.sum()


def test_a_leak_ends_its_own_branch_and_no_other(thin):
    """The right lower bronchus opens into a honeycomb, whose cells are as dark and as walled."""
    hu, bronchi = thin.hu.copy(), thin.found.anatomy.bronchi
    tip = np.argwhere(bronchi == LEFT_MAIN + 3)[600]
    box = tuple(slice(at - reach, at + reach) for at, reach in zip(tip, (20, 30, 30), strict=True))
    cells = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(hu[box].shape), 2)
    hu[box] = np.where((cells > 0) | (bronchi[box] > 0), -990, -100)
    found = anatomy_of(Scan.of(thin.as_image(hu)))
    assert found.airways[box].mean() < 0.1
    assert (found.bronchi > LEFT_MAIN + 3).sum() > 0.9 * (bronchi > LEFT_MAIN + 3).sum()


def test_a_lumen_in_a_users_mask_is_not_measured(diseased):
    airways = array(diseased.found.airways)
    found = detect(diseased.image, lung_mask=diseased.as_image(diseased.lungs | airways))
    assert airways.any() and found.results["regions"]["both"] == diseased.figures


@pytest.mark.parametrize("number", [101, 103, 203])
def test_the_lungs_agree_with_published_contours(data, number):
    stem = data / "volumes" / f"LCTSC-Test-S1-{number}"
    scan = Scan.of(read_ct(f"{stem}.nrrd"))
    ours, theirs = (
        anatomy_of(scan).sides > 0,
        on_grid(sitk.ReadImage(f"{stem}_lungs.nrrd"), scan.grid) > 0,
    )
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= 0.97
