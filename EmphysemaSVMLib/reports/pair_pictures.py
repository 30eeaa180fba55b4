"""Pictures of how two scans fit, and of what was found between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.pairs.lattice import trilinear
from EmphysemaSVMLib.pairs.pair import Pair
from EmphysemaSVMLib.pairs.warp import nearest
from EmphysemaSVMLib.reports.segments import NEW_HOLES, TRAPPING
from EmphysemaSVMLib.reports.views import WINDOW_HU, framed, sheet

_PANEL_PX, _PIXEL_MM = (330, 270), 0.9
FULL_CHANGE = 50
"""A change of this many g/L has the full colour."""
_LOST, _GAINED = (213, 94, 0), (0, 114, 178)


@dataclass(frozen=True)
class _View:
    title: str
    axes_mm: list[Floats]

    def picture(self, colours: Array) -> Image.Image:
        plane = colours.reshape(len(self.axes_mm[0]), -1, 3)[::-1]
        return framed(plane.clip(0, 255).astype(np.uint8), _PANEL_PX, (self.title, ""))


def fit_picture(pair: Pair) -> Image.Image:
    """The first scan is magenta and the second green, so they are grey where they agree."""
    assert pair.registration
    panels = []
    for view in _views(pair):
        first = _first(pair, view)
        at = pair.registration.warp.indices_at(view.axes_mm).reshape(3, -1)
        second = _grey(trilinear(pair.second.scan.hu, at)).reshape(first.shape)
        inside = (
            nearest(pair.first.anatomy.sides, pair.first.scan.grid.spacing_mm, view.axes_mm) > 0
        )
        # A breath changes the density of the lung, which would tint all of it.
        second -= np.median((second - first)[inside]) if inside.any() else 0
        panels.append(
            view.picture(np.stack([first, np.where(inside, second, first), first], axis=3))
        )
    return sheet(panels, 3)


def map_picture(pair: Pair) -> Image.Image | None:
    """Air trapping, or else the change of density with the new holes."""
    panels, spacing_mm = [], pair.first.scan.grid.spacing_mm
    for view in _views(pair) if pair.trapping or pair.loss else ():
        colours = np.repeat(_first(pair, view)[..., None], 3, axis=3)
        if pair.trapping:
            labels, styles, opacity = (
                nearest(pair.trapping.labels, spacing_mm, view.axes_mm),
                TRAPPING,
                0.6,
            )
        else:
            assert pair.loss
            change, labels = (
                pair.loss.at(own, view.axes_mm, spacing_mm)
                for own in (pair.loss.change, pair.loss.holes)
            )
            share = (np.abs(change) / FULL_CHANGE).clip(max=1)[..., None]
            colours += share * (np.where(change[..., None] < 0, _LOST, _GAINED) - colours)
            styles, opacity = NEW_HOLES, 1
        for label, style in styles.items():
            colours[labels == label] += opacity * (style.colour - colours[labels == label])
        panels.append(view.picture(colours))
    return sheet(panels, 3) if panels else None


def map_caption(pair: Pair) -> str:
    if pair.trapping:
        return "Green is normal, yellow air trapping, red emphysema and purple unclassified."
    return (
        f"Orange has lost tissue and blue has gained it, at full colour by {FULL_CHANGE} g/L. "
        "New holes are yellow, and enlarged ones pink."
    )


def _views(pair: Pair) -> Iterator[_View]:
    """One from the front, and one from the side through each lung."""
    anatomy, spacing_mm = pair.first.anatomy, pair.first.scan.grid.spacing_mm
    axes = [
        np.arange(s.start * mm, s.stop * mm, _PIXEL_MM)
        for s, mm in zip(anatomy.box, spacing_mm, strict=True)
    ]
    yield _View("Front", [axes[0], np.quantile(axes[1], [0.62]), axes[2]])
    for side, name in enumerate(SIDES, 1):
        if len(columns := np.nonzero(anatomy.sides[::4, ::4] == side)[2]):
            yield _View(
                f"{name.capitalize()} lung",
                [*axes[:2], np.quantile(columns, [0.5]) * spacing_mm[2]],
            )


def _first(pair: Pair, view: _View) -> Floats:
    scan = pair.first.scan
    places = np.array(np.meshgrid(*view.axes_mm, indexing="ij"), np.float32)
    at = (places.reshape(3, -1).T / scan.grid.spacing_mm).T.astype(np.float32)
    return _grey(trilinear(scan.hu, at)).reshape(places.shape[1:])


def _grey(hu: Array) -> Floats:
    return np.interp(hu, WINDOW_HU, (0, 255))
