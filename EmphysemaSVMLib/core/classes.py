"""The tissue classes that we know by name, with their colours and SNOMED CT codes."""

import re
import unicodedata
from dataclasses import dataclass

NORMAL = "normal"
EMPHYSEMA = "emphysema"
PARASEPTAL = "paraseptal"

MAX_CLASSES = 16

RESULT_TAG = "EmphysemaSVM.Result"
"""Marks a segment that a model drew."""

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class TissueClass:
    title: str
    colour: Colour
    code: str
    meaning: str


# Okabe and Ito's colours, which people with colour blindness can tell apart.
KNOWN = {
    NORMAL: TissueClass("Normal lung", (86, 180, 233), "39607008", "Lung"),
    EMPHYSEMA: TissueClass("Emphysema", (213, 94, 0), "87433001", "Pulmonary emphysema"),
    "centrilobular": TissueClass(
        "Centrilobular emphysema", (230, 159, 0), "68328006", "Centriacinar emphysema"
    ),
    "panlobular": TissueClass(
        "Panlobular emphysema", (204, 121, 167), "4981000", "Panacinar emphysema"
    ),
    PARASEPTAL: TissueClass(
        "Paraseptal emphysema", (0, 158, 115), "31898008", "Paraseptal emphysema"
    ),
}
_OTHER_COLOURS = [(240, 228, 66), (220, 50, 47), (148, 103, 189), (140, 86, 75), (0, 114, 178)]

# In order of precedence: "no emphysema" is normal, and "paraseptal emphysema" is paraseptal.
_WORDS = {
    NORMAL: r"(?<!not )(?<!non )(normal|healthy)|nt|control|emphysema free"
    r"|(no|non|not|without) ?emphysema\w*",
    "centrilobular": r"centri ?(lobular|acinar)|cle?",
    "panlobular": r"pan ?(lobular|acinar)|ple?",
    PARASEPTAL: r"para ?septal|pse?",
    EMPHYSEMA: r"emphysema\w*",
}


def describe(name: str, label: int) -> TissueClass:
    """A class that a user named is coded as emphysema, and coloured by its label."""
    colour = _OTHER_COLOURS[label % len(_OTHER_COLOURS)]
    return KNOWN.get(name) or TissueClass(
        name, colour, KNOWN[EMPHYSEMA].code, KNOWN[EMPHYSEMA].meaning
    )


def recognise(name: str) -> str | None:
    """The class that a segment's name, like "Healthy", "CL1" or "emphysema_2", stands for."""
    words, found = words_of(name), []
    for key, word in _WORDS.items():
        words, count = re.subn(rf"\b({word})\d*\b", "", words)
        found += [key] * bool(count)
    contradictory = NORMAL in found and len(found) > 1
    return found[0] if found and not contradictory else None


def canonical(name: str) -> str:
    """One spelling for a class. "NT" is "normal", but "mild emphysema" stays a class of its own."""
    if recognise(name) == NORMAL:  # as a class of its own, "healthy control" would be emphysema
        return NORMAL
    for key, word in _WORDS.items():
        if re.fullmatch(rf"({word})( lung| tissue| emphysema)?", words_of(name)):
            return key
    return unicodedata.normalize("NFKC", name).strip()


def words_of(name: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
