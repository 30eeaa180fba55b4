"""How well the computed grades agree with those of a site's own readers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.classes import words_of
from EmphysemaSVMLib.measures.grade import CENTRILOBULAR_GRADES as GRADES
from EmphysemaSVMLib.reports.html import Markup, table, tag

_RESAMPLES, _MIN_SUBJECTS = 2000, 5


def weighted_kappa(counts: Array) -> Floats:
    """Cohen's linearly weighted kappa of tables on the last two axes. NaN if no grade differs."""
    levels = np.arange(counts.shape[-1])
    apart = np.abs(levels - levels[:, None])
    by_chance = np.einsum("...i,ij,...j", counts.sum(-1), apart, counts.sum(-2))
    observed = (counts * apart).sum((-2, -1)) * counts.sum((-2, -1))
    return 1 - observed / np.where(by_chance, by_chance, np.nan)


def kappa_sentence(subjects: Array) -> str:
    """From a confusion table for each subject. Subjects are resampled, with all their visits."""
    if np.isnan(kappa := weighted_kappa(subjects.sum(axis=0))):
        return "There is no kappa, since the grades do not vary."
    sentence, count = f"Linearly weighted kappa {kappa:z.2f}", len(subjects)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    low, high = np.nanpercentile(weighted_kappa(np.tensordot(draws, subjects, 1)), (2.5, 97.5))
    if count < _MIN_SUBJECTS or low == high:
        return f"{sentence}. The subjects are too few or too alike for an interval."
    return f"{sentence} (95% interval {low:z.2f} to {high:z.2f}, by bootstrap of {count} subjects)."


def agreements(scans: Sequence[Member], rows: Sequence[Entry]) -> Iterator[Markup]:
    """For each reader, the kappa and the confusion table."""
    titles = [words_of(name).capitalize() for name in GRADES]
    for reader in dict.fromkeys(name for scan in scans for name, _ in scan.reader_grades):
        subjects: dict[str, Array] = defaultdict(lambda: np.zeros((len(GRADES),) * 2, int))
        ungraded = 0
        for scan, row in zip(scans, rows, strict=True):
            theirs, ours = dict(scan.reader_grades).get(reader), row.get("grade_centrilobular")
            if theirs is not None and ours:
                subjects[folded(scan.subject or scan.id)][theirs, GRADES.index(ours)] += 1
            ungraded += theirs is not None and not ours
        yield tag("h2", f"Centrilobular grade against {reader}")
        if subjects:
            each = np.array([*subjects.values()])
            counts = [[t, *map(str, own)] for t, own in zip(titles, each.sum(axis=0), strict=True)]
            yield tag("p", kappa_sentence(each))
            yield table(["Reader ↓ Computed →", *titles], counts, class_="confusion")
        if ungraded:
            yield tag("p", f"Scans left out, since they have no computed grade: {ungraded}.")
