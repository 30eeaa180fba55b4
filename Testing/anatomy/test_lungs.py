import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import read_ct
from EmphysemaSVMLib.anatomy.coarse import coarsen
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.lungs import _Outline
from EmphysemaSVMLib.anatomy.phantom import chest_phantom
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.scan import Scan
from Testing.images import find_lungs, scan_of

SPACING_MM = (5.0, 1.0, 1.0)
BASE, CARINA, UPPER = 7, 28, 36  # slices of the default phantom
STACKS = [
    "4D-Lung_113",
    "LIDC-IDRI_0003",
    "LIDC-IDRI_0013",
    "Lung-Fused-CT-Pathology_01-0001",
    "Pancreatic-CT-CBCT-SEG_001",
    "QIN-LUNG-CT_LSC-0049",
    "QIN-LUNG-CT_LUNG-01-0007",
    "TCGA-THCA_DE-A4MA",
]


@pytest.fixture(scope="module")
def phantom():
    return chest_phantom()


@pytest.fixture
def hu(phantom):
    return sitk.GetArrayFromImage(phantom.image)


@pytest.fixture
def truth(phantom):
    return phantom.lungs.copy()


def dice(found, truth):
    """Of the worse lung."""
    return min(
        2
        * ((found == side) & (truth == side)).sum()
        / ((found == side).sum() + (truth == side).sum())
        for side in (RIGHT, LEFT)
        if (truth == side).any()
    )


def split_sides(mask, hu, spacing_mm):
    labels = scan_of(hu, spacing_mm).grid.to_image((mask > 0).view(np.uint8))
    return find_lungs(hu, spacing_mm, mask=labels)


def noise(shape, sd_hu):
    return np.random.default_rng(0).normal(0, sd_hu, shape).astype(np.int16)


def gas(hu, truth):
    """The phantom's airways, stomach and room."""
    return (hu < -900) & ~ndimage.binary_dilation(truth > 0, np.ones((1, 5, 5)))


def join_lungs(hu, truth):
    """Bring the lungs together in front, with a junction line too faint to part them."""
    for side, columns in ((RIGHT, slice(120, 160)), (LEFT, slice(160, 200))):
        hu[28:34, 62:90, columns] = -900
        truth[28:34, 62:90, columns] = side
    hu[28:34, 62:90, 159:161] = -750


def test_finds_each_lung_up_to_the_pleura_and_no_other_air(hu, truth):
    found = find_lungs(hu, SPACING_MM)
    assert found.dtype == np.uint8
    assert dice(found, truth) > 0.99
    assert not found[gas(hu, truth)].any()
    assert (truth[found > 0] == 0).mean() < 0.003


def test_keeps_bullae_and_fills_vessels(phantom, hu, truth):
    found = find_lungs(hu, SPACING_MM)
    assert found[phantom.emphysema & (hu < -950)].all()
    deep = ndimage.binary_erosion(truth > 0, np.ones((1, 13, 13)))
    assert (found[deep & (hu > -500)] > 0).mean() > 0.95


@pytest.mark.parametrize("step", [1, 4])
def test_keeps_an_apex_that_is_all_bulla(hu, truth, step):
    bulla = truth == RIGHT
    bulla[:39] = False
    hu[bulla] = -1010
    found = find_lungs(hu[::step].copy(), (5.0 * step, 1.0, 1.0))
    assert (found[bulla[::step]] == RIGHT).mean() > 0.97


def test_parts_lungs_that_touch(hu, truth):
    join_lungs(hu, truth)
    found = find_lungs(hu, SPACING_MM)
    assert dice(found, truth) > 0.99
    assert (found[28:34, 64:88, 125:157] == RIGHT).all()
    assert (found[28:34, 64:88, 163:195] == LEFT).all()


@pytest.mark.parametrize("step", [2, 4, 8, 14])
def test_widely_spaced_slices(hu, truth, step):
    hu, truth = hu[BASE::step].copy(), truth[BASE::step]
    found = find_lungs(hu, (5.0 * step, 1.0, 1.0))
    assert dice(found, truth) > 0.98
    assert not found[gas(hu, truth)].any()


@pytest.mark.parametrize("level", [BASE, CARINA - 2, CARINA, UPPER])
@pytest.mark.parametrize("noise_hu", [0, 150])
def test_single_slice(hu, truth, level, noise_hu):
    hu, truth = hu[[level]], truth[[level]]
    found = find_lungs(hu + noise(hu.shape, noise_hu), (1.25, 1.0, 1.0))
    assert dice(found, truth) > 0.95
    assert not found[gas(hu, truth)].any()


def test_single_slice_of_lungs_as_dark_as_air(hu, truth):
    hu[(truth > 0) & (hu < -700)] = -990
    assert dice(find_lungs(hu[[CARINA]], SPACING_MM), truth[[CARINA]]) > 0.98


@pytest.mark.parametrize(
    "change",
    [
        lambda hu: hu + noise(hu.shape, 150),
        lambda hu: (hu * 0.92).astype(np.int16),
        lambda hu: hu + 20,
        lambda hu: (hu - 20).clip(-1024),
    ],
    ids=["sharp CT kernel", "air at -920", "plus 20", "minus 20"],
)
def test_other_scanners(hu, truth, change):
    found = find_lungs(change(hu), SPACING_MM)
    assert dice(found, truth) > 0.985
    assert not found[gas(hu, truth)].any()


@pytest.mark.parametrize("fill_hu", [-1024, -2000, -2048, -3024])
def test_lungs_cut_by_the_circular_field(hu, truth, fill_hu):
    rows, columns = np.ogrid[:256, :320]
    outside = np.hypot(rows - 128, columns - 160) > 112
    hu[:, outside], truth[:, outside] = fill_hu, 0
    found = find_lungs(hu, SPACING_MM)
    assert dice(found, truth) > 0.98
    assert not found[:, outside].any()


