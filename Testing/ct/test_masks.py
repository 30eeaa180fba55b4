"""Lung masks from files."""

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, detect
from EmphysemaSVMLib.ct.masks import LungMask, named_as_lungs
from EmphysemaSVMLib.ct.reading import read_lung_mask
from EmphysemaSVMLib.ct.volume import Grid, Volume

array = sitk.GetArrayFromImage


@pytest.fixture(scope="module")
def lungs(phantom):
    return phantom.lungs


@pytest.fixture
def saved(phantom, tmp_path):
    """Writes layers as a mask, with (name, layer, value) for each segment, and reads it back."""

    def save(layers, segments=(), change=lambda image: image):
        images = [Grid.of(phantom.image).to_image(layer.astype(np.uint8)) for layer in layers]
        image = change(sitk.Compose(images) if len(images) > 1 else images[0])
        for index, segment in enumerate(segments):
            for field, value in zip(("Name", "Layer", "LabelValue"), segment, strict=False):
                image.SetMetaData(f"Segment{index}_{field}", str(value))
        sitk.WriteImage(image, tmp_path / "mask.seg.nrrd")
        return read_lung_mask(tmp_path / "mask.seg.nrrd")

    return save


def lobes_of(lungs):
    return lungs + 2 * (lungs > 0) * (np.arange(len(lungs)) >= 12)[:, None, None]


@pytest.mark.parametrize(
    "relabel",
    [lambda lungs: 255 * (lungs > 0), lambda lungs: (3 - lungs) % 3, lobes_of],
    ids=["binary", "sides swapped", "lobes"],
)
def test_a_labelmap_on_another_grid_gives_the_true_sides(phantom, lungs, saved, relabel):
    def regrid(image):
        return sitk.DICOMOrient(sitk.Expand(image, (2, 1, 1), sitk.sitkNearestNeighbor), "SAR")

    mask, names = saved([relabel(lungs)], change=regrid)
    assert names == {}
    assert np.array_equal(LungMask(mask, Volume.of(phantom.image)).sides, lungs)


def test_only_lungs_count_among_named_segments(lungs, saved):
    segments = [("trachea", 0, 1), ("Left lung", 0, 7), ("right lung", 0, 5)]
    mask, names = saved([np.choose(lungs, [1, 5, 7])], segments)
    assert names == {1: "Left lung", 2: "right lung"}
    assert np.array_equal(array(mask), (3 - lungs) % 3)


def test_lobes_win_over_the_whole_lung_in_another_layer(phantom, lungs, saved):
    lobes = ["right lower lobe", "left lower lobe", "right upper lobe", "left upper lobe"]
    segments = [(name, 1, value) for value, name in enumerate(lobes, 1)] + [("lungs", 0, 1)]
    mask, names = saved([lungs > 0, lobes_of(lungs)], segments)
    assert np.array_equal(array(mask), lobes_of(lungs))
    assert list(detect(phantom.image, lung_mask=mask, lobe_names=names).results["lobes"]) == lobes


def test_an_older_file_has_a_layer_for_each_segment(lungs, saved):
    mask, names = saved([lungs == 1, lungs == 2], [("Segment_1",), ("Segment_2",)])
    assert names == {1: "Segment_1", 2: "Segment_2"}
    assert np.array_equal(array(mask), lungs)


def test_names():
    names = ["lung_upper_lobe_left", "lung_vessels", "lung_trachea_bronchia", "Lung tumor", "heart"]
    assert named_as_lungs(dict(enumerate(names))) == [0]


def test_bad_layers(lungs, saved):
    with pytest.raises(EmphysemaSVMError, match="bad layer"):
        saved([lungs, lungs], [("lung", 5, 1)])
    with pytest.raises(EmphysemaSVMError, match="colour or 4D"):
        saved([lungs, lungs])


def test_a_mask_that_misses_the_lungs(phantom, lungs, saved):
    for wrong in (lungs * 0, array(phantom.image) > -200):
        with pytest.raises(EmphysemaSVMError, match="misses the lungs"):
            detect(phantom.image, lung_mask=saved([wrong])[0])


def test_emphysema_cut_out_of_the_lungs_is_still_lung(phantom, lungs, saved):
    segments = [("Right lung", 0, 1), ("Left lung", 0, 2), ("Emphysema", 0, 3)]
    mask, _ = saved([np.where(phantom.emphysema, 3, lungs)], segments)
    assert np.array_equal(array(mask) > 0, lungs > 0)


def test_emphysema_in_another_layer_stays_in_its_lung(phantom, lungs, saved):
    segments = [("Right lung", 0, 1), ("Left lung", 0, 2), ("Emphysema", 1, 1)]
    assert np.array_equal(array(saved([lungs, phantom.emphysema], segments)[0]), lungs)
