"""The one exception for problems that a user can mend."""

from numbers import Integral


class EmphysemaSVMError(Exception):
    """Its message is one line that says what is wrong and what to do."""


def require_within(name: str, value: float, low: float, high: float, whole: bool = False) -> None:
    """Refuse a setting outside low…high, which NaN always is."""
    if not low <= value <= high or (whole and not isinstance(value, Integral)):
        kind = "a whole number" if whole else "a number"
        raise EmphysemaSVMError(f"{name} must be {kind} from {low:g} to {high:g}, not {value}.")
