"""Why a scan failed, in words that are fit to share: a path may hold a patient's name."""

import re

from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.store import Slot
from EmphysemaSVMLib.io.inputs import files_of, real

_ROLES = {
    "fissure_points": "the fissure points",
    "labels": "the labels file",
    "lung_mask": "the lung mask",
    "source": "the image",
}


def shareable(reason: str, slot: Slot) -> str:
    """Inputs are called by their role. A name stays only where it is the scan's ID anyway."""
    words = _roles(slot) | {str(slot.folder): "its folder"}
    found = sorted((text for text in words if text in reason), key=len, reverse=True)
    if found:
        places = rf"(?<!\w)({'|'.join(map(re.escape, found))})(?:.\.unfinished-\w+)*(?!\w)"
        plain = re.sub(places, lambda place: words[place[1]], reason)
        reason = re.sub(r"^(the|a|its)\b", lambda word: word[0].title(), plain)
    reason = reason.replace("with series=", 'in a manifest\'s "series" column, or by a rule')
    return " ".join(reason.encode(errors="replace").decode().split())


def _roles(slot: Slot) -> dict[str, str]:
    """What to call each input, keyed by each way that a message may spell it."""
    jobs = [slot.scan.job, *([slot.pairing.first.job] if slot.pairing else [])]
    words: dict[str, str] = {}
    roles = [(getattr(job, name), role) for job in jobs for name, role in _ROLES.items()]
    for path, role in roles:
        for file in files_of(path) if path else ():
            said = role if file == path else f"a file of {role}"
            if slot.scan.id in (file.name, stem(file)):
                said = file.name
            # A bare name with no suffix may be any word, such as "CT".
            for text in (str(file), str(real(file)), *[file.name] * bool(file.suffix)):
                words |= dict.fromkeys((text, repr(text), ascii(text)), said)
    return words
