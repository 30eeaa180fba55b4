"""What a segment's name says that it is."""

import re
from enum import Enum, auto

from EmphysemaSVMLib.core.classes import words_of


class Role(Enum):
    OTHER = auto()
    """Another organ, or something in the lung that is not lung."""
    TISSUE = auto()
    """A state of lung, such as emphysema. It is lung too, though painting it cuts it out."""
    LOBE = auto()
    LUNG = auto()
    UNKNOWN = auto()


# The first role that matches wins: "lung vessels" are not lung, and "normal lung" is a tissue.
_WORDS = {
    Role.OTHER: r"vessel|arter|vein|airway|trachea|bronch|nodul|tumou?r|lesion|\bmass\b"
    r"|liver|hepat|brain|frontal|temporal|parietal|occipital|thyroid|heart|aort|sophag|stomach"
    r"|bowel|colon|effusion|pneumothorax|fissure|background|\b[gcip]tv"
    r"|^(body|external|skin|couch.*|spinal ?(cord|canal))$",
    Role.TISSUE: r"emphysem|normal|healthy|lobular|acinar|septal|bulla|\blaa|attenuation|trapping"
    r"|inflated|\b(nt|cle?|ple?|pse?)\d*\b",
    Role.LOBE: r"lobe\b|\b[rl][uml]l\b|lingula",
    Role.LUNG: r"lung|lobes\b",
}
# A contour such as "Lungs-GTV" or "lung with tumour" is lung.
_SUBTRACTED = re.compile(r"(?i)(?<=lung)s?[ _]*(-|\+|minus|with(out)?)[ _]*([gcip]tv|tumou?r).*")


def role_of(name: str) -> Role:
    words = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _SUBTRACTED.sub("", name)))
    return next((role for role, word in _WORDS.items() if re.search(word, words)), Role.UNKNOWN)
