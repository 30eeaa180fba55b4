"""The regional figures as rows, for the terminal, Slicer's table and reports."""

from collections.abc import Sequence
from typing import Any

Cell = str | float | None
Table = tuple[list[str], list[list[Cell]]]

_COLUMNS = {
    "emphysema_percent": "Emphysema (%)",
    "volume_ml": "Volume (mL)",
    "emphysema_ml": "Emphysema (mL)",
    "laa950_percent": "LAA-950 (%)",
    "laa910_percent": "LAA-910 (%)",
    "perc15_hu": "Perc15 (HU)",
    "mean_hu": "Mean (HU)",
    "harmonised_laa950_percent": "Harmonised LAA-950 (%)",
    "harmonised_perc15_hu": "Harmonised Perc15 (HU)",
}


def region_title(name: str) -> str:
    if name in ("both", "right", "left"):
        return "Both lungs" if name == "both" else f"{name.capitalize()} lung"
    return f"{name.replace('_', ' ').capitalize()} third"


def _titled(results: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    regions = [(region_title(name), figures) for name, figures in results["regions"].items()]
    return [*regions, *results["lobes"].items()]


def regional_table(results: dict[str, Any]) -> Table:
    """A row for each region, then for each lobe."""
    rows = [[title, *(figures[key] for key in _COLUMNS)] for title, figures in _titled(results)]
    return ["Region", *_COLUMNS.values()], rows


def subtype_table(results: dict[str, Any]) -> Table:
    """The share of each region that each emphysema class takes, if there are several."""
    names = [*results["regions"]["both"]["classes"]]
    names = names if len(names) > 1 else []
    rows = [
        [title, *(figures["classes"][name]["emphysema_percent"] for name in names)]
        for title, figures in _titled(results)
    ]
    return ["Region", *(f"{name[:1].upper()}{name[1:]} share (%)" for name in names)], rows


def full_table(results: dict[str, Any]) -> Table:
    (header, rows), (more, shares) = regional_table(results), subtype_table(results)
    return header + more[1:], [row + share[1:] for row, share in zip(rows, shares, strict=True)]


def headline(results: dict[str, Any]) -> str:
    both, right, left = (
        "not found" if (share := results["regions"][name]["emphysema_percent"]) is None
        else f"{share:.1f}%"
        for name in ("both", "right", "left")
    )  # fmt: skip
    prefix = "Synthetic phantom: " if results["synthetic"] else ""
    return f"{prefix}{both} of the lungs show an emphysema pattern (right {right}, left {left})."


def cell_text(cell: Cell, number: str = "{:.1f}") -> str:
    return "-" if cell is None else number.format(cell) if isinstance(cell, float) else str(cell)


def as_text(header: Sequence[str], rows: Sequence[Sequence[Cell]], number: str = "{:.1f}") -> str:
    """Aligned columns: the first to the left, the others to the right."""
    lines = [list(header), *([cell_text(cell, number) for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )
