"""Overlays to check a reading by eye: zoomed, and in a window narrow enough to show faint holes."""

import numpy as np
from PIL import Image, ImageDraw

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.classes import describe
from EmphysemaSVMLib.core.morphology import bounding_box, erode
from EmphysemaSVMLib.core.resampling import blurred
from EmphysemaSVMLib.scanner.slabs import slab

_SIZE, _SMALL = (420, 316), (210, 237)
_BRONCHI = np.array([
    (0, 0, 0), (255, 255, 255), (255, 170, 170), (170, 170, 255), (255, 60, 60), (255, 255, 0),
    (60, 160, 255), (255, 0, 255), (0, 255, 120),
], np.uint8)  # fmt: skip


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


def anatomy_sheet(found, title):
    """The lungs and airways from the front and from the side, and two sagittal views of each."""
    anatomy, spacing_mm = found.anatomy, found.scan.grid.spacing_mm
    hu, sides, bronchi = (a[anatomy.box] for a in (found.scan.hu, anatomy.sides, anatomy.bronchi))
    lobes, views = sides if anatomy.lobes is None else anatomy.lobes[anatomy.box], []
    for axis in (1, 2):
        shadow, tree = (sides > 0).mean(axis=axis)[..., None] ** 0.5 * 170, bronchi.max(axis=axis)
        views.append((np.where(tree[..., None], _BRONCHI[tree], shadow), spacing_mm[3 - axis]))
    for side, share in ((RIGHT, 0.2), (RIGHT, 0.5), (LEFT, 0.5), (LEFT, 0.8)):
        below = (sides[::2, ::2] == side).sum(axis=(0, 1)).cumsum()
        column = np.searchsorted(below, share * below[-1])
        grey = (
            hu[..., column - 1 : column + 2].mean(axis=2) - anatomy.measured.lung_hu + 90
        ) * 0.85
        view, own = np.dstack([grey.clip(0, 255)] * 3), lobes[..., column]
        view[own == 0] /= 2
        for lobe in range(1, 6):
            view[(own == lobe) & ~erode(own == lobe)] = _BRONCHI[3 + lobe]
        views.append((view, spacing_mm[1]))
    sheet = Image.new("RGB", (_SMALL[0] * len(views), _SMALL[1]))
    for place, (view, step_mm) in enumerate(views):
        size_mm = np.multiply(view.shape[1::-1], (step_mm, spacing_mm[0]))
        size = tuple((size_mm * min(_SMALL / size_mm)).astype(int).tolist())
        sheet.paste(Image.fromarray(view[::-1].astype("u1")).resize(size), (_SMALL[0] * place, 0))
    ImageDraw.Draw(sheet).text((4, 2), title, "yellow", stroke_width=2, stroke_fill=0)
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
