"""A diagram of the lungs from the front, with each region shaded by its emphysema."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.core.classes import Colour
from EmphysemaSVMLib.reports.table import region_title

SIZE = 200, 190
"""The diagram's size in its own coordinates. The image is larger, for dense screens."""

Point = tuple[float, float]

_SCALE = 4
_PERCENTS = (0, 10, 30, 60)
_SHADES = ((250, 246, 236), (253, 208, 130), (230, 115, 20), (130, 35, 5))
_UNKNOWN, _LINE = (190, 190, 190), (128, 128, 128)
_OUTLINES = {
    "right": [(74, 0), (44, 10), (14, 56), (3, 112), (1, 164), (18, 156), (52, 140), (92, 146),
              (92, 104), (88, 62), (92, 20)],
    "left": [(126, 0), (156, 10), (186, 56), (197, 112), (199, 166), (182, 160), (156, 148),
             (128, 150), (134, 112), (108, 76), (108, 20)],
}  # fmt: skip


@dataclass(frozen=True)
class Part:
    title: str
    """The region's title, as in the tables."""
    side: str
    short: str
    centre: Point
    top: tuple[Point, ...] = ((0, 0), (200, 0))
    """Its upper border. It covers the parts before it from there down."""


_LOBES = (
    Part(lobe_title("right_upper"), "right", "RUL", (57, 42)),
    Part(lobe_title("right_middle"), "right", "RML", (66, 90), ((0, 70), (100, 70))),
    Part(lobe_title("right_lower"), "right", "RLL", (27, 126), ((0, 46), (48, 104), (100, 146))),
    Part(lobe_title("left_upper"), "left", "LUL", (143, 52)),
    Part(lobe_title("left_lower"), "left", "LLL", (171, 124), ((116, 146), (200, 56))),
)
_THIRDS = tuple(
    Part(region_title(f"{side}_{level}"), side, level, (x, y), ((0, top), (200, top)))
    for level, xs, y, top in (
        ("upper", (60, 140), 36, 0), ("middle", (50, 152), 80, 58), ("lower", (47, 164), 122, 102)
    )
    for side, x in zip(SIDES, xs, strict=True)
)  # fmt: skip
_LUNGS = tuple(
    Part(region_title(side), side, side, (x, 80)) for side, x in zip(SIDES, (50, 152), strict=True)
)


def parts_for(known: Collection[str]) -> tuple[Part, ...]:
    """The finest division that has figures, given the titles of the regions that do."""
    divisions = _LOBES, _THIRDS, _LUNGS
    return next((own for own in divisions if any(part.title in known for part in own)), ())


def shade(percent: float) -> Colour:
    """One scale for every scan, so that mild disease looks mild."""
    red, green, blue = (round(np.interp(percent, _PERCENTS, own)) for own in np.transpose(_SHADES))
    return red, green, blue


def caption(part: Part, percent: float) -> str:
    return f"{part.short}\n{percent:.{0 if percent >= 9.95 else 1}f}%"


def captioned_picture(percents: Mapping[str, float]) -> Image.Image:
    """The lobe picture on white, with the captions that the panel shows as buttons."""
    diagram = lobe_picture(percents)
    picture = Image.new("RGB", diagram.size, "white")
    picture.paste(diagram, mask=diagram)
    draw, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(22)
    for part in (part for part in parts_for(percents) if part.title in percents):
        x, y = np.multiply(part.centre, diagram.width / SIZE[0]).tolist()
        draw.rounded_rectangle((x - 37, y - 28, x + 37, y + 28), 8, (255, 255, 255, 190))
        draw.text((x, y), caption(part, percents[part.title]), "black", font, "mm", align="center")
    return picture


def lobe_picture(percents: Mapping[str, float]) -> Image.Image:
    """`percents` is by the regions' titles. Those left out are grey."""
    size = SIZE[0] * _SCALE, SIZE[1] * _SCALE
    picture = Image.new("RGBA", size, (*_LINE, 0))
    for side, corners in _OUTLINES.items():
        lung, inside = Image.new("RGB", size, _UNKNOWN), Image.new("1", size)
        draw, outline = ImageDraw.Draw(lung), _rounded(corners)
        for part in (part for part in parts_for(percents) if part.side == side):
            colour = shade(percents[part.title]) if part.title in percents else _UNKNOWN
            below = [*part.top, (part.top[-1][0], SIZE[1]), (part.top[0][0], SIZE[1])]
            draw.polygon(_scaled(below), colour)
            draw.line(_scaled(part.top), _LINE, _SCALE)
        ImageDraw.Draw(inside).polygon(outline, 1)
        picture.paste(lung, mask=inside)
        ImageDraw.Draw(picture).line([*outline, outline[0]], _LINE, _SCALE, "curve")
    _draw_key(ImageDraw.Draw(picture))
    return picture.reduce(2)


def _draw_key(draw: ImageDraw.ImageDraw) -> None:
    """The patient's sides, and the scale. Mid-grey reads on light and dark themes."""
    font, left, step = ImageFont.load_default(11 * _SCALE), 40, 2
    for letter, x in (("R", 14), ("L", 186)):
        draw.text((x * _SCALE, 12 * _SCALE), letter, _LINE, font, "mm", stroke_width=1)
    for percent in range(_PERCENTS[-1]):
        x = left + step * percent
        draw.rectangle(_scaled([(x, 168), (x + step, 175)]), shade(percent))
    for percent in _PERCENTS:
        text = f"{percent}%+" if percent == _PERCENTS[-1] else str(percent)
        at = (left + step * percent) * _SCALE, 183 * _SCALE
        draw.text(at, text, _LINE, font, "mm", stroke_width=1)


def _scaled(points: Collection[Point]) -> list[Point]:
    return [(x * _SCALE, y * _SCALE) for x, y in points]


def _rounded(corners: Collection[Point]) -> list[Point]:
    """Chaikin's corner cutting."""
    points = np.array(corners, float)
    for _ in range(3):
        ahead = np.roll(points, -1, axis=0)
        points = np.stack([3 * points + ahead, points + 3 * ahead], axis=1).reshape(-1, 2) / 4
    return _scaled(points.tolist())
