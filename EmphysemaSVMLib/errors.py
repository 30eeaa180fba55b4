"""The one exception for problems that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class EmphysemaSVMError(Exception):
    """Its message is one line that says what is wrong and what to do."""


def require_within(name: str, value: float, low: float, high: float, whole: bool = False) -> None:
    """Refuse a setting outside low…high, which NaN always is."""
    if not low <= value <= high or (whole and not isinstance(value, Integral)):
        kind = "a whole number" if whole else "a number"
        raise EmphysemaSVMError(f"{name} must be {kind} from {low:g} to {high:g}, not {value}.")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports that only one of the optional extras provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EmphysemaSVMError(
            f"This needs {error.name}, which is not installed. "
            f'In the EmphysemaSVM folder, run: pip install ".[{extra}]"'
        ) from error
