"""The detection settings that the library, the command line and the panel share."""

from EmphysemaSVMLib.core.errors import require_within

KERNEL = "rbf"
SENSITIVITY = 0.5
OVERLAP = 0.65


def checked_sensitivity(sensitivity: float) -> float:
    return require_within("The sensitivity", sensitivity, 0.01, 0.99)


def checked_overlap(overlap: float) -> float:
    return require_within("The tile overlap", overlap, 0, 0.9)
