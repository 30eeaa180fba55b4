"""Telling slices in Hounsfield units from the other pictures that a CT scanner makes."""

import re
from difflib import SequenceMatcher
from functools import lru_cache


def _words(pattern: str) -> re.Pattern[str]:
    """Vendors join words with spaces, underscores or digits."""
    return re.compile(f"(?<![A-Z])({pattern})(?![A-Z])")


_LOCALIZER = _words("LOCALIZER|SURVIEW|SCOUT|TOPOGRAM|SCANOGRAM")
_PROJECTION = _words("(THIN|THICK)?MIPS?|MNIP|(MIN|MAX)[ _-]?IP|(MIN|MAX)(IMUM)?[ _]INTENSITY")
_EXTREME = _words("MAXIMUM|MINIMUM")
_RENDERING = _words("(VOLUME|SURFACE)_RENDER|VRT")
_MAP = _words(
    "R?CB[FV]|PBV|MTT|TTP|TMAX|BLOOD[ _]?(FLOW|VOLUME)|"
    "MAT_(SPECIFIC|FRACTIONAL|MODIFIED)|EFF_ATOMIC_NUM|ELECTRON_DENSITY"
)
_PERFUSION = _words("PERF(USION)?")
_UNITS = ("HU", "HUS", "US", "UNSPECIFIED")
_MIN_LIKENESS = 0.75  # This allows two or three wrong letters in "HOUNSFIELD".


@lru_cache(maxsize=64)
def other_kind(image_type: str, description: str, unit: str) -> str:
    """What a picture is, if not a slice in Hounsfield units.

    The description is free text, which often names a whole protocol. So it counts only for a
    derived image, and is never quoted.
    """
    image_type = image_type.upper()
    derived = "DERIVED" in image_type
    told = f"{image_type} {description.upper()}" if derived else image_type
    if _LOCALIZER.search(image_type):
        return "it is a localizer"
    if "SCREEN SAVE" in image_type or _RENDERING.search(image_type):
        return "it is a screenshot or a report"
    if _PROJECTION.search(told) or _EXTREME.search(image_type):
        return "it is an intensity projection (MIP or MinIP), not Hounsfield units of one slice"
    if _MAP.search(told) or (derived and _PERFUSION.search(image_type)):
        return "it is a perfusion or material map, not Hounsfield units"
    if not _is_hounsfield(unit):
        return f"its values are in {unit}, not Hounsfield units"
    return ""


def _is_hounsfield(unit: str) -> bool:
    if len(unit) <= 1:  # A unit this short says nothing, unless it is a percent sign.
        return unit != "%"
    letters = re.sub("[^A-Z]|UNITS?", "", unit.upper())
    likeness = SequenceMatcher(None, letters, "HOUNSFIELD").ratio()
    return letters in _UNITS or (likeness >= _MIN_LIKENESS and "MOD" not in letters)
