import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import detect
from EmphysemaSVMLib.core.grid import Grid


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_plane_is_labelled_as_the_whole_volume_is(detection, axis):
    whole = detection.with_sensitivity(0.8).emphysema.labels
    index = int((whole > 1).sum(axis=tuple({0, 1, 2} - {axis})).argmax())
    box = list(detection.anatomy.box)
    box[axis] = slice(index, index + 1)
    labels = np.zeros_like(whole)
    detection.emphysema.fill(labels, 0.2, tuple(box))
    assert np.array_equal(labels.take(index, axis), whole.take(index, axis))
    assert np.count_nonzero(labels) == np.count_nonzero(whole.take(index, axis))


@pytest.mark.parametrize("orientation", ["LPS", "RAI", "PSL", "IRA"])
def test_indices_and_voxels_name_the_same_place(orientation):
    image = sitk.DICOMOrient(sitk.GetImageFromArray(np.arange(60).reshape(3, 4, 5)), orientation)
    grid = Grid.of(image)
    index = [round(value) for value in grid.index_of((2, 0, 3))]
    assert image[index] == grid.to_array(image)[2, 0, 3]
    assert grid.voxel_of(index).tolist() == [2, 0, 3]


def test_lobes_get_rows_that_add_up_to_their_lungs(phantom):
    upper = np.arange(len(phantom.lungs))[:, None, None] >= 12
    mask = sitk.GetImageFromArray(((phantom.lungs * 10 + upper) * (phantom.lungs > 0)).astype("u1"))
    mask.CopyInformation(phantom.image)
    results = detect(phantom.image, lung_mask=mask, lobe_names={10: "RLL", 11: "RUL"}).results
    assert list(results["lobes"]) == ["RLL", "RUL"]
    for figure in ("volume_ml", "emphysema_ml"):
        total = results["lobes"]["RLL"][figure] + results["lobes"]["RUL"][figure]
        assert total == pytest.approx(results["regions"]["right"][figure])
    assert results["lobes"]["RUL"]["emphysema_ml"] > 5 * results["lobes"]["RLL"]["emphysema_ml"]
