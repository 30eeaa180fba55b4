"""The one exception for problems that a user can mend."""

import os
import reprlib
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any


class EmphysemaSVMError(Exception):
    """Its message is one line that says what is wrong and what to do."""


def require_within(name: str, value: Any, low: float, high: float, whole: bool = False) -> Any:
    """`value` as a plain int or float, if it lies in low…high, which NaN never does."""
    number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (number and low <= value <= high):
        kind, shown = "a whole number" if whole else "a number", reprlib.repr(value)
        raise EmphysemaSVMError(
            f"{name} must be {kind} from {low:g} to {high:g}, "
            f"not {value if isinstance(value, Real) else shown}."
        )
    # Going through text turns float32(0.3) into 0.3, not 0.30000001.
    return int(value) if whole else float(str(value))


def require_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(value, kind):
        raise EmphysemaSVMError(f"{name} must be {wanted}, not {type(value).__name__}.")


def as_path(name: str, value: Any) -> Path:
    require_type(name, value, str | os.PathLike, "a path")
    return Path(value)


def require_extra(extra: str, *modules: str) -> None:
    """Raise unless an optional extra's modules are installed, before work that needs them."""
    for module in modules:
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise EmphysemaSVMError(
                f"This needs {error.name}, which is not installed. "
                f'In the EmphysemaSVM folder, run: pip install ".[{extra}]"'
            ) from error
