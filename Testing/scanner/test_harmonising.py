import numpy as np
import pytest
from scipy import ndimage

from EmphysemaSVMLib import chest_phantom
from EmphysemaSVMLib.anatomy.pleura import depth_mm
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.scanner import measuring
from EmphysemaSVMLib.scanner.harmonising import HARMONISINGS, Adjustments, Harmoniser, Measured
from EmphysemaSVMLib.scanner.slabs import slab, slab_centres
from Testing.images import scan_of

SPACING = (10.0, 1.0, 1.0)
HOW = HARMONISINGS[max(HARMONISINGS)]


@pytest.fixture(scope="module")
def chest(phantom):
    """The one slice with the most emphysema."""
    index = phantom.emphysema.sum(axis=(1, 2)).argmax()
    return Scan.of(phantom.image).hu[[index]].astype(np.float32), phantom.lungs[[index]]


def measure(hu, lungs, spacing_mm):
    return measuring.measure(scan_of(hu, spacing_mm), lungs)


def harmonised(hu, lungs):
    harmoniser = Harmoniser(hu.shape[1:], SPACING[1:], 1.1, measure(hu, lungs, SPACING), HOW)
    inside = harmoniser.mask(lungs[0] > 0)
    return harmoniser.image(hu[0], inside)[ndimage.binary_erosion(inside, iterations=3)]


def blurred(hu, sigma_px):
    return ndimage.gaussian_filter(hu, sigma_px, axes=(1, 2))


@pytest.mark.parametrize(
    ("change", "air"), [(lambda hu: hu * 0.92, -920), (lambda hu: hu + 20, -980)]
)
def test_air_is_measured_on_a_single_slice(chest, change, air):
    assert measure(change(chest[0]), chest[1], SPACING).air_hu == pytest.approx(air, abs=3)


def test_padding_is_not_taken_for_air(chest):
    hu, lungs = chest
    outside = ~ndimage.binary_fill_holes(hu[0] > -500)
    assert measure(np.where(outside, -1024, hu), lungs, SPACING).air_hu != pytest.approx(
        -1024, abs=9
    )


def test_a_mattress_is_not_taken_for_air(chest):
    hu, lungs = chest
    outside = ~ndimage.binary_fill_holes(hu[0] > -500)
    behind = np.arange(hu.shape[1])[:, None] > hu.shape[1] / 2
    tight = np.where(outside, np.where(behind, hu + 45, -2048), hu)
    assert Adjustments.of(measure(tight, lungs, SPACING), HOW).hu_scale == pytest.approx(
        1, abs=0.01
    )


def test_added_blur_is_measured_as_its_variance(chest):
    hu, lungs = chest
    plain, soft = (measure(image, lungs, SPACING).blur_mm2 for image in (hu, blurred(hu, 0.7)))
    assert soft - plain == pytest.approx(0.49, abs=0.1)


def test_emphysema_does_not_change_what_is_measured(phantom):
    healthy = chest_phantom(shape=(24, 256, 320), spacing_mm=SPACING, emphysema=False)
    ill, well = (measure(Scan.of(p.image).hu, p.lungs, SPACING) for p in (phantom, healthy))
    assert ill.air_hu == pytest.approx(well.air_hu, abs=1)
    assert ill.blur_mm2 == pytest.approx(well.blur_mm2, abs=0.05)
    assert ill.noise_hu == pytest.approx(well.noise_hu, abs=0.3)


@pytest.mark.parametrize(
    "change",
    [
        lambda hu: hu + 1.5 * (hu - blurred(hu, 0.7)),
        lambda hu: blurred(hu, 0.6),
        lambda hu: hu + np.random.default_rng(0).normal(0, 50, hu.shape),
        lambda hu: hu * 0.92,
    ],
)
def test_harmonising_gives_one_histogram_and_keeps_the_holes(chest, change):
    hu, lungs = chest
    plain, other = harmonised(hu, lungs), harmonised(change(hu), lungs)
    assert np.percentile(other, [5, 15, 50]) == pytest.approx(
        np.percentile(plain, [5, 15, 50]), abs=8
    )
    assert np.percentile(other, 5) < -950


def test_an_image_too_small_to_measure_is_only_smoothed():
    measured = measure(
        np.full((1, 31, 31), -900, np.int16), np.ones((1, 31, 31), np.uint8), SPACING
    )
    assert measured == Measured(lung_hu=-900)
    assert (
        Adjustments.of(measured, HOW).hu_scale == 1
        and Adjustments.of(measured, HOW).smoothing_mm > 0
    )


@pytest.mark.parametrize("slice_mm", [0.5, 0.625, 1, 1.25, 2])
def test_thin_slices_become_three_millimetre_slabs(slice_mm):
    heights = (np.arange(100) * slice_mm).reshape(-1, 1, 1)
    means = [slab(heights, centre, slice_mm).item() for centre in slab_centres(10, 90, slice_mm)]
    assert np.diff(means) == pytest.approx(3, abs=slice_mm / 4)


def test_the_subpleural_rim_follows_the_outer_border_only():
    lungs = np.zeros((120, 120), np.uint8)
    lungs[10:110, 10:110] = 1
    lungs[56:64, 56:64] = 0  # a nodule
    rim = depth_mm(lungs, (1, 1)) <= 10
    assert rim[60, 10:19].all() and not rim[60, 22:98].any()
