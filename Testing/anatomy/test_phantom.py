import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.phantom import chest_phantom
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT

SMALL = {"shape": (24, 128, 160), "spacing_mm": (10.0, 2.0, 2.0)}


@pytest.fixture(scope="module")
def phantom():
    return chest_phantom()


def voxels(phantom):
    return sitk.GetArrayFromImage(phantom.image)


def litres(phantom, label):
    return (phantom.lungs == label).sum() * np.prod(phantom.image.GetSpacing()) / 1e6


def test_image_is_lps_int16_and_marked_synthetic(phantom):
    assert phantom.image.GetPixelID() == sitk.sitkInt16
    assert phantom.image.GetDirection() == tuple(np.eye(3).ravel())
    assert phantom.image.GetSpacing() == (1.0, 1.0, 5.0)
    assert phantom.image.GetMetaData("EmphysemaSVM.Synthetic") == "true"
    assert voxels(phantom).shape == phantom.lungs.shape == phantom.emphysema.shape


def test_right_lung_is_larger_and_on_the_right(phantom):
    assert 1.5 < litres(phantom, LEFT) < litres(phantom, RIGHT) < 3
    assert np.nonzero(phantom.lungs == RIGHT)[2].max() < np.nonzero(phantom.lungs == LEFT)[2].min()


def test_normal_lung_has_normal_density_and_vessels(phantom):
    normal_hu = voxels(phantom)[phantom.lungs == LEFT]
    assert -880 < np.median(normal_hu) < -840
    assert (normal_hu < -950).mean() < 0.01
    assert (normal_hu > -700).mean() > 0.02


def test_emphysema_is_dark_and_in_the_right_upper_lung(phantom):
    assert (phantom.lungs[phantom.emphysema] == RIGHT).all()
    assert np.nonzero(phantom.emphysema)[0].mean() > np.nonzero(phantom.lungs)[0].mean() + 5
    assert (voxels(phantom)[phantom.emphysema] < -950).mean() > 0.3


def test_healthy_twin_differs_only_in_the_right_lung():
    ill, healthy = chest_phantom(**SMALL), chest_phantom(**SMALL, emphysema=False)
    assert not healthy.emphysema.any()
    assert (voxels(healthy)[ill.emphysema] < -950).mean() < 0.01
    assert np.array_equal(voxels(ill)[ill.lungs == LEFT], voxels(healthy)[ill.lungs == LEFT])


def test_seed_decides_the_voxels():
    first, again, other = (voxels(chest_phantom(**SMALL, seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_any_grid_samples_the_same_chest(phantom):
    assert litres(chest_phantom(**SMALL), RIGHT) == pytest.approx(litres(phantom, RIGHT), rel=0.03)
