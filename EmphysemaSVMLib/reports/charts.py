"""Charts as inline SVG, so that a report needs no plotting package."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.html import Markup, tag
from EmphysemaSVMLib.reports.profiles import SIDE_COLOURS, Plot

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 400, 32, 222
_ROW = 38


def chart(plot: Plot, detection: Detection) -> Markup:
    x, curves = plot.curves(detection)
    low = float(x.min())
    # The axes span at least 5, so that a trace of emphysema is not drawn as a mountain.
    x_ticks, y_ticks = (
        _ticks(low, max(float(x.max()), low + 5)),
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
            width = 2 if len(x) > 1 else 8  # A single slice is a dot.
            yield tag("path", d=f"M{points}h0", stroke=colour, stroke_width=width, fill="none")
            yield tag("text", side.capitalize(), x=_RIGHT - 68 + 42 * index, y=16, fill=colour)

    return tag(
        "svg", *parts(), viewBox="0 0 420 264", role="img", aria_label=plot.title, font_size=12,
        stroke_linecap="round", stroke_linejoin="round",
    )  # fmt: skip


def dot_chart(title: str, groups: Mapping[str, Sequence[float]]) -> Markup:
    """A row of dots for each group, with its median."""
    every = np.concatenate([*groups.values()])
    low = min(every.min(), 0) if every.max() >= 0 else every.min()
    ticks, bottom = _ticks(low, max(every.max(), low + 5)), _TOP + _ROW * len(groups)

    def across(values: Floats | Sequence[float]) -> Floats:
        return np.interp(values, ticks[[0, -1]], (20, _RIGHT)).round(1)

    parts = [tag("text", title, x=20, y=16, font_weight="bold")]
    for tick, x in zip(ticks, across(ticks), strict=True):
        parts.append(tag("line", x1=x, x2=x, y1=_TOP - 8, y2=bottom, stroke="#e4e4e4"))
        parts.append(tag("text", f"{tick:g}", x=x, y=bottom + 14, text_anchor="middle"))
    for row, (name, values) in enumerate(groups.items()):
        y, (median,) = _TOP + _ROW * row + 20, across([float(np.median(values))])
        # The dots are spread over the row's height, so that equal values can be told apart.
        heights = y + (12 * (np.arange(len(values)) * 0.618 % 1) - 6).round(1)
        dots = "".join(f"M{a},{b}h0" for a, b in zip(across(values), heights, strict=True))
        parts += [
            tag("text", f"{name} (n = {len(values)})", x=20, y=y - 14),
            tag("path", d=dots, stroke="#0072b2", stroke_width=7, stroke_opacity=0.7),
            tag("line", x1=median, x2=median, y1=y - 9, y2=y + 9, stroke="black", stroke_width=2),
        ]
    size = f"0 0 420 {bottom + 20}"
    return tag(
        "svg", *parts, viewBox=size, role="img", aria_label=title, font_size=12,
        stroke_linecap="round",
    )  # fmt: skip


def _ticks(low: float, high: float) -> Floats:
    """Round values that enclose low…high."""
    step = next(
        s for power in range(6) for m in (1, 2, 5) if (s := m * 10**power) * 7 >= high - low
    )
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
