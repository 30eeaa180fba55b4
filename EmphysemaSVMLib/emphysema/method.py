"""Every constant between a scan and its labels. A model carries its own and runs with no other."""

from dataclasses import asdict, dataclass
from typing import Any

from EmphysemaSVMLib.core.constants import Constants, within
from EmphysemaSVMLib.scanner.harmonising import Harmonising
from EmphysemaSVMLib.texture.texture import Texture


@dataclass(frozen=True)
class Voting(Constants):
    """How tiles are laid, and how their answers become one map."""

    margin_mm: float = within(5, 0, 50)
    """Of chest wall around the lungs, for smoothing to draw on."""
    reach_mm: tuple[float, float, float] = within((2, 5, 5), 0, 50)
    """Across slices, rows and columns: a lesion shows in several tiles, noise in one."""
    subtype_reach_mm: tuple[float, float, float] = within((4, 6, 6), 0, 50)
    wholeness_power: float = within(6, 0, 20)
    """Whole tiles outweigh cut ones: deep disease that reaches the pleura is not paraseptal."""
    sure: float = within(0.002, 1e-6, 0.4)
    """No single tile may outvote its neighbours by more than these odds."""
    no_subtype_below: float = within(0.005, 0, 1)
    """Under the lowest threshold, and most of a healthy lung."""


@dataclass(frozen=True)
class Rim(Constants):
    """Where paraseptal emphysema can lie."""

    max_depth_mm: float = within(10, 0, 100)
    rim_mm: float = within(8, 0, 100)
    airy_hu: float = within(50, 1, 1000)
    """Above air, over which a pixel fades from hole to lung."""
    steepness: float = within(4, 0, 20)


@dataclass(frozen=True)
class Method(Texture):
    harmonise: bool = True
    harmonising: Harmonising = Harmonising()
    voting: Voting = Voting()
    rim: Rim = Rim()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("harmonise", bool(self.harmonise))

    def choices(self) -> dict[str, Any]:
        """The part that users set when they train, as JSON."""
        plain = {k: v for k, v in asdict(self).items() if not isinstance(v, dict)}
        return {key: list(v) if isinstance(v, tuple) else v for key, v in plain.items()}
