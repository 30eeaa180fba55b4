"""What another scanner or protocol might have made of the same chest."""

import shutil

import numpy as np
import pydicom
import SimpleITK as sitk
from scipy import fft, ndimage

from EmphysemaSVMLib.core.morphology import between, dilate, erode
from EmphysemaSVMLib.core.scan import THICKNESS_KEY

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


def _turned(image):
    centre = image.TransformContinuousIndexToPhysicalPoint([n / 2 for n in image.GetSize()])
    turn = sitk.Euler3DTransform(centre, 0, 0, np.radians(3))
    return sitk.Resample(
        sitk.Clamp(image, lowerBound=-1024), turn, useNearestNeighborExtrapolator=True
    )


PLACEMENTS = {"crop": lambda image: image[1:, 1:], "turn": _turned, "mirror": _mirrored}
"""These change nothing of the patient or of the scanner."""


def with_header(image, copy):
    """With the header's facts, such as the slice thickness."""
    for key in image.GetMetaDataKeys():
        copy.SetMetaData(key, image.GetMetaData(key))
    return copy


def as_image(found, hu):
    image = found.scan.grid.to_image(np.rint(hu).astype(np.int16))
    if thickness_mm := found.scan.acquisition.thickness_mm:
        image.SetMetaData(THICKNESS_KEY, str(thickness_mm))
    return image


def tissue_lost(found, kept):
    """The parenchyma keeps this share of its tissue, everywhere."""
    hu = found.scan.hu.astype(np.float32)
    return as_image(found, hu - (1 - kept) * (hu + 1000).clip(0, 300) * (found.anatomy.sides > 0))


def gas_in_the_chest_wall(found):
    """Bubbles in the soft tissue in front of the lungs, no nearer to them than 12 mm."""
    hu, lungs, mm = found.scan.hu.copy(), found.anatomy.sides > 0, found.scan.grid.spacing_mm[1]
    bubbles = ndimage.gaussian_filter(_white(hu.shape), (1, 2 / mm, 2 / mm))
    bubbles = bubbles > bubbles.std() / 2
    front = np.arange(hu.shape[1])[:, None] < ndimage.center_of_mass(lungs)[1]
    for index in np.flatnonzero(lungs.sum(axis=(1, 2)) * mm**2 > 3000):
        under_skin = erode(hu[index] > -300, round(5 / mm)) & (hu[index] < 100)
        apart = ~dilate(lungs[index], round(12 / mm)) & ~between(lungs[index], 1)
        hu[index][under_skin & apart & front & bubbles[index]] = -990
    return as_image(found, hu)


def every_fifth_file(study, out):
    """A DICOM study of thin slices with gaps between them, as in classic high-resolution CT."""
    headers = {
        path: pydicom.dcmread(path, stop_before_pixels=True) for path in study.rglob("*.dcm")
    }
    heights = {
        path: float(own.ImagePositionPatient[2])
        for path, own in headers.items()
        if own.Modality == "CT"
    }
    for number, path in enumerate(sorted(heights, key=heights.get)[::5]):
        shutil.copy(path, out / f"{number}.dcm")
    return out