def test_lungs_cut_by_the_edge_of_the_image(hu, truth):
    crop = np.s_[10:40, 30:220, 60:260]
    assert dice(find_lungs(hu[crop].copy(), SPACING_MM), truth[crop]) > 0.98


@pytest.mark.parametrize(
    ("shape", "spacing_mm"),
    [((2, 1024, 1024), (30.0, 0.35, 0.35)), ((200, 183, 229), (1.2, 1.4, 1.4))],
)
def test_other_grids(shape, spacing_mm):
    phantom = chest_phantom(shape, spacing_mm)
    assert dice(find_lungs(sitk.GetArrayFromImage(phantom.image), spacing_mm), phantom.lungs) > 0.98


def test_whole_body_with_bowel_gas(hu, truth):
    belly = np.repeat(hu[:1], 60, axis=0)
    belly[5:50, 60:100, 90:230] = -1000
    found = find_lungs(np.concatenate([belly, hu]), SPACING_MM)
    assert not found[:60].any()
    assert dice(found[60:], truth) > 0.99


@pytest.mark.parametrize("removed", [RIGHT, LEFT])
def test_single_lung(hu, truth, removed):
    hu[truth == removed] = 30
    truth[truth == removed] = 0
    found = find_lungs(hu, SPACING_MM)
    assert dice(found, truth) > 0.99
    assert removed not in found


def test_a_speck_of_lung_is_not_drawn_through_every_slice(hu):
    coarse = coarsen(hu, SPACING_MM)
    speck, labels = np.zeros(coarse.hu.shape, bool), np.zeros(hu.shape, np.uint8)
    speck[5, 60, -1] = True
    _Outline(speck, np.zeros_like(speck), -400, coarse).draw(LEFT, labels, hu, SPACING_MM)
    assert not labels[:2].any()


def test_mirrored_scan_gives_the_mirrored_mask(hu):
    mirrored = find_lungs(hu[..., ::-1].copy(), SPACING_MM)[..., ::-1]
    assert np.array_equal(np.array([0, LEFT, RIGHT])[mirrored], find_lungs(hu, SPACING_MM))


@pytest.mark.parametrize("scene", ["air", "water", "head", "abdomen", "tiny"])
def test_says_when_there_are_no_lungs(hu, scene):
    rows, columns = np.ogrid[:256, :320]
    radius_mm = np.hypot(rows - 128, columns - 160)
    volume = np.full((10, 256, 320), -1000, np.int16)
    if scene in ("water", "head"):
        volume[:, radius_mm < 95] = 0
    if scene == "head":
        volume[:, (radius_mm > 83) & (radius_mm < 90)] = 900
        volume[:5, 50:100, 120:200] = 900
        volume[:5, 55:95, 125:195] = -1000
    if scene == "abdomen":
        volume[:] = hu[0]
        volume[:, 60:100, 90:230] = -1000
    if scene == "tiny":
        volume = volume[:1, :2, :2]
    with pytest.raises(EmphysemaSVMError, match="No lungs were found"):
        find_lungs(volume + noise(volume.shape, 15), SPACING_MM)


def test_progress_rises_to_one(hu):
    fractions = []
    find_lungs(hu, SPACING_MM, progress=lambda fraction, step: fractions.append(round(fraction, 6)))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_split_sides_keeps_the_mask_but_for_airways(hu, truth):
    join_lungs(hu, truth)
    sides = split_sides(truth > 0, hu, SPACING_MM)
    assert np.array_equal(sides > 0, (truth > 0) & ~anatomy_of(scan_of(hu, SPACING_MM)).airways)
    assert dice(sides, truth) > 0.999


@pytest.mark.parametrize("side", [RIGHT, LEFT])
def test_split_sides_of_one_lung(hu, truth, side):
    mask = (truth == side) * np.uint8(255)
    lung = (truth == side) & ~anatomy_of(scan_of(hu, SPACING_MM)).airways
    assert np.array_equal(split_sides(mask, hu, SPACING_MM), lung * side)


@pytest.mark.parametrize("name", STACKS)
def test_real_stack(data, name):
    image = sitk.DICOMOrient(sitk.ReadImage(data / "clean-slices" / f"{name}.nrrd"), "LPS")
    hu, spacing_mm = sitk.GetArrayFromImage(image).astype(np.int16), image.GetSpacing()[::-1]
    found = find_lungs(hu, spacing_mm)

    right, left = np.nonzero(found == RIGHT), np.nonzero(found == LEFT)
    assert 0.7 < right[0].size / left[0].size < 2
    assert 90 < (left[2].mean() - right[2].mean()) * spacing_mm[2] < 190
    assert -930 < np.median(hu[found > 0]) < -650
    assert (hu[found > 0] > -200).mean() < 0.04
    assert np.ptp(np.nonzero(found)[1]) * spacing_mm[1] < 230, "reaches the table"
    assert dice(split_sides(found, hu, spacing_mm), found) > 0.99

    middle = [len(hu) // 2]
    assert dice(find_lungs(hu[middle], spacing_mm), found[middle]) > 0.97


def test_stool_beside_the_ribs_of_a_sparse_stack_is_not_lung(data):
    image = read_ct(data / "clean-slices" / "Pancreatic-CT-CBCT-SEG_001.nrrd")
    sides = anatomy_of(Scan.of(image)).sides
    lowest = sides[sides.any(axis=(1, 2))][0]
    assert ndimage.label(lowest)[1] == 2  # These are the two recesses at the back.
