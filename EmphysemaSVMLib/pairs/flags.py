"""What limits the figures of a pair."""

from collections.abc import Iterator

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.measures.flags import Flag
from EmphysemaSVMLib.pairs.registration import Registration

BREATH_CODES = ("breaths_swapped", "breaths_alike")
# These are shares of the first scan's lung volume.
_SAME_BREATH, _WEAK_BREATH, _OTHER_BREATH = 0.1, 0.2, 0.25


def of_the_fit(found: Registration | None, why_not: str) -> Iterator[Flag]:
    nothing = "There are no figures by voxel or by lobe."
    if found is None:
        yield Flag("poor_fit", f"The scans could not be registered, since {why_not}. {nothing}")
    elif found.by_chance:
        yield Flag(
            "different_patients",
            f"The vessels of the two scans do not match, as in two different patients. {nothing}",
        )
    else:
        parts = found.parts.items()
        if poor := [name for name, own in parts if not (own.fits or own.gone)]:
            yield Flag(
                "poor_fit",
                f"The second scan fits poorly, or is out of view, in the {_listed(poor)}. There "
                "are no figures for that part, and none by voxel for the lungs that hold it.",
            )
        if gone := [name for name, own in parts if own.gone]:
            yield Flag("lobe_gone", f"Collapsed or gone in the second scan: the {_listed(gone)}.")


def of_the_breaths(inflated: float, expiration: bool) -> Iterator[Flag]:
    """`inflated` is the second scan's lung volume over the first one's."""
    volume = (
        f"The second scan has {abs(inflated - 1):.0%} {'more' if inflated > 1 else 'less'} lung"
    )
    if expiration and inflated > 1 + _SAME_BREATH:
        yield Flag(
            "breaths_swapped", f"{volume}, so the breaths are swapped. Give the breath in first."
        )
    elif expiration and inflated > 1 - _SAME_BREATH:
        yield Flag(
            "breaths_alike",
            f"{volume}. The two breaths hardly differ, so trapped air cannot be told from air "
            "that was not breathed out.",
        )
    elif expiration and inflated > 1 - _WEAK_BREATH:
        yield Flag(
            "little_breathed_out",
            f"{volume}, which is little. The image cannot tell a weak effort from trapped air.",
        )
    elif not expiration and not 1 / (1 + _OTHER_BREATH) <= inflated <= 1 + _OTHER_BREATH:
        yield Flag("breaths_differ", f"{volume}. One may be a breath out, so no change is judged.")


def _listed(names: list[str]) -> str:
    return " and the ".join(f"{n} lung" if n in SIDES else lobe_title(n).lower() for n in names)
