"""Where a series' slices lie in the patient, and the regular grid that holds them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid, check_layout, check_spacing
from EmphysemaSVMLib.io.dicom.headers import Frame
from EmphysemaSVMLib.io.dicom.runs import SAME_POSITION_MM, one_pass

_AXIAL = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_TOLERANCE = 2e-3  # This applies to direction cosines and to relative pixel spacing.
# Slices may be off by this share of a step, since some scanners round positions to 0.1 mm.
_EVEN_SHARE = 0.2
_MAX_GAP_MM, _MAX_GAP_STEPS = 30, 3.5


def in_order(frames: list[Frame], path: Path, same: Callable[[Frame, Frame], bool]) -> list[Frame]:
    """One slice for each position, along the slices' normal. `same` compares two by content."""
    if len(frames) == 1:
        only = frames[0]
        position, orientation = only.position or (0, 0, 0), only.orientation or _AXIAL
        frames = [replace(only, position=position, orientation=orientation)]
    if not all(frame.position and frame.orientation for frame in frames):
        raise EmphysemaSVMError(
            f"{path} states no spacing between slices: their position or orientation is missing."
        )
    frames = _parallel(frames, path)
    _check_pixels(frames, path)
    normal = _axes(frames[0], path)[2]
    return one_pass([(float(normal @ frame.position), frame) for frame in frames], path, same)


def regular_grid(frames: list[Frame], path: Path) -> tuple[Grid, Array]:
    """The grid for ordered slices, and which of them fills each of its planes."""
    first = frames[0]
    axes, size = _axes(first, path), (first.encoding.columns, first.encoding.rows)
    if len(frames) == 1 and not first.thickness_mm:
        raise EmphysemaSVMError(f"{path} states no spacing: its one slice has no SliceThickness.")
    direction = tuple(axes.T.ravel().tolist())
    one = Grid(
        (*size, 1), first.position, (*first.pixel_mm[::-1], first.thickness_mm or 1), direction
    )
    if len(frames) > 1:
        return stacked(one, np.array([frame.position for frame in frames]), str(path))
    check_spacing(one)
    return one, np.zeros(1, int)


def stacked(first: Grid, positions: Array, name: str) -> tuple[Grid, Array]:
    """Like `regular_grid`, for slices that lie like the `first` and start at these positions."""
    across, down, normal = np.reshape(first.direction, (3, 3)).T
    offsets, pixel_mm = positions - positions[0], first.spacing[:2]
    depths = offsets @ normal
    sources = _nearest(depths, first.size[:2], name)
    along = offsets[-1] / depths[-1]  # This leans away from the normal if the gantry was tilted.
    if np.abs(offsets - np.outer(depths, along)).max() > max(pixel_mm):
        raise EmphysemaSVMError(f"The slices of {name} are not in line. Export one stack.")
    if np.abs(offsets[-1] - depths[-1] * normal).max() < min(pixel_mm) / 10:
        along = normal
    step = along * depths[-1] / (len(sources) - 1)
    step_mm = float(np.linalg.norm(step))
    direction = tuple(np.column_stack([across, down, step / step_mm]).ravel().tolist())
    origin = tuple(positions[0].tolist())
    grid = Grid((*first.size[:2], len(sources)), origin, (*pixel_mm, step_mm), direction)
    check_spacing(grid)
    return grid, sources


def _nearest(depths: Array, size: tuple[int, ...], name: str) -> Array:
    """Uneven slices are repeated, not interpolated: averaging would lower noise, and LAA too."""
    gaps, count = np.diff(depths), len(depths)
    if np.abs(depths - np.linspace(0, depths[-1], count)).max() > _EVEN_SHARE * gaps.mean():
        if gaps.max() > max(_MAX_GAP_MM, _MAX_GAP_STEPS * np.quantile(gaps, 0.9, method="lower")):
            raise EmphysemaSVMError(
                f"{name} has a gap of {gaps.max():.0f} mm with no slices. Export the whole series."
            )
        # This is nearly the finest step, so that one close pair does not multiply the volume.
        count = round(depths[-1] / np.quantile(gaps, 0.1, method="lower")) + 1
    check_layout((*size, count), 1)
    borders = depths[:-1] + gaps / 2 + SAME_POSITION_MM / 10
    return np.searchsorted(borders, np.linspace(0, depths[-1], count))


def _axes(frame: Frame, path: Path) -> Array:
    """Unit vectors along a row, down a column, and normal to both."""
    across, down = np.reshape(frame.orientation, (2, 3))
    axes = np.array([across, down, np.cross(across, down)])
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    if np.abs(lengths - 1).max() > 0.1:
        raise EmphysemaSVMError(f"Cannot read {path}: the slices' orientation is damaged.")
    return axes / lengths


def _parallel(frames: list[Frame], path: Path) -> list[Frame]:
    """The slices without the one picture that shows where a reformatted series was cut."""
    [(usual, _)] = Counter(frame.orientation for frame in frames).most_common(1)
    turns = np.abs(np.array([frame.orientation for frame in frames]) - usual).max(axis=1)
    kept = [frame for frame, turn in zip(frames, turns, strict=True) if turn <= _TOLERANCE]
    others = {(f.position, f.orientation) for f in frames} - {
        (f.position, f.orientation) for f in kept
    }
    if others and (len(others) > 1 or len(kept) < 2 or turns.max() < 0.5):
        raise EmphysemaSVMError(f"The slices of {path} are not parallel. Export one stack.")
    return kept


def _check_pixels(frames: list[Frame], path: Path) -> None:
    if not all(frame.pixel_mm and min(frame.pixel_mm) > 0 for frame in frames):
        raise EmphysemaSVMError(f"{path} states no spacing: PixelSpacing is missing or zero.")
    sizes = {(frame.encoding.rows, frame.encoding.columns) for frame in frames}
    spacings = [frame.pixel_mm for frame in frames]
    if len(sizes) > 1 or not np.allclose(spacings, spacings[0], rtol=_TOLERANCE):
        raise EmphysemaSVMError(
            f"The slices of {path} differ in size or pixel spacing. Export one stack."
        )
