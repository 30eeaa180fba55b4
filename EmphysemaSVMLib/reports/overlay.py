"""Pictures of the segmentation over the CT. Drawn with Pillow, which Slicer bundles."""

import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import describe
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.table import headline
from EmphysemaSVMLib.scanner.slabs import through_lungs

_WINDOW_HU = (-1050, -200)
_PANEL_PX = (480, 380)
_LUNG_COLOURS = {RIGHT: (86, 180, 233), LEFT: (160, 160, 255)}
_SAGITTAL_PX = 360
_FISSURE_COLOUR = (240, 228, 66)
_FILL_OPACITY = 0.22
_SPARSE_MM = 8  # between slices: beyond this a coronal view is only stripes


def axial(detection: Detection, index: int) -> Image.Image:
    _, rows, columns = detection.anatomy.box
    _, row_mm, column_mm = detection.scan.grid.spacing_mm
    return _view(detection, (index, rows, columns), (row_mm, column_mm))


def coronal(detection: Detection, depth: float) -> Image.Image:
    """At `depth`, from 0 at the front of the lungs to 1 at the back."""
    slices, rows, columns = detection.anatomy.box
    slice_mm, _, column_mm = detection.scan.grid.spacing_mm
    row = round(rows.start + depth * (rows.stop - 1 - rows.start))
    return ImageOps.flip(_view(detection, (slices, row, columns), (slice_mm, column_mm)))


def sagittal(detection: Detection, side: int, depth: float) -> Image.Image:
    """At `depth`, from 0 at a lung's outer edge to 1 at its inner one. The front is on the left."""
    slices, rows, _ = detection.anatomy.box
    middle = detection.anatomy.sides[slices.start : slices.stop : 4, rows] == side
    ends = np.flatnonzero(middle.any(axis=(0, 1)))[[0, -1] if side == RIGHT else [-1, 0]]
    column = round(np.interp(depth, (0, 1), ends))
    slice_mm, row_mm, _ = detection.scan.grid.spacing_mm
    return ImageOps.flip(_view(detection, (slices, rows, column), (slice_mm, row_mm)))


def lobe_views(detection: Detection) -> Image.Image:
    """Sagittal views of each lung that has lobes."""
    names = {RIGHT: "Right", LEFT: "Left"}
    sides = [side for side in names if detection.findings.by_side.voxels[::4, side - 1].any()]
    sheet = Image.new("RGB", (2 * len(sides) * _SAGITTAL_PX, _PANEL_PX[1]))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for index, (side, depth) in enumerate(itertools.product(sides, (0.25, 0.45))):
        view = ImageOps.fit(sagittal(detection, side, depth), (_SAGITTAL_PX, _PANEL_PX[1]))
        sheet.paste(view, (index * _SAGITTAL_PX, 0))
        corner = index * _SAGITTAL_PX + 8, 6
        draw.text(corner, names[side], "white", font, stroke_width=2, stroke_fill="black")
    return sheet


def axial_slices(detection: Detection, count: int) -> list[int]:
    """Up to `count` slices from apex to base, evenly spread through the lung volume."""
    return through_lungs(detection.findings.by_side.voxels.sum(axis=1), count)[::-1].tolist()


def overview(detection: Detection) -> Image.Image:
    """Axial and coronal views under the headline, with a legend."""
    slices = detection.anatomy.box[0]
    solid = detection.scan.grid.spacing_mm[0] < _SPARSE_MM and slices.stop - slices.start > 20
    views = [axial(detection, index) for index in axial_slices(detection, 4 if solid else 6)]
    views += [coronal(detection, depth) for depth in (0.45, 0.7) if solid]
    (width, height), top = _PANEL_PX, 64
    sheet = Image.new("RGB", (3 * width, top + -(-len(views) // 3) * height))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for index, view in enumerate(views):
        left, upper = index % 3 * width, top + index // 3 * height
        sheet.paste(view, (left, upper))
        for side, (letter, x) in {RIGHT: ("R", 8), LEFT: ("L", width - 20)}.items():
            draw.text((left + x, upper + 6), letter, _LUNG_COLOURS[side], font, stroke_width=2,
                      stroke_fill="black")  # fmt: skip
    draw.text(
        (10, 8), f"{headline(detection.findings)} For research, not diagnosis.", "white", font
    )
    x = 10
    for label, name in enumerate(detection.model.classes[1:], 2):
        tissue = describe(name, label)
        draw.rectangle((x, 38, x + 16, 54), tissue.colour)
        draw.text((x + 22, 35), tissue.title, "white", font)
        x += 50 + round(font.getlength(tissue.title))
    return sheet


def _view(
    detection: Detection, where: tuple[int | slice, ...], spacing_mm: tuple[float, float]
) -> Image.Image:
    hu = detection.scan.hu[where]
    height_mm, width_mm = np.multiply(hu.shape, spacing_mm)
    zoom = min(_PANEL_PX[0] / width_mm, _PANEL_PX[1] / height_mm)
    size = max(round(width_mm * zoom), 1), max(round(height_mm * zoom), 1)

    def resized(plane: Array, method: Image.Resampling) -> Array:
        return np.array(Image.fromarray(np.ascontiguousarray(plane)).resize(size, method))

    grey = np.interp(resized(hu.astype(np.float32), Image.Resampling.BICUBIC), _WINDOW_HU, (0, 255))
    picture = np.repeat(grey[..., None], 3, axis=2)
    lungs, labels = (
        resized(array[where], Image.Resampling.NEAREST)
        for array in (detection.anatomy.sides, detection.emphysema.labels)
    )
    if detection.anatomy.lobes is not None:
        lobes = resized(detection.anatomy.lobes[where], Image.Resampling.NEAREST)
        picture[(lobes > 0) & (ndimage.maximum_filter(lobes, 3) > lobes)] = _FISSURE_COLOUR
    for side, colour in _LUNG_COLOURS.items():
        picture[_outline(lungs == side)] = colour
    for label, name in enumerate(detection.model.classes[1:], 2):
        inside, colour = labels == label, describe(name, label).colour
        picture[inside] += _FILL_OPACITY * (colour - picture[inside])
        picture[_outline(inside)] = colour
    return ImageOps.pad(Image.fromarray(picture.astype(np.uint8)), _PANEL_PX)


def _outline(mask: Array) -> Array:
    return mask & ~ndimage.binary_erosion(mask)
