"""The regional figures as rows, for the terminal, Slicer's table and reports."""

from collections.abc import Sequence

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.core.classes import CENTRILOBULAR, PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.measures.bullae import Bulla
from EmphysemaSVMLib.measures.correction import UserCorrection
from EmphysemaSVMLib.measures.figures import Figures
from EmphysemaSVMLib.measures.findings import Findings
from EmphysemaSVMLib.measures.grade import NONE
from EmphysemaSVMLib.measures.holes import SIZES_MM

Cell = str | float | None
Table = tuple[list[str], list[list[Cell]]]

_MAX_NAMED = 8

REGION, BORDER, UNCERTAIN = "Region", "Border", " (uncertain)"
COLUMNS = {
    "emphysema_percent": "Emphysema (%)",
    "holes_percent": "Holes (%)",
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


def fissure_title(name: str) -> str:
    return f"{name.replace('_', ' ').capitalize()} fissure"


def _lobe(name: str, findings: Findings) -> str:
    return lobe_title(name) + UNCERTAIN * (name in findings.anatomy.uncertain_lobes)


def _titled(findings: Findings) -> list[tuple[str, Figures]]:
    """The lungs, then their lobes, then their thirds."""
    regions = [(region_title(name), figures) for name, figures in findings.regions.items()]
    lobes = [(_lobe(name, findings), figures) for name, figures in findings.lobes.items()]
    return [*regions[: 1 + len(SIDES)], *lobes, *regions[1 + len(SIDES) :]]


def regional_table(findings: Findings, figures: Sequence[str] = (*COLUMNS,)) -> Table:
    rows = [[title, *(getattr(of, name) for name in figures)] for title, of in _titled(findings)]
    return [REGION, *(COLUMNS[name] for name in figures)], rows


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


def headline(findings: Findings) -> str:
    both, right, left = (
        "not given" if findings.regions[name].volume_ml is None
        else "not found" if (share := findings.regions[name].emphysema_percent) is None
        else f"{share:.1f}%"
        for name in ("both", "right", "left")
    )  # fmt: skip
    prefix = "Synthetic phantom: " if findings.synthetic else ""
    return f"{prefix}{both} of the lungs show an emphysema pattern (right {right}, left {left})."


def grade_sentence(findings: Findings) -> str:
    """The grade, and the bullae."""
    grade, bullae = findings.grade, _bullae_sentence(findings)
    if grade.why_no_grade:
        return f"No grade, since {grade.why_no_grade}. {bullae}".strip()
    seen = [
        own.replace("_", " ") + f" {kind}" * (kind in findings.classes)
        for kind in (PANLOBULAR, CENTRILOBULAR, PARASEPTAL)
        if (own := getattr(grade, kind)) not in (NONE, None)
    ]
    if not seen:
        partial = any(flag.code == "lungs_cut_off" for flag in findings.flags)
        return bullae or f"No emphysema{' in view' * partial}."
    where = {None: "", "diffuse": ", diffuse"}.get(
        grade.predominance, f", {grade.predominance}-predominant"
    )
    return f"{' and '.join(seen).capitalize()} emphysema{where}. {bullae}".strip()


def _bullae_sentence(findings: Findings) -> str:
    if not (bullae := findings.bullae):
        return ""
    place = _place(bullae[0], findings)
    where = f" in the {place if bullae[0].lobe == place else place.lower()}" if place else ""
    largest = f"{bullae[0].diameter_mm / 10:.1f} cm{where}."
    return (
        f"A bulla of {largest}"
        if len(bullae) == 1
        else f"{len(bullae)} bullae, the largest {largest}"
    )


def _place(bulla: Bulla, findings: Findings) -> str | None:
    return _lobe(bulla.lobe, findings) if bulla.lobe else bulla.side and region_title(bulla.side)


def differences_table(findings: Findings) -> Table:
    rows: list[list[Cell]] = [
        [
            _lobe(name, findings),
            _lobe(own.neighbour, findings),
            own.emphysema_difference,
            own.laa950_difference,
        ]
        for name, own in findings.differences.items()
        if own.neighbour
    ]
    return ["Lobe", "Less its neighbour", "Emphysema (points)", "LAA-950 (points)"], rows


def lobe_sentences(findings: Findings) -> list[str]:
    """How much of each fissure there is, or why there are no lobes."""
    if why := findings.anatomy.why_no_lobes:
        return [f"There are no lobes, since {why}."]
    reasons = dict.fromkeys(own.why_no_completeness for own in findings.fissures.values())
    why = " or ".join(filter(None, reasons))
    return [
        f"{fissure_title(name)}: "
        + "through your points; " * (name in findings.anatomy.mended)
        + "border estimated; " * own.estimated
        + (
            f"{own.visible_percent:.0f}% visible."
            if own.completeness_percent is None
            else f"{own.completeness_percent:.0f}% complete (not validated)."
        )
        for name, own in findings.fissures.items()
    ] + [f"No completeness, since {why}."] * bool(why)


def completeness_table(findings: Findings) -> Table:
    """Of each fissure, and of each lobe's own boundary."""
    titled = [(fissure_title(name), own) for name, own in findings.fissures.items()]
    titled += [(_lobe(name, findings), own) for name, own in findings.boundaries.items()]
    header = ["Border", "Seen (%)", "Absent (%)", "Cannot tell (%)", "Complete (%, not validated)"]
    return header, [
        [
            title,
            own.visible_percent,
            own.absent_percent,
            own.cannot_tell_percent,
            own.completeness_percent,
        ]
        for title, own in titled
    ]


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
        [_place(bulla, findings), bulla.diameter_mm, bulla.volume_ml, *bulla.centre_lps_mm]
        for bulla in findings.bullae
    ]
    return ["Place", "Width (mm)", "Volume (mL)", "Left (mm)", "Back (mm)", "Up (mm)"], rows


def remarks(findings: Findings) -> list[str]:
    """What a reader must know beside the figures."""
    left_out, lines = findings.anatomy.left_out, [flag.message for flag in findings.flags]
    if changed := findings.correction:
        lines.insert(0, _correction_sentence(changed))
    named, more = left_out[:_MAX_NAMED], len(left_out) - _MAX_NAMED
    listed = ", ".join(named) + (f" and {more} more" if more > 0 else "")
    return lines + [f"Left out of the lung mask, as not lung: {listed}."] * bool(named)


def _correction_sentence(changed: UserCorrection) -> str:
    parts = [
        f"{changed.added_ml:.1f} mL of emphysema added",
        f"{changed.removed_ml:.1f} mL removed",
    ]
    if changed.lung_removed_ml:
        parts.append(f"{changed.lung_removed_ml:.1f} mL of lung removed")
    if changed.outside_lungs_ml:
        parts.append(f"{changed.outside_lungs_ml:.1f} mL outside the lungs not counted")
    parts += [f'"{name}" not counted' for name in changed.ignored_segments[:_MAX_NAMED]]
    before = cell_text(changed.emphysema_percent_before)
    return f"Corrected by the user: {', '.join(parts)}. The model had found {before}%."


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
