"""Overlays to check a reading by eye: zoomed, and in a window narrow enough to show faint holes."""

import numpy as np
from PIL import Image, ImageDraw

from EmphysemaSVMLib.core.classes import describe
from EmphysemaSVMLib.core.morphology import bounding_box, erode
from EmphysemaSVMLib.core.resampling import blurred
from EmphysemaSVMLib.scanner.slabs import slab

_SIZE = (420, 316)


def patient_sheet(found, title, count=3):
    """The most marked slice in each of `count` parts of the lungs, side by side."""
    labels = found.emphysema.labels
    marked, filled = (labels > 1).sum(axis=(1, 2)), np.flatnonzero(labels.any(axis=(1, 2)))
    parts = np.array_split(filled, min(count, len(filled)))
    sheet = Image.new("RGB", (_SIZE[0] * len(parts), _SIZE[1]))
    for place, part in enumerate(parts):
        sheet.paste(_view(found, part[marked[part].argmax()]), (_SIZE[0] * place, 0))
    text = f"{title}: {found.percent:.1f}%"
    ImageDraw.Draw(sheet).text((4, 2), text, "yellow", font_size=14, stroke_width=2, stroke_fill=0)
    return sheet


def _view(found, index):
    scan, measured = found.scan, found.findings.measured
    box = bounding_box(found.anatomy.sides[index], (4, 4))
    hu = blurred(
        slab(scan.hu[:, *box], index, scan.grid.spacing_mm[0]), 0.6 / scan.grid.spacing_mm[1]
    )
    air_hu = measured.air_hu or -1000
    grey = (hu - air_hu + 10) * 255 / (2 * max(measured.lung_hu - air_hu, 110) + 10)
    zoom = min(np.divide(_SIZE, hu.shape[::-1]))
    size = tuple(int(zoom * length) for length in hu.shape[::-1])
    view = np.array(Image.fromarray(grey.clip(0, 255).astype("u1")).resize(size).convert("RGB"))
    labels = Image.fromarray(found.emphysema.labels[index][box])
    labels = np.array(labels.resize(size, Image.Resampling.NEAREST))
    view[labels == 0] //= 2
    for label, name in enumerate(found.model.classes[1:], 2):
        view[(labels == label) & ~erode(labels == label)] = describe(name, label).colour
    return Image.fromarray(view)
