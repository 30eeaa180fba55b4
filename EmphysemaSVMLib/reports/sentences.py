"""The findings in words, which the report, the panel and the terminal share."""

from EmphysemaSVMLib.core.classes import CENTRILOBULAR, PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.measures.correction import UserCorrection
from EmphysemaSVMLib.measures.findings import Findings
from EmphysemaSVMLib.measures.grade import NONE
from EmphysemaSVMLib.reports.table import cell_text, fissure_title, place_of

_MAX_NAMED = 8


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
    place = place_of(bullae[0], findings)
    where = f" in the {place if bullae[0].lobe == place else place.lower()}" if place else ""
    largest = f"{bullae[0].diameter_mm / 10:.1f} cm{where}."
    return (
        f"A bulla of {largest}"
        if len(bullae) == 1
        else f"{len(bullae)} bullae, the largest {largest}"
    )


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
