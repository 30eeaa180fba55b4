"""A user's lungs and lobes. Most cases pass through both a file and the Slicer logic."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import EmphysemaSVMError, detect, read_ct, read_lung_mask
from EmphysemaSVMLib.anatomy.names import Role, role_of
from EmphysemaSVMLib.core.grid import Grid
from Testing.io.odd_files import SLOPE, TOTAL_SEGMENTATOR_LOBES, name_labels, patch

array = sitk.GetArrayFromImage
FIVE = ["right_upper", "right_middle", "right_lower", "left_upper", "left_lower"]


def save_segments(image, layers, segments, path):
    """`segments` are (name, layer, value)."""
    images = [Grid.of(image).to_image(layer.astype(np.uint8)) for layer in layers]
    mask = sitk.Compose(images) if len(images) > 1 else images[0]
    for index, segment in enumerate(segments):
        for field, value in zip(("Name", "Layer", "LabelValue"), segment, strict=False):
            mask.SetMetaData(f"Segment{index}_{field}", str(value))
    sitk.WriteImage(mask, path)
    return path


@pytest.fixture(params=["file", pytest.param("Slicer", marks=pytest.mark.slicer)])
def through(request, tmp_path):
    """Detects with `labels` as the lung mask. In Slicer a label with no name is Segment_N."""

    def from_file(image, labels, names=None):
        path = tmp_path / "mask.seg.nrrd"
        if names:
            save_segments(image, [labels], [(name, 0, k) for k, name in names.items()], path)
        else:
            sitk.WriteImage(Grid.of(image).to_image(labels.astype(np.uint16)), path)
        return detect(image, lung_mask=read_lung_mask(path))

    def in_slicer(image, labels, names=None):
        from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
        from Testing.scene.headless import add_volume, paint

        request.getfixturevalue("scene")
        names = names or {k: f"Segment_{k}" for k in np.unique(labels[labels > 0]).tolist()}
        masks = {n: Grid.of(image).to_image((labels == k).view("u1")) for k, n in names.items()}
        return EmphysemaSVMLogic().detect(add_volume(image), lungsNode=paint(masks)).detection

    return from_file if request.param == "file" else in_slicer


def assert_clean_figures(found, chest):
    both = found.results["regions"]["both"]
    assert both["volume_ml"] == pytest.approx(chest.figures["volume_ml"], rel=0.005)
    assert both["emphysema_percent"] == pytest.approx(chest.figures["emphysema_percent"], abs=0.3)
    assert np.mean(array(found.lungs) != chest.lungs) < 1e-3


def assert_five_lobes(found, chest):
    assert list(found.results["lobes"]) == FIVE
    voxel_ml, truth = Grid.of(chest.image).voxel_ml, chest.lobes()
    for name, value in zip(FIVE, (12, 13, 14, 10, 11), strict=True):
        expected = pytest.approx((truth == value).sum() * voxel_ml, rel=0.03)
        assert found.results["lobes"][name]["volume_ml"] == expected


@pytest.mark.parametrize("cut_out", ["Emphysema", "Segment_3", "dark areas"])
def test_emphysema_cut_out_of_the_lungs_is_still_lung(phantom, through, cut_out):
    names = {1: "Right lung", 2: "Left lung", 3: cut_out}
    found = through(phantom.image, np.where(phantom.emphysema, 3, phantom.lungs), names)
    assert np.array_equal(array(found.lungs), phantom.lungs)
    assert found.results["regions"]["both"]["emphysema_percent"] > 10
    assert found.results["left_out"] == []
    assert not {cut_out, "Right lung"} & found.results["lobes"].keys()


@pytest.mark.parametrize("named", [True, False])
def test_other_organs_are_left_out_and_named(diseased, through, named):
    organs = [diseased.heart(), diseased.liver(), diseased.trachea()]
    labels = np.select(organs, [51, 5, 16], diseased.lobes().astype(int))
    names = TOTAL_SEGMENTATOR_LOBES | {5: "liver", 16: "trachea", 51: "heart"}
    found = through(diseased.image, labels, names if named else None)
    assert_clean_figures(found, diseased)
    assert_five_lobes(found, diseased)
    assert len(found.results["left_out"]) == 3
    assert not named or set(found.results["left_out"]) == {"liver", "trachea", "heart"}


@pytest.mark.parametrize(
    "numbers", [(1, 2, 3, 4, 5), (7, 8, 4, 5, 6), (5, 1, 4, 2, 3)], ids=["lungmask", "CIP", "any"]
)
def test_lobes_are_told_by_position(diseased, through, numbers):
    labels = np.array([0] * 10 + [*numbers])[diseased.lobes()]
    if numbers[0] == 7:  # its airway type, and its emphysema type within each region
        labels += 256 * 4 * (diseased.hu < -980) * (labels > 0)
        labels[diseased.trachea()] = 512
    found = through(diseased.image, labels)
    assert_clean_figures(found, diseased)
    assert_five_lobes(found, diseased)


def test_labels_that_are_not_lobes_are_not_called_so(diseased, through):
    luna16 = np.select([diseased.trachea(), diseased.lungs == 2, diseased.lungs == 1], [5, 3, 4])
    level = np.digitize(np.arange(len(luna16)), (22, 40))[:, None, None]
    cip_thirds = np.where(diseased.lungs > 0, 8 + 3 * diseased.lungs.astype(int) - level, 0)
    for labels in (luna16, cip_thirds):
        found = through(diseased.image, labels)
        assert_clean_figures(found, diseased)
        assert found.results["fissures"], "the lobes are ours, and not the labels"


def test_a_whole_body_of_labels_named_in_a_nifti_header(diseased, through, tmp_path):
    slabs = 20 + np.arange(100).repeat(3)[: diseased.hu.shape[2]]
    labels = np.where(diseased.lungs > 0, diseased.lobes(), slabs * (diseased.hu > -200))
    names = {k: f"muscle_{k}" for k in range(20, 120)} | TOTAL_SEGMENTATOR_LOBES
    file = name_labels(diseased.save(labels.astype(np.uint8), tmp_path / "total.nii"), names)
    mask = read_lung_mask(file)
    assert mask.names[13] == "lung_middle_lobe_right"
    for found in (
        detect(diseased.image, lung_mask=mask),
        through(diseased.image, labels, mask.names),
    ):
        assert_clean_figures(found, diseased)
        assert_five_lobes(found, diseased)


def test_a_folder_with_a_file_for_each_organ(diseased, tmp_path):
    masks = {name: diseased.lobes() == k for k, name in TOTAL_SEGMENTATOR_LOBES.items()}
    for name, mask in (masks | {"heart": diseased.heart()}).items():
        diseased.save(mask.view(np.uint8), tmp_path / f"{name}.nii.gz")
    found = detect(diseased.image, lung_mask=read_lung_mask(tmp_path))
    assert_five_lobes(found, diseased)
    assert found.results["left_out"] == ["heart"]


def test_labels_that_are_nearly_whole(diseased, tmp_path):
    stored, slope = np.array([-32768, 0, 32767], np.int16)[diseased.lungs], 2 / 65535
    file = patch(diseased.save(stored, tmp_path / "mask.nii"), SLOPE, "<2f", slope, 32768 * slope)
    assert_clean_figures(detect(diseased.image, lung_mask=read_lung_mask(file)), diseased)
    with pytest.raises(EmphysemaSVMError, match="not a labelmap"):
        detect(diseased.image, lung_mask=diseased.as_image(diseased.lungs * 0.4))


WRONG = {
    "upside down": lambda chest: chest.lungs[::-1],
    "back to front": lambda chest: chest.lungs[:, ::-1],
    "mirrored": lambda chest: chest.lungs[..., ::-1],
    "10 mm aside": lambda chest: np.roll(chest.lungs, 8, 2),
    "20 mm up": lambda chest: np.roll(chest.lungs, 4, 0),
    "inverted": lambda chest: chest.lungs == 0,
    "with room air": lambda chest: (chest.hu < -500) & (chest.hu > -1500),
}


@pytest.mark.parametrize("wrong", WRONG)
def test_a_mask_that_does_not_fit_is_refused(diseased, through, wrong):
    with pytest.raises(EmphysemaSVMError, match="does not fit this CT"):
        through(diseased.image, WRONG[wrong](diseased).astype(np.uint8))


def test_another_patients_mask_is_refused(diseased, through, data):
    other = detect(read_ct(data / "scans" / "Lung-PET-CT-Dx_A0001_B")).lungs
    centres = []
    for image in (diseased.found.lungs, other):
        (shapes := sitk.LabelShapeStatisticsImageFilter()).Execute(image > 0)
        centres.append(np.array(shapes.GetCentroid(1)))
    onto = sitk.TranslationTransform(3, (centres[1] - centres[0]).tolist())
    labels = array(sitk.Resample(other, diseased.image, onto, sitk.sitkNearestNeighbor))
    with pytest.raises(EmphysemaSVMError, match="does not fit this CT"):
        through(diseased.image, labels)


@pytest.mark.parametrize("change", ["peeled", "upper half", "one lung", "tumour", "dense lobe"])
def test_a_trimmed_or_fuller_mask_is_taken_as_it_is(diseased, through, change):
    hu, labels = diseased.hu.copy(), diseased.lobes()
    if change == "peeled":
        labels *= ndimage.binary_erosion(labels, np.ones((1, 9, 9)))
    elif change == "upper half":
        labels[:33] = 0
    elif change == "one lung":
        labels[diseased.lungs == 1] = 0
    elif change == "tumour":
        hu[30:42, 100:160, :70][labels[30:42, 100:160, :70] > 0] = 40
        labels[:20] = 0
    else:
        hu[labels == 14] = 30
    found = through(diseased.as_image(hu), labels)
    assert np.mean((array(found.lungs) > 0) != (labels > 0)) < 1e-3


def test_an_empty_mask(phantom):
    with pytest.raises(EmphysemaSVMError, match="misses the lungs"):
        detect(phantom.image, lung_mask=phantom.image > 5000)


@pytest.mark.parametrize(
    "relabel", [lambda lungs: 255 * (lungs > 0), lambda lungs: (3 - lungs) % 3]
)
def test_a_labelmap_on_another_grid_gives_the_true_sides(phantom, relabel):
    mask = Grid.of(phantom.image).to_image(relabel(phantom.lungs).astype(np.uint8))
    mask = sitk.DICOMOrient(sitk.Expand(mask, (2, 1, 1), sitk.sitkNearestNeighbor), "SAR")
    assert np.array_equal(array(detect(phantom.image, lung_mask=mask).lungs), phantom.lungs)


def test_named_lobes_win_over_the_whole_lung_and_keep_their_emphysema(phantom, tmp_path):
    lungs = phantom.lungs
    lobes = lungs + 2 * (lungs > 0) * (np.arange(len(lungs)) >= 12)[:, None, None]
    names = ["right lower lobe", "left lower lobe", "right upper lobe", "left upper lobe"]
    segments = [(name, 1, value) for value, name in enumerate(names, 1)]
    segments += [("lungs", 0, 1), ("Emphysema", 2, 1)]
    path = save_segments(
        phantom.image, [lungs > 0, lobes, phantom.emphysema], segments, tmp_path / "m.nrrd"
    )
    assert np.array_equal(array(read_lung_mask(path).labels), lobes)
    assert list(detect(phantom.image, lung_mask=read_lung_mask(path)).results["lobes"]) == names


def test_an_older_file_has_a_layer_for_each_segment(phantom, tmp_path):
    layers, segments = [phantom.lungs == 1, phantom.lungs == 2], [("Segment_1",), ("Segment_2",)]
    mask = read_lung_mask(save_segments(phantom.image, layers, segments, tmp_path / "m.nrrd"))
    assert np.array_equal(array(mask.labels), phantom.lungs)


@pytest.mark.parametrize(("segments", "message"), [([("lung", 5, 1)], "bad layer"), ([], "or 4D")])
def test_bad_layers(phantom, tmp_path, segments, message):
    with pytest.raises(EmphysemaSVMError, match=message):
        read_lung_mask(
            save_segments(phantom.image, [phantom.lungs] * 2, segments, tmp_path / "m.nrrd")
        )


def test_names():
    expected = {
        Role.LOBE: ["lung_upper_lobe_left", "RUL", "RightMiddleLobe"],
        Role.LUNG: ["Lung_R", "Lungs-GTV", "left lung with tumor"],
        Role.TISSUE: ["Normal lung", "right emphysema", "Bulla"],
        Role.OTHER: ["lung_vessels", "lung_trachea_bronchia", "Lung tumor", "left lobe of liver"],
        Role.UNKNOWN: ["Segment_1", "pulmón"],
    }
    assert {
        role: [n for n in names if role_of(n) is role] for role, names in expected.items()
    } == expected
