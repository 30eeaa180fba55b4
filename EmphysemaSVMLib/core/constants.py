"""Groups of named constants that travel in a model's file."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Self, get_type_hints

from EmphysemaSVMLib.core.errors import require_within


def within(default: Any, low: float, high: float) -> Any:
    """A number, or a tuple of them. The limits keep a damaged file from asking for the absurd."""
    return field(default=default, metadata={"limits": (low, high)})


@dataclass(frozen=True)
class Constants:
    def __post_init__(self) -> None:
        for each in fields(self):
            if limits := each.metadata.get("limits"):
                value, several = getattr(self, each.name), isinstance(each.default, tuple)
                numbers = tuple(
                    require_within(each.name, number, *limits)
                    for number in (value if several else [value])
                )
                if several and len(numbers) != len(each.default):  # type: ignore[arg-type]
                    raise ValueError(f"{each.name} has the wrong length")
                self._set(each.name, numbers if several else numbers[0])

    def _set(self, name: str, value: object) -> None:
        """JSON gives lists and NumPy its own scalars, which would make equal constants differ."""
        object.__setattr__(self, name, value)

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `asdict`. Nothing may be missing: a default would change the answer."""
        kinds: dict[str, Any] = get_type_hints(cls)
        if stored.keys() != kinds.keys():
            raise ValueError(f"its method has not the constants of {cls.__name__}")
        groups = {name for name, kind in kinds.items() if is_dataclass(kind)}
        return cls(**{k: kinds[k].restore(v) if k in groups else v for k, v in stored.items()})
