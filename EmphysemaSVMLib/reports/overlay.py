"""Sheets of views, and the slices that they show."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from EmphysemaSVMLib.core.classes import describe
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.sentences import headline
from EmphysemaSVMLib.reports.views import axial, coronal, has_upright_views, sagittals, sheet
from EmphysemaSVMLib.scanner.slabs import through_lungs

_PANEL_PX, _SMALL_PX = (480, 380), (240, 190)


def axial_slices(detection: Detection, count: int) -> list[int]:
    """Up to `count` slices from apex to base, evenly spread through the lung volume."""
    return through_lungs(detection.findings.by_side.voxels.sum(axis=1), count)[::-1].tolist()


def key_slices(detection: Detection) -> list[int]:
    """From apex to base, the most marked slice of each third, or that of the largest bulla."""
    findings = detection.findings
    lung = findings.by_side.voxels.sum(axis=1)
    share = findings.emphysema_voxels.sum(axis=(1, 2, 3)) / (lung + 0.2 * lung.max())
    if findings.bullae:
        share[len(lung) - findings.bullae[0].slice] = np.inf
    # The middle of each third is favoured, so that the three slices lie apart.
    third, place = np.divmod(3 * (lung.cumsum() - lung / 2) / lung.sum(), 1)
    score = (share + 1e-6) * (1 - 2 * (place - 0.5) ** 2)
    parts = (np.flatnonzero((third == k) & (lung > 0)) for k in (2, 1, 0))
    return [int(part[score[part].argmax()]) for part in parts if len(part)]


def thumbnail(detection: Detection) -> Image.Image:
    """A coronal and an axial view, over a sagittal view of each lung's lobes."""
    views = [coronal(detection, 0.55), axial(detection, axial_slices(detection, 3)[0])]
    pictures = [view.draw(_SMALL_PX, emphysema=True, lungs=True) for view in views]
    upright = sagittals(detection, (0.35,)) if has_upright_views(detection) else []
    return sheet(pictures + [view.draw(_SMALL_PX, lungs=True, lobes=True) for view in upright], 2)


def overview(detection: Detection) -> Image.Image:
    """Axial and coronal views under the headline, with a legend."""
    solid = has_upright_views(detection)
    views = [axial(detection, index) for index in axial_slices(detection, 4 if solid else 6)]
    views += [coronal(detection, depth) for depth in (0.45, 0.7) if solid]
    page = sheet([view.draw(_PANEL_PX, True, True, True) for view in views], 3, top=64)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(18)
    draw.text(
        (10, 8), f"{headline(detection.findings)} For research, not diagnosis.", "white", font
    )
    x = 10
    for label, name in enumerate(detection.model.classes[1:], 2):
        tissue = describe(name, label)
        draw.rectangle((x, 38, x + 16, 54), tissue.colour)
        draw.text((x + 22, 35), tissue.title, "white", font)
        x += 50 + round(font.getlength(tissue.title))
    return page
