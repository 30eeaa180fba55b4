"""Which scans are compared: the visits of one subject in their order, and two breaths."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.cohort.visit_times import BASELINE, DATE, ELAPSED, NUMBER, When, when
from EmphysemaSVMLib.core.errors import EmphysemaSVMError

_MAX_NAMED = 6


@dataclass(frozen=True)
class Pairing:
    first: Member
    second: Member

    @property
    def of_breaths(self) -> bool:
        return self.first.job.expiration != self.second.job.expiration

    @property
    def years(self) -> float | None:
        """The years between the two visits, if their names tell."""
        start, end = when(self.first.visit), when(self.second.visit)
        if not (start and end) or not (start.kind == end.kind == DATE or end.kind == ELAPSED):
            return None
        return round(end.value - start.value, 4) or None


def followed(scans: Iterable[Member]) -> dict[str, list[Pairing]]:
    """For each subject with several visits: each later scan with the first of its phase."""
    found: dict[str, list[Pairing]] = {}
    for subject, own in _subjects(scans).items():
        for out in (False, True):
            if visits := _in_order([s for s in own if s.visit and s.job.expiration == out]):
                found.setdefault(subject, []).extend(Pairing(visits[0], s) for s in visits[1:])
    return found


def breaths(scans: Iterable[Member]) -> Iterator[Pairing]:
    """The breath in and the breath out of each visit that has both."""
    for own in _subjects(scans).values():
        visits = defaultdict(list)
        for scan in own:
            visits[when(scan.visit) or folded(scan.visit)].append(scan)
        for visit in visits.values():
            ins, outs = (
                [scan for scan in visit if scan.job.expiration == out] for out in (False, True)
            )
            if ins and outs and len(visit) > 2:
                one, other, *_ = max(ins, outs, key=len)
                raise EmphysemaSVMError(
                    f"{one.origin} and {other.origin} are the same breath of one visit, so it is "
                    "not certain which to pair. Remove one, or give it a subject of its own."
                )
            yield from (Pairing(*both) for both in zip(ins, outs, strict=False))


def _subjects(scans: Iterable[Member]) -> dict[str, list[Member]]:
    subjects: dict[str, list[Member]] = {}
    for scan in (scan for scan in scans if scan.subject):
        own = subjects.setdefault(folded(scan.subject), [])
        if own and own[0].subject != scan.subject and (scan.visit or scan.phase):
            raise EmphysemaSVMError(
                f'{own[0].origin} and {scan.origin} have the same subject, "{scan.subject}", '
                "apart from case. Spell it one way."
            )
        own.append(scan)
    return {own[0].subject: own for own in subjects.values()}


def _in_order(scans: list[Member]) -> list[Member]:
    """The scans in order of visit, or none if all are of one. Raises if the order is unsure."""
    if len({when(scan.visit) or folded(scan.visit) for scan in scans}) < 2:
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
