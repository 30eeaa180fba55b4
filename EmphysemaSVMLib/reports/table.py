"""The regional figures as rows, for the terminal, Slicer's table and reports."""

from collections.abc import Sequence

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.measures.bullae import Bulla
from EmphysemaSVMLib.measures.figures import Figures
from EmphysemaSVMLib.measures.findings import Findings
from EmphysemaSVMLib.measures.holes import SIZES_MM
from EmphysemaSVMLib.measures.lobes import Completeness

Cell = str | float | None
Table = tuple[list[str], list[list[Cell]]]

REGION, BORDER, UNCERTAIN = "Region", "Border", " (uncertain)"
COLUMNS = {
    "emphysema_percent": "Emphysema (%)",
    "holes_percent": "Holes (%)",
    "volume_ml": "Volume (mL)",
    "emphysema_ml": "Emphysema (mL)",
    "laa950_percent": "LAA-950 (%)",
    "laa920_percent": "LAA-920 (%)",
    "laa910_percent": "LAA-910 (%)",
    "perc15_hu": "Perc15 (HU)",
    "mean_hu": "Mean (HU)",
    "harmonised_laa950_percent": "Harmonised LAA-950 (%)",
    "harmonised_perc15_hu": "Harmonised Perc15 (HU)",
}
MAIN = ("emphysema_percent", "holes_percent", "laa950_percent", "volume_ml")
BULLAE_HEADER = ["Bulla in", "Width (mm)", "Volume (mL)", "Slice"]
_SHARES = {
    "Seen (%)": "visible_percent",
    "Absent (%)": "absent_percent",
    "Cannot tell (%)": "cannot_tell_percent",
    "Complete (%, not validated)": "completeness_percent",
}


def region_title(name: str) -> str:
    if name in ("both", "right", "left"):
        return "Both lungs" if name == "both" else f"{name.capitalize()} lung"
    return f"{name.replace('_', ' ').capitalize()} third"


def fissure_title(name: str) -> str:
    return f"{name.replace('_', ' ').capitalize()} fissure"


def _lobe(name: str, findings: Findings) -> str:
    return lobe_title(name) + UNCERTAIN * findings.is_uncertain(name)


def _titled(findings: Findings) -> list[tuple[str, Figures]]:
    """The lungs, then their lobes, then their thirds."""
    regions = [(region_title(name), figures) for name, figures in findings.regions.items()]
    lobes = [(_lobe(name, findings), figures) for name, figures in findings.lobes.items()]
    return [*regions[: 1 + len(SIDES)], *lobes, *regions[1 + len(SIDES) :]]


def regional_table(findings: Findings, figures: Sequence[str] = (*COLUMNS,)) -> Table:
    rows = [[title, *(getattr(of, name) for name in figures)] for title, of in _titled(findings)]
    return [REGION, *(COLUMNS[name] for name in figures)], rows


def main_table(findings: Findings) -> Table:
    """The lobes and then the lungs or, without lobes, the lungs and then their thirds."""
    header, rows = regional_table(findings, MAIN)
    lungs, lobes = 1 + len(SIDES), len(findings.lobes)
    thirds = [row for row in rows[lungs:] if not lobes and row[-1]]
    return header, [*rows[lungs : lungs + lobes], *rows[:lungs], *thirds]


def subtype_table(findings: Findings) -> Table | None:
    """The share of each region that each emphysema class takes, if there are several."""
    if len(names := findings.classes[1:]) < 2:
        return None
    rows: list[list[Cell]] = [
        [title, *(figures.classes[name].emphysema_percent for name in names)]
        for title, figures in _titled(findings)
    ]
    return [REGION, *(f"{name[:1].upper()}{name[1:]} share (%)" for name in names)], rows


def full_table(findings: Findings) -> Table:
    """Scripts look its rows up by title, so a column of its own tells of uncertain lobes."""
    header, rows = regional_table(findings)
    if subtypes := subtype_table(findings):
        (_, *more), shares = subtypes
        header, rows = header + more, [row + own[1:] for row, own in zip(rows, shares, strict=True)]
    if not findings.anatomy.uncertain_lobes:
        return header, rows
    return [*header, BORDER], [
        [str(title).removesuffix(UNCERTAIN), *cells, "uncertain" * str(title).endswith(UNCERTAIN)]
        for title, *cells in rows
    ]


def place_of(bulla: Bulla, findings: Findings) -> str | None:
    return _lobe(bulla.lobe, findings) if bulla.lobe else bulla.side and region_title(bulla.side)


def lobes_table(findings: Findings) -> Table:
    """What a team that plans lung reduction reads of each lobe."""
    shown = "volume_ml", "emphysema_percent", *(f"laa{hu}_percent" for hu in (910, 920, 950))
    differences = findings.differences
    rows: list[list[Cell]] = []
    for name, figures in findings.targets.items():
        apart = differences[name]
        rows.append([
            _lobe(name, findings),
            *(getattr(figures, key) for key in shown),
            lobe_title(apart.neighbour) if apart.neighbour else None,
            *(getattr(apart, key.replace("_percent", "_difference")) for key in shown[1:]),
            *_shares(findings.boundaries.get(name)),
        ])  # fmt: skip
    header = [REGION, *(COLUMNS[key] for key in shown), "Neighbour"]
    header += [COLUMNS[key].replace("(%)", "minus neighbour's (points)") for key in shown[1:]]
    return [*header, *(f"Boundary {own.lower()}" for own in _SHARES)], rows


def fissures_table(findings: Findings) -> Table:
    rows = [[fissure_title(name), *_shares(own)] for name, own in findings.fissures.items()]
    return [BORDER, *_SHARES], rows


def _shares(own: Completeness | None) -> list[Cell]:
    return [getattr(own, key) if own else None for key in _SHARES.values()]


def holes_table(findings: Findings) -> Table:
    """How many holes each region has, by diameter."""
    rows: list[list[Cell]] = [
        [title, *(str(n) for n in (figures.holes_count, *figures.hole_sizes.values()))]
        for title, figures in _titled(findings)
        if figures.hole_sizes
    ]
    return [REGION, "Holes", *(name.replace("_", " ").capitalize() for name in SIZES_MM)], rows


def bullae_table(findings: Findings) -> Table:
    rows: list[list[Cell]] = [
        [place_of(bulla, findings), bulla.diameter_mm, bulla.volume_ml, str(bulla.slice)]
        for bulla in findings.bullae
    ]
    return BULLAE_HEADER, rows


def without_zeros(table: Table | None) -> Table | None:
    """Without the rows and columns that would show only zeros. None if nothing is left."""
    header, rows = table or ([], [])
    shown = [[cell_text(cell) not in ("0", "0.0", "-") for cell in row] for row in rows]
    columns = [k for k in range(len(header)) if k == 0 or any(own[k] for own in shown)]
    kept = [row for row, own in zip(rows, shown, strict=True) if any(own[1:])]
    return ([header[k] for k in columns], [[r[k] for k in columns] for r in kept]) if kept else None


def cell_text(cell: Cell, number: str = "{:.1f}") -> str:
    if not isinstance(cell, float):
        return "-" if cell is None else str(cell)
    text = number.format(cell)
    return text.removeprefix("-") if float(text) == 0 else text


def as_text(header: Sequence[str], rows: Sequence[Sequence[Cell]], number: str = "{:.1f}") -> str:
    """Aligned columns: the first to the left, the others to the right."""
    lines = [list(header), *([cell_text(cell, number) for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )
