"""Which scans are visits of one subject, and in what order."""

from collections.abc import Iterable

from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.cohort.visit_times import BASELINE, DATE, ELAPSED, NUMBER, When, when
from EmphysemaSVMLib.core.errors import EmphysemaSVMError

_MAX_NAMED = 6


def followed(scans: Iterable[Member]) -> dict[str, list[Member]]:
    """The subjects with several visits, each with its scans from the first."""
    subjects: dict[str, list[Member]] = {}
    for scan in scans:
        if scan.subject and scan.visit:
            own = subjects.setdefault(folded(scan.subject), [])
            if own and own[0].subject != scan.subject:
                raise EmphysemaSVMError(
                    f'{own[0].origin} and {scan.origin} have the same subject, "{scan.subject}", '
                    "apart from case. Spell it one way."
                )
            own.append(scan)
    ordered = {own[0].subject: _in_order(own) for own in subjects.values()}
    return {subject: own for subject, own in ordered.items() if own}


def _in_order(scans: list[Member]) -> list[Member]:
    """Empty if they are all of one visit. Raises unless the order is certain."""
    if len({when(scan.visit) or folded(scan.visit) for scan in scans}) == 1:
        return []
    places = dict(zip(scans, _places(scans), strict=True))
    ordered = sorted(scans, key=lambda scan: places[scan])
    if places[ordered[0]] == places[ordered[-1]]:
        return []
    if places[ordered[0]] == places[ordered[1]]:
        raise EmphysemaSVMError(
            f"{ordered[0].origin} and {ordered[1].origin} are both the first visit of one subject. "
            "Empty the visit of the one that later visits should not be compared with."
        )
    return ordered


def _places(scans: list[Member]) -> list[float]:
    times = [time for scan in scans if (time := when(scan.visit))]
    kinds = {time.kind for time in times} - {BASELINE}
    if kinds == {NUMBER, ELAPSED} and not any(t.value for t in times if t.kind == NUMBER):
        kinds = {ELAPSED}  # Zero needs no unit.
    before_baseline = When(BASELINE) in times and any(t.value < 0 for t in times if t.kind != DATE)
    if len(times) < len(scans) or len(kinds) > 1 or before_baseline:
        listed = "; ".join(f'"{scan.visit}" ({scan.origin})' for scan in scans[:_MAX_NAMED])
        raise EmphysemaSVMError(
            f"The order of these visits is not certain: {listed}. Write them as numbers, as dates "
            'like 2021-01-20, or as times like "baseline" and "6 months".'
        )
    return [round(time.value, 9) for time in times]
