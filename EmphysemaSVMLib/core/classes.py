"""The tissue classes that we know by name, with their colours and SNOMED CT codes."""

import re
import unicodedata
from dataclasses import dataclass

NORMAL = "normal"
EMPHYSEMA = "emphysema"
CENTRILOBULAR, PANLOBULAR, PARASEPTAL = "centrilobular", "panlobular", "paraseptal"

SKIP = "skip"
"""A user gives this in place of a class, to leave a segment out."""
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


# These are Okabe and Ito's colours, which people with colour blindness can tell apart.
KNOWN = {
    NORMAL: TissueClass("Normal lung", (86, 180, 233), "39607008", "Lung"),
    EMPHYSEMA: TissueClass("Emphysema", (213, 94, 0), "87433001", "Pulmonary emphysema"),
    CENTRILOBULAR: TissueClass(
        "Centrilobular emphysema", (230, 159, 0), "68328006", "Centriacinar emphysema"
    ),
    PANLOBULAR: TissueClass(
        "Panlobular emphysema", (204, 121, 167), "4981000", "Panacinar emphysema"
    ),
    PARASEPTAL: TissueClass(
        "Paraseptal emphysema", (0, 158, 115), "31898008", "Paraseptal emphysema"
    ),
}
_OTHER_COLOURS = [(240, 228, 66), (220, 50, 47), (148, 103, 189), (140, 86, 75), (0, 114, 178)]

# A name counts only if all of it is known: one strange word, such as "absent", may reverse it.
_EMPHYSEMA = r"emphysema(tous)?"
_SUBTYPES = {
    "centrilobular": r"centri ?(lobular|acinar)|cle?",
    "panlobular": r"pan ?(lobular|acinar)|ple?",
    PARASEPTAL: r"para ?septal|pse?",
}
_FORMS = {
    NORMAL: r"(normal|healthy)( controls?)?|nt|controls?|emphysema free"
    rf"|(no|non|not|without) ?{_EMPHYSEMA}",
    EMPHYSEMA: _EMPHYSEMA,
    **{
        key: rf"({_EMPHYSEMA} )?({word})( {_EMPHYSEMA})?( ({word}))?"
        for key, word in _SUBTYPES.items()
    },
}
_NEUTRAL = (
    r"lungs?|pulmonary|tissue|parenchyma|region|area|roi|segment|example|edited|copy"
    r"|right|left|[rl]|both|bilateral|upper|middle|lower|apex|apical|base|basal"
    r"|lobes?|lingula|[rl][uml]l"
)
_SEVERITY = r"trace|mild|moderate|severe|confluent|advanced|destructive|substantial|bullous"
_OF_NORMAL = rf"{_NEUTRAL}|\d+"
# Numbers start at 1, since grade 0 means no disease.
_OF_DISEASE = rf"{_NEUTRAL}|{_SEVERITY}|grade|0*[1-9]\d*"
# These signs change the meaning, as in "CLE?", "emphysema <5%" or "PSE (-)". A hyphen only joins.
_SIGNS = re.compile(r"[^\w\s.,:#()\[\]\-‐–]|^\W*[-‐–]|[-‐–]\W*$|[(\[]\s*[-‐–]")
_DENIAL = re.compile(
    r"\b(no|non|not|none|without|w o|absent|absence|free|negative|normal|healthy|control)\b"
)


def describe(name: str, label: int) -> TissueClass:
    """A class that a user named is coded as emphysema, and coloured by its label."""
    colour = _OTHER_COLOURS[label % len(_OTHER_COLOURS)]
    return KNOWN.get(name) or TissueClass(
        name, colour, KNOWN[EMPHYSEMA].code, KNOWN[EMPHYSEMA].meaning
    )


def recognise(name: str) -> str | None:
    """The class that a segment's name, like "Healthy", "CL1" or "emphysema_2", stands for."""
    if _SIGNS.search(unicodedata.normalize("NFKC", name)):
        return None
    words = re.sub(r"(?<=[a-z])(?=\d)", " ", words_of(name))
    for key, form in _FORMS.items():
        extra = _OF_NORMAL if key == NORMAL else _OF_DISEASE
        if re.fullmatch(rf"(({extra}) )*({form})( ({extra}))*", words):
            return key
    return None


def is_certain(name: str) -> bool:
    """Whether the name of a class leaves no doubt that it is normal lung, or that it is disease."""
    return bool(recognise(name) or re.fullmatch(_SEVERITY, name.strip().casefold()))


def may_deny_disease(name: str) -> bool:
    """Whether an unknown name reads as if it could be normal lung."""
    return not recognise(name) and bool(_DENIAL.search(words_of(name)))


def canonical(name: str) -> str:
    """One spelling for a class. "NT" is "normal", but "mild emphysema" stays a class of its own."""
    key = recognise(name)
    if key == NORMAL:  # As a class of its own, "healthy control" would count as emphysema.
        return key
    if key and re.fullmatch(rf"({_FORMS[key]})( lung| tissue)?", words_of(name)):
        return key
    return unicodedata.normalize("NFKC", name).strip()


def words_of(name: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
