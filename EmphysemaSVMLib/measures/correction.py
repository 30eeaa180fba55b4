"""By how much a user's labels differ from the model's."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Array


@dataclass(frozen=True)
class UserCorrection:
    emphysema_percent_before: float | None
    added_ml: float
    removed_ml: float
    changed_ml: float
    """All that differs, changes of subtype included."""
    lung_removed_ml: float
    outside_lungs_ml: float
    """The volume that was painted outside the lungs, and so is not counted."""
    ignored_segments: list[str]

    @classmethod
    def between(
        cls,
        before: Array,
        after: Array,
        percent_before: float | None,
        outside: int,
        ignored: tuple[str, ...],
        voxel_ml: float,
    ) -> "UserCorrection":
        changed = np.nonzero(before != after)
        old, new = before[changed], after[changed]
        counts = (
            np.sum((old < 2) & (new > 1)),
            np.sum((old > 1) & (new < 2)),
            len(old),
            np.sum(new == 0),
            outside,
        )
        added, removed, differing, no_lung, off = (round(float(n * voxel_ml), 3) for n in counts)
        return cls(percent_before, added, removed, differing, no_lung, off, list(ignored))
