"""What a model's features are computed with. A model carries its own and runs with no other."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from EmphysemaSVMLib.core.errors import require_within
from EmphysemaSVMLib.scanner.harmonising import HARMONISINGS, Harmonising
from EmphysemaSVMLib.texture.texture import Texture


@dataclass(frozen=True)
class Method(Texture):
    harmonise: bool = True
    harmonising: int = max(HARMONISINGS)
    """The version of the harmonising, as a key of `HARMONISINGS`."""
    vote_mm: float = 7.0
    """How far a tile's vote reaches within its plane."""
    noise_lift: float = 0.0
    """Log odds to add in a noisy scan. Only a model that learnt from "lesions/1" needs any."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("harmonise", bool(self.harmonise))
        version = require_within("The harmonising", self.harmonising, 1, max(HARMONISINGS), True)
        self._set("harmonising", version)
        self._set("vote_mm", require_within("The reach of the vote", self.vote_mm, 0, 50))
        self._set("noise_lift", require_within("The lift for noise", self.noise_lift, 0, 10))

    @property
    def scanner(self) -> Harmonising:
        return HARMONISINGS[self.harmonising]

    @property
    def sees_noise(self) -> bool:
        return "lesions/1" in self.feature_sets

    @property
    def slivers_abstain(self) -> bool:
        """Whether lung too thin to judge has no vote. In earlier models it votes for normal."""
        return self.harmonising >= 3

    @property
    def judges_spots(self) -> bool:
        return self.sees_noise or "lesions" in self.feature_sets

    def choices(self) -> dict[str, Any]:
        """The part that users set when they train, as JSON."""
        chosen = self.as_json()
        del chosen["harmonising"], chosen["vote_mm"], chosen["noise_lift"]
        return chosen | {"feature_sets": [name.split("/")[0] for name in self.feature_sets]}

    def as_json(self) -> dict[str, Any]:
        window_hu = self.window_hu and list(self.window_hu)
        return asdict(self) | {"feature_sets": self.numbered_sets, "window_hu": window_hu}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `as_json`. Nothing may be missing: a default would change the answer."""
        if missing := {field.name for field in fields(cls)} - stored.keys():
            raise ValueError(f"its method has no {min(missing)}")
        return cls(**stored)
