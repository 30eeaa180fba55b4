"""Ordinary odd scans and findings, simulated on a real CT. Each gives HU, and what it is about."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage


def image_of(chest, hu):
    image = sitk.GetImageFromArray(np.ascontiguousarray(hu, np.float32))
    image.SetSpacing(chest.image.GetSpacing())
    return image


def spacing_mm(chest):
    return np.array(chest.image.GetSpacing()[::-1])


def noise(chest, sd_hu, sigmas_mm):
    white = np.random.default_rng(0).standard_normal(chest.hu.shape, np.float32)
    field = ndimage.gaussian_filter(white, (0, *np.divide(sigmas_mm, spacing_mm(chest)[1:])))
    return field * (sd_hu / field.std())


def filled(chest, side):
    return np.array([ndimage.binary_fill_holes(plane) for plane in chest.lungs == side])


def distance_mm(chest, centre):
    axes = zip(np.indices(chest.hu.shape, sparse=True), centre, spacing_mm(chest), strict=True)
    return np.sqrt(sum(((index - at) * mm).astype(np.float32) ** 2 for index, at, mm in axes))


def tight_field(chest, width_mm=170, offset_hu=0):
    _, *centre = ndimage.center_of_mass(chest.lungs > 0)
    halves = width_mm / 2 / spacing_mm(chest)[1:]
    spans = (slice(max(int(c - h), 0), int(c + h)) for c, h in zip(centre, halves, strict=True))
    box = (slice(None), *spans)
    return chest.hu[box] + offset_hu, box


def blanked_background(chest, fill_hu=-1024):
    body = np.array([ndimage.binary_fill_holes(plane) for plane in chest.hu > -500])
    return np.where(body | (chest.lungs > 0), chest.hu, fill_hu)


def padded(chest, fill_hu=0):
    rows, columns = (np.arange(n) - (n - 1) / 2 for n in chest.hu.shape[1:])
    return np.where(np.hypot(rows[:, None], columns) < len(columns) / 2 - 1, chest.hu, fill_hu)


def _with_pleural_gas(chest, lung, gas):
    line = ndimage.binary_dilation(gas, np.ones((1, 3, 3))) & lung
    return np.where(gas, -998 + noise(chest, 10, (0.5, 0.5)), np.where(line, -400, chest.hu)), gas


def pneumothorax(chest, side=1, depth=0.3):
    lung = filled(chest, side)
    rows = np.flatnonzero(lung.any(axis=(0, 2)))
    front = np.arange(lung.shape[1])[:, None] < rows[0] + depth * np.ptp(rows)
    return _with_pleural_gas(chest, lung, lung & front)


def crescent(chest, side=1, width_mm=16):
    """The lung has drawn back from the side of the chest."""
    lung = filled(chest, side)
    inward = round(width_mm / spacing_mm(chest)[2]) * (1 if side == 1 else -1)
    columns = np.arange(lung.shape[2]) - ndimage.center_of_mass(lung)[2]
    outer = lung & ~np.roll(lung, inward, 2) & (columns * inward < 0)
    return _with_pleural_gas(chest, lung, outer)


def bulla(chest, side=1, bulla_hu=-1010, radius_mm=32, offset_mm=(40, 0, 0)):
    lung = filled(chest, side)
    centre = ndimage.center_of_mass(lung) + np.divide(offset_mm, spacing_mm(chest))
    inside = lung & (distance_mm(chest, centre) < radius_mm)
    return np.where(inside, bulla_hu + noise(chest, 8, (0.5, 0.5)), chest.hu), inside


def gas_under_the_diaphragm(chest, side=2, diaphragm_mm=2.0):
    """The diaphragm shares its slices with the gas and the lung."""
    lung, step_mm = filled(chest, side), spacing_mm(chest)[0]
    _, row, column = map(round, ndimage.center_of_mass(lung))
    floor = lung.argmax(axis=0)
    under = floor - np.arange(len(lung))[:, None, None]
    near = distance_mm(chest, (floor[row, column], row, column)) < 38
    gas = near & lung.any(axis=0) & (under > 0) & (under * step_mm < 35)
    tissue = np.clip(diaphragm_mm / step_mm - under + 1, 0, 1)
    return np.where(gas, -995 + 1030 * tissue + noise(chest, 8, (0.5, 0.5)), chest.hu), gas


def apex_cut_off_by_a_tumour(chest, side=1, below_apex_mm=(24, 50)):
    lung = filled(chest, side)
    depth_mm = (np.flatnonzero(lung.any(axis=(1, 2)))[-1] - np.arange(len(lung))) * spacing_mm(
        chest
    )[0]
    apex, tumour = ((depth_mm < limit)[:, None, None] for limit in below_apex_mm)
    return np.where(lung & tumour & ~apex, 40, chest.hu), lung & apex


def effusion(chest, depth_mm=35):
    lung = chest.lungs == 1
    back = np.flatnonzero(lung.any(axis=(0, 2)))[-1] - depth_mm / spacing_mm(chest)[1]
    fluid = lung & (np.arange(lung.shape[1])[:, None] > back)
    return np.where(fluid, 10, chest.hu), fluid


def consolidation(chest):
    _, solid = bulla(chest, radius_mm=35, offset_mm=(0, 25, -30))
    return np.where(solid, 30, chest.hu), solid


def blotchy_noise(chest, sd_hu=40, sigma_mm=1.1):
    return chest.hu + noise(chest, sd_hu, (sigma_mm, sigma_mm))


def streaks(chest, sd_hu=30):
    return chest.hu + noise(chest, sd_hu, (1.0, 33))


def lower_part(chest, kept=0.5):
    slices = np.flatnonzero(chest.lungs.any(axis=(1, 2)))
    return chest.hu[: int(slices[0] + kept * np.ptp(slices))]
