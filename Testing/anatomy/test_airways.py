import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import detect, read_ct
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.core.scan import Scan

array = sitk.GetArrayFromImage


def test_the_tree_reaches_both_lower_lobes_and_does_not_leak_into_emphysema(data):
    found = detect(read_ct(data / "scans" / "QIN-LUNG-CT_LSC-0009"))
    airways, grid = found.anatomy.airways, found.scan.grid
    assert 50 < airways.sum() * grid.voxel_ml < 90
    assert np.ptp(np.nonzero(airways)[2]) * grid.spacing_mm[2] > 130
    carina = np.flatnonzero([ndimage.label(plane)[1] > 1 for plane in airways])
    assert (carina[-1] - np.flatnonzero(airways.any(axis=(1, 2)))[0]) * grid.spacing_mm[0] > 80
    assert not array(found.labels)[array(found.airways) > 0].any()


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
