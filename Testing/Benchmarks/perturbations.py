"""What another scanner or protocol might have made of the same chest."""

import numpy as np
import SimpleITK as sitk
from scipy import fft, ndimage

_PADDING_BELOW_HU = -1500


def _on_pixels(change):
    """Padding stays as it is, and values clip at -1024 HU as they do on most scanners."""

    def perturb(image):
        hu = sitk.GetArrayFromImage(image)
        changed = change(np.maximum(hu, -1024).astype(np.float32), image.GetSpacing()[0])
        changed = np.where(hu < _PADDING_BELOW_HU, hu, np.rint(changed).clip(-1024, 3071))
        result = sitk.GetImageFromArray(changed.astype(np.int16))
        result.CopyInformation(image)
        return result

    return perturb


def _blurred(hu, sigma_px):
    return ndimage.gaussian_filter(hu, sigma_px, axes=(1, 2))


def _white(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _back_projected(hu, pixel_mm):
    """Power rises with frequency, then rolls off with the CT kernel."""
    cycles = np.hypot(
        fft.fftfreq(hu.shape[1], pixel_mm)[:, None], fft.rfftfreq(hu.shape[2], pixel_mm)
    )
    gain = (np.sqrt(cycles) * np.exp(-((cycles / 0.45) ** 2))).astype(np.float32)
    noise = fft.irfft2(fft.rfft2(_white(hu.shape)) * gain, hu.shape[1:])
    return hu + 40 / noise.std() * noise


def _mottled(hu, pixel_mm):
    """Blurred white noise has far more power at the size of small lesions."""
    noise = _blurred(_white(hu.shape), 0.5 / pixel_mm)
    return hu + 40 / noise.std() * noise


def _resampled(pixel_mm):
    def perturb(image):
        spacing = (pixel_mm, pixel_mm, image.GetSpacing()[2])
        size = np.multiply(image.GetSize(), image.GetSpacing()) / spacing
        return sitk.Resample(
            image, np.rint(size).astype(int).tolist(), sitk.Transform(), sitk.sitkLinear,
            image.GetOrigin(), spacing, image.GetDirection(), -1024,
        )  # fmt: skip

    return perturb


def _thick(image):
    hu, slice_mm = sitk.GetArrayFromImage(image), image.GetSpacing()[2]
    edges = np.arange(len(hu) + 1) * slice_mm
    starts = np.arange(0, edges[-1] - 4.999, 5.0)[:, None]
    shares = (np.minimum(edges[1:], starts + 5) - np.maximum(edges[:-1], starts)).clip(0) / 5
    averaged = np.tensordot(shares.astype(np.float32), hu.astype(np.float32), 1)
    result = sitk.GetImageFromArray(np.rint(averaged).astype(np.int16))
    result.SetSpacing((*image.GetSpacing()[:2], 5.0))
    result.SetDirection(image.GetDirection())
    return result


def _mirrored(image):
    result = image[::-1]
    result.CopyInformation(image)
    return result


PERTURBATIONS = {
    "noise": _on_pixels(_back_projected),
    "mottle": _on_pixels(_mottled),
    "sharpen": _on_pixels(lambda hu, mm: hu + 1.5 * (hu - _blurred(hu, 0.7 / mm))),
    "blur": _on_pixels(lambda hu, mm: _blurred(hu, 0.7 / mm)),
    "0.55 mm": _resampled(0.55),
    "0.98 mm": _resampled(0.98),
    "5 mm": _thick,
    "air -920": _on_pixels(lambda hu, mm: hu * 0.92),
    "+20 HU": _on_pixels(lambda hu, mm: hu + 20),
    "-20 HU": _on_pixels(lambda hu, mm: hu - 20),
    "mirror": _mirrored,
}
