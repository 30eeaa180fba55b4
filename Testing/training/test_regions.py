import zipfile

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import (
    PRESETS,
    EmphysemaSVMError,
    Recipe,
    Segment,
    Study,
    TrainingSet,
    load_training_set,
    train,
)
from EmphysemaSVMLib.core.classes import canonical, recognise
from EmphysemaSVMLib.training.tiling import label_tiles
from Testing.training.examples import separable


@pytest.fixture(scope="module")
def study(phantom):
    return Study(phantom.image)


def box(phantom, *spans):
    mask = np.zeros(phantom.lungs.shape, np.uint8)
    mask[spans] = 1
    image = sitk.GetImageFromArray(mask)
    image.CopyInformation(phantom.image)
    return image


@pytest.fixture(scope="module")
def spot(phantom):
    """A voxel deep in the left lung."""
    return [int(np.median(axis)) for axis in np.nonzero(phantom.lungs == 2)]


def voxels(regions):
    return sum(crop.painted.sum() for region in regions for crop in region.crops)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Healthy", "normal"), ("normal lung 2", "normal"), ("no emphysema", "normal"),
        ("non-emphysema", "normal"), ("Emphysema_1", "emphysema"), ("CLE", "centrilobular"),
        ("Paraseptal emphysema", "paraseptal"), ("abnormal", None), ("not normal", None),
        ("Segment_1", None), ("muscle", None), ("pleura", None),
    ],
)  # fmt: skip
def test_segment_names_suggest_a_class(name, expected):
    assert recognise(name) == expected


def test_named_classes_stay_apart():
    names = ["NT", "CL1", "CL2", "mild emphysema", "Emphysema"]
    assert list(map(canonical, names)) == ["normal", "CL1", "CL2", "mild emphysema", "emphysema"]


def test_overlaps_merge_within_a_class_and_drop_out_between_classes(phantom, study, spot):
    z, y, x = spot
    first = box(phantom, z, slice(y, y + 10), slice(x, x + 10))
    second = box(phantom, z, slice(y + 6, y + 16), slice(x, x + 10))
    same = study.painted([Segment("a", "normal", first), Segment("b", "normal", second)])
    assert (len(same.regions), voxels(same.regions), same.conflicting_voxels) == (1, 160, 0)
    other = study.painted([Segment("a", "normal", first), Segment("b", "emphysema", second)])
    assert (voxels(other.regions), other.conflicting_voxels) == (120, 40)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_single_voxel_gives_a_tile(phantom, study, spot, preset):
    regions = study.painted([Segment("dot", "normal", box(phantom, *spot))]).regions
    assert len(label_tiles(regions, PRESETS[preset]).tiles) == 1


def test_segments_on_another_grid_give_the_same_regions(study, painted):
    mask = painted["normal"]
    moved = sitk.DICOMOrient(sitk.Expand(mask, (3, 3, 1), sitk.sitkNearestNeighbor), "RAI")
    plain, other = (study.painted([Segment("n", "normal", m)]).regions for m in (mask, moved))
    assert len(plain) == len(other) == 4 and voxels(plain) == voxels(other)


@pytest.mark.parametrize(("spans", "fault"), [((slice(0),), "is empty"), ((0, 0), "outside the")])
def test_a_useless_segment_is_named(phantom, study, spans, fault):
    with pytest.raises(EmphysemaSVMError, match=f'"Mine" .*{fault}'):
        study.painted([Segment("Mine", "normal", box(phantom, *spans))])


def test_a_whole_lung_is_sampled_evenly(phantom, study, painted):
    lesions = study.painted([Segment("e", "emphysema", painted["emphysema"])]).regions
    few = len(label_tiles(lesions, Recipe()).tiles)
    labelled = label_tiles([study.whole("normal"), *lesions], Recipe(max_tiles=800))
    assert np.bincount(labelled.classes).tolist() == [800 - few, few]


def test_a_training_set_reopens_whole_and_serves_other_settings(tmp_path):
    examples = TrainingSet().added(separable())
    examples.save(tmp_path / "set")
    reopened = load_training_set(tmp_path / "set")
    assert reopened.studies() == examples.studies()
    recipe = Recipe(refine=False).changed(feature_sets=["sgldm"], tile_px=12)
    assert (
        train(reopened.regions, recipe).model.to_bytes()
        == train(separable(), recipe).model.to_bytes()
    )


def test_a_training_set_is_listed_and_pruned_and_names_nobody(phantom, painted, tmp_path):
    segments = [Segment("Doe's lesion", name, mask) for name, mask in painted.items()]
    regions = Study(phantom.image, "Doe^Jane").painted(segments).regions
    examples = TrainingSet().added(regions).added(regions)
    (listed,) = examples.studies()
    assert listed.regions == {"normal": 4, "emphysema": 4}
    assert examples.without([listed.study], "normal").studies()[0].regions == {"emphysema": 4}
    assert load_training_set(examples.without([listed.study]).to_bytes()).regions == ()
    examples.save(tmp_path / "set")
    with zipfile.ZipFile(tmp_path / "set") as archive:
        assert not any(b"Doe" in archive.read(name) for name in archive.namelist())
