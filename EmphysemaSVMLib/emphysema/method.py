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
    lift_at_noise_hu: tuple[float, float] = within((6.5, 10.8), 0.1, 1000)
    lift: float = within(0, 0, 10)
    """Log odds, added in full at the higher noise: an SVM sure of less would mark less disease."""
    blotchy_at_hu: tuple[float, float] = within((7, 20), 0, 1000)
    """The coarse noise over which that lift fades again, since blotches imitate holes."""


@dataclass(frozen=True)
class Rim(Constants):
    """Where paraseptal emphysema can lie."""

    max_depth_mm: float = within(10, 0, 100)
    rim_mm: float = within(8, 0, 100)
    airy_hu: float = within(50, 1, 1000)
    """Above air, over which a pixel fades from hole to lung."""
    steepness: float = within(4, 0, 20)


@dataclass(frozen=True)
class Drawing(Constants):
    """How holes are drawn and, in a model with an SVM for spots, what they add to the labels."""

    drawn_above: float = within(-1.5, -20, 20)
    """Log odds, for a spot in lung that is marked."""
    empty_hu: float = within(-955, -1024, -800)
    """Below this is a hole with no need of a rim."""
    void_hu: float = within(-968, -1024, -800)
    void_radius_mm: float = within(3.3, 0.5, 20)
    """A disc this large and this dark is a hole out to its wall."""
    wall_mm: float = within(2.2, 0, 20)
    """Harmonising blurs a hole's wall this far into it."""
    alone_penalty: float = within(1, -20, 20)
    """Off the log odds of a spot that is to be marked by itself, unless it may be a cyst."""
    lead_over_tile: float = within(2, -20, 20)
    """The most that a hole's log odds may exceed its tile's, so that corrections reach it."""
    touching_mm: float = within(3.5, 0, 20)
    cyst_loss: float = within(0.35, 0, 1)
    cyst_radius_mm: float = within(9, 0, 100)
    bulla_hu: float = within(-972, -1024, -800)
    """A larger hole is a cyst only if it is this empty; else it is many that have merged."""
    deeper_mm: float = within(10, 1, 50)
    deeper_holes: float = within(0.06, 0, 1)
    """With more holes in the deeper lung nearby, this one merely reaches the pleura."""
    generalised_share: float = within(0.4, 0, 1)
    """Of a lung's lower half that must be diseased for any of it to be panlobular."""
    even_share: float = within(0.9, 0, 1)
    """And as a share of what is diseased in the whole lung."""


@dataclass(frozen=True)
class Method(Texture):
    harmonise: bool = True
    harmonising: Harmonising = Harmonising()
    voting: Voting = Voting()
    rim: Rim = Rim()
    drawing: Drawing = Drawing()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("harmonise", bool(self.harmonise))

    def choices(self) -> dict[str, Any]:
        """The part that users set when they train, as JSON."""
        plain = {k: v for k, v in asdict(self).items() if not isinstance(v, dict)}
        return {key: list(v) if isinstance(v, tuple) else v for key, v in plain.items()}
