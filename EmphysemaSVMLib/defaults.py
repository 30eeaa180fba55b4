"""The detection settings that the library, the command line and the panel share."""

from EmphysemaSVMLib.errors import require_within

KERNEL = "rbf"
SENSITIVITY = 0.5
OVERLAP = 0.65


def check(sensitivity: float, overlap: float) -> None:
    require_within("The sensitivity", sensitivity, 0.01, 0.99)
    require_within("The tile overlap", overlap, 0, 0.9)
