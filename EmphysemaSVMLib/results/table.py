"""The regional figures as rows, for the terminal, Slicer's table and reports."""

from collections.abc import Sequence
from typing import Any

Cell = str | float | None

_COLUMNS = {
    "volume_ml": "Volume (mL)",
    "emphysema_ml": "Emphysema (mL)",
    "emphysema_percent": "Emphysema (%)",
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


def regional_table(results: dict[str, Any]) -> tuple[list[str], list[list[Cell]]]:
    """The header, and a row for each region."""
    rows: list[list[Cell]] = [
        [region_title(name), *(figures[key] for key in _COLUMNS)]
        for name, figures in results["regions"].items()
    ]
    return ["Region", *_COLUMNS.values()], rows


def subtype_table(results: dict[str, Any]) -> tuple[list[str], list[list[Cell]]]:
    """The share of each region that each emphysema class takes."""
    rows: list[list[Cell]] = [
        [region_title(name), *(c["emphysema_percent"] for c in figures["classes"].values())]
        for name, figures in results["regions"].items()
    ]
    names = results["regions"]["both"]["classes"]
    return ["Region", *(f"{name[:1].upper()}{name[1:]} (%)" for name in names)], rows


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
