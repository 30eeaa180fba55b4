"""Single views of the CT, plain or outlined. They are drawn with Pillow, which Slicer bundles."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import describe
from EmphysemaSVMLib.core.morphology import erode
from EmphysemaSVMLib.detection import Detection

WINDOW_HU = (-1050, -350)
_LUNG_COLOURS = {RIGHT: (86, 180, 233), LEFT: (160, 160, 255)}
_FISSURE_COLOUR = (240, 228, 66)
_SPARSE_MM = 8  # With slices further apart, an upright view is only stripes.
_MARGIN_MM = 8


@dataclass(frozen=True)
class View:
    """A plane through the lungs, as a radiologist hangs it."""

    detection: Detection
    where: tuple[int | slice, ...]
    corners: tuple[str, str]
    """What is written in its top left and top right corners."""

    def draw(
        self, frame_px: tuple[int, int], emphysema: bool = False, lungs: bool = False,
        lobes: bool = False,
    ) -> Image.Image:  # fmt: skip
        """Draw the view with the chosen outlines. Filling them would hide the lung."""
        found = self.detection
        steps = zip(self.where, found.scan.grid.spacing_mm, strict=True)
        size_mm = found.scan.hu[self.where].shape * np.array(
            [mm for span, mm in steps if isinstance(span, slice)]
        )
        size = (
            np.rint(size_mm[::-1] * min(np.divide(frame_px, size_mm[::-1])))
            .clip(1)
            .astype(int)
            .tolist()
        )

        def plane(array: Array, method: Image.Resampling = Image.Resampling.NEAREST) -> Array:
            own = array[self.where][:: -1 if isinstance(self.where[0], slice) else 1]
            own = own.astype(np.uint8 if method == Image.Resampling.NEAREST else np.float32)
            return np.array(Image.fromarray(own).resize(size, method))

        grey = np.interp(plane(found.scan.hu, Image.Resampling.BICUBIC), WINDOW_HU, (0, 255))
        pixels = np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)
        if lobes and found.anatomy.lobes is not None:
            labels = plane(found.anatomy.lobes)
            pixels[(labels > 0) & (ndimage.maximum_filter(labels, 3) > labels)] = _FISSURE_COLOUR
        width_px = 1 if lungs else 2
        classes = {k: describe(n, k).colour for k, n in enumerate(found.model.classes[1:], 2)}
        for wanted, array, colours in (
            (lungs, found.anatomy.sides, _LUNG_COLOURS),
            (emphysema, found.emphysema.labels, classes),
        ):
            labels = plane(array)
            for label, colour in colours.items() if wanted else ():
                pixels[(labels == label) & ~erode(labels == label, width_px)] = colour
        return framed(pixels, frame_px, self.corners)


def framed(pixels: Array, frame_px: tuple[int, int], corners: tuple[str, str]) -> Image.Image:
    """The pixels fitted into a frame, with a text in each top corner."""
    picture = ImageOps.pad(Image.fromarray(pixels), frame_px)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(frame_px[1] // 24 + 4)
    for text, x, anchor in zip(corners, (6, frame_px[0] - 6), ("la", "ra"), strict=True):
        if text:
            draw.rectangle(draw.textbbox((x, 4), text, font, anchor, stroke_width=3), "black")
            draw.text((x, 4), text, "white", font, anchor)
    return picture


def sheet(pictures: list[Image.Image], columns: int, top: int = 0) -> Image.Image:
    """Pictures of one size in rows, under a margin of `top` pixels."""
    width, height = pictures[0].size
    page = Image.new("RGB", (columns * width, top + -(-len(pictures) // columns) * height))
    for index, picture in enumerate(pictures):
        page.paste(picture, (index % columns * width, top + index // columns * height))
    return page


def has_upright_views(detection: Detection) -> bool:
    slices = detection.anatomy.box[0]
    return detection.scan.grid.spacing_mm[0] < _SPARSE_MM and slices.stop - slices.start > 20


def axial(detection: Detection, index: int) -> View:
    _, rows, columns = _box(detection)
    return View(detection, (index, rows, columns), _sides(detection))


def coronal(detection: Detection, depth: float) -> View:
    """A coronal view at `depth`, from 0 at the front of the lungs to 1 at the back."""
    slices, rows, columns = detection.anatomy.box
    row = round(rows.start + depth * (rows.stop - 1 - rows.start))
    return View(detection, (slices, row, columns), _sides(detection))


def sagittals(detection: Detection, depths: tuple[float, ...]) -> list[View]:
    """Side views of each lung, front to the left, at depths from 0 (outer edge) to 1 (inner)."""
    slices, rows, _ = detection.anatomy.box
    sampled, views = detection.anatomy.sides[slices.start : slices.stop : 4, rows], []
    for side, name in {RIGHT: "Right", LEFT: "Left"}.items():
        columns = np.flatnonzero((sampled == side).any(axis=(0, 1)))[:: 1 if side == RIGHT else -1]
        title = "" if detection.anatomy.contradiction else name
        for depth in depths if len(columns) else ():
            column = int(columns[round(depth * (len(columns) - 1))])
            views.append(View(detection, (slices, rows, column), (title, "")))
    return views


def _sides(detection: Detection) -> tuple[str, str]:
    return ("", "") if detection.anatomy.contradiction else ("R", "L")


def _box(detection: Detection) -> list[slice]:
    margins = (round(_MARGIN_MM / mm) for mm in detection.scan.grid.spacing_mm)
    spans = zip(detection.anatomy.box, margins, strict=True)
    return [slice(max(span.start - margin, 0), span.stop + margin) for span, margin in spans]
