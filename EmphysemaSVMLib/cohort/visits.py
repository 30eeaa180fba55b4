"""Which scans are visits of one subject, and in what order."""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.core.errors import EmphysemaSVMError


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
    return {own[0].subject: _in_order(own) for own in subjects.values() if len(own) > 1}


def _in_order(scans: list[Member]) -> list[Member]:
    """By number or by ISO date if every visit is one, and otherwise as listed."""
    with suppress(ValueError):
        if all(math.isfinite(float(scan.visit)) for scan in scans):
            return sorted(scans, key=lambda scan: float(scan.visit))
    with suppress(ValueError, TypeError):  # times with and without a zone have no order
        return sorted(scans, key=lambda scan: datetime.fromisoformat(scan.visit))
    return scans
