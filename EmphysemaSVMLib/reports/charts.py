"""Line charts as inline SVG, so that a report needs no plotting package."""

from collections.abc import Iterator

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.html import Markup, tag
from EmphysemaSVMLib.reports.profiles import SIDE_COLOURS, Plot

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 400, 32, 222


def chart(plot: Plot, detection: Detection) -> Markup:
    x, curves = plot.curves(detection)
    # At least 5%, so that a trace of emphysema is not drawn as a mountain.
    x_ticks, y_ticks = (
        _ticks(x.min(), max(x.max(), x.min() + 5)),
        _ticks(0, float(np.max([*curves.values()], initial=5))),
    )

    def across(values: Floats) -> Floats:
        return np.interp(values, x_ticks[[0, -1]], (_LEFT, _RIGHT)).round(1)

    def up(values: Floats) -> Floats:
        return np.interp(values, y_ticks[[0, -1]], (_BOTTOM, _TOP)).round(1)

    def parts() -> Iterator[Markup]:
        yield tag("text", plot.title, x=_LEFT, y=16, font_weight="bold")
        for tick, y in zip(y_ticks, up(y_ticks), strict=True):
            yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, stroke="#ddd")
            yield tag("text", f"{tick:g}", x=_LEFT - 6, y=y + 4, text_anchor="end")
        for tick, at in zip(x_ticks, across(x_ticks), strict=True):
            yield tag("text", f"{tick:g}", x=at, y=_BOTTOM + 16, text_anchor="middle")
        yield tag(
            "text", plot.x_title, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 34, text_anchor="middle"
        )
        turned = f"translate(14 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
        yield tag("text", plot.y_title, transform=turned, text_anchor="middle")
        for index, (side, values) in enumerate(curves.items()):
            colour = f"rgb{SIDE_COLOURS[side]}"
            points = " ".join(f"{a},{b}" for a, b in zip(across(x), up(values), strict=True))
            width = 2 if len(x) > 1 else 8  # a single slice is a dot
            yield tag("path", d=f"M{points}h0", stroke=colour, stroke_width=width, fill="none")
            yield tag("text", side.capitalize(), x=_RIGHT - 68 + 42 * index, y=16, fill=colour)

    return tag(
        "svg", *parts(), viewBox="0 0 420 264", role="img", aria_label=plot.title, font_size=12,
        stroke_linecap="round", stroke_linejoin="round",
    )  # fmt: skip


def _ticks(low: float, high: float) -> Floats:
    """Round values that enclose low…high."""
    step = next(
        s for power in range(6) for m in (1, 2, 5) if (s := m * 10**power) * 7 >= high - low
    )
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
