"""Picking among a study's reconstructions by a rule: thinnest, softest or kernel=NAME."""

import re
from collections.abc import Callable

import numpy as np

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.dicom.stacks import Stack

_RULE = re.compile(r"thinnest|softest|kernel ?[=:].+", re.IGNORECASE)
_CHEST_MM, _AXIAL = 120, 0.7
# Each line lists one maker's CT kernels, softest first. Numbered ones sharpen with their number.
_BY_NAME = (
    "SOFT STANDARD DETAIL CHEST LUNG BONE BONEPLUS EDGE",
    "A B C D E L YA YB YC YD",
    "BSOFTA BSOFTB BSOFTC BSOFTD BSOFTE BSOFTF BSHARPA BSHARPB BSHARPC BVSHARPA BVSHARPB BVSHARPC",
)
_NUMBERED = re.compile(r"[A-Z]{1,2}(\d\d)(?!\d).*")


def is_rule(text: str) -> bool:
    return all(_RULE.fullmatch(part.strip()) for part in text.split(","))


def checked_rule(text: str | None) -> str | None:
    if text is not None and not is_rule(str(text)):
        raise EmphysemaSVMError(
            f'"{text}" is no rule for a series. Use thinnest, softest or kernel=NAME.'
        )
    return text


def by_rule(stacks: list[Stack], rule: str) -> list[Stack]:
    """The stacks that fit the rule best. Ties go to the thinnest, and then to the softest."""
    stacks = [own for own in stacks if _is_axial_chest(own)] or stacks
    for part in (*(each.strip().lower() for each in rule.split(",")), "thinnest", "softest"):
        if part.startswith("kernel"):
            wanted = _spelt(re.split("[=:]", part, maxsplit=1)[1])
            stacks = [own for own in stacks if wanted in _spellings(own)]
        elif (best := _least(stacks, _thickness_mm if part == "thinnest" else _sharpness)) is None:
            return stacks
        else:
            stacks = best
    return stacks


def _least(stacks: list[Stack], measure: Callable[[Stack], float | None]) -> list[Stack] | None:
    """The stacks with the lowest measure, or None if any of them cannot be measured."""
    values = [value for own in stacks if (value := measure(own)) is not None]
    if len({own.frames[0].ct_kernel for own in stacks}) == 1 and measure is _sharpness:
        return stacks
    if len(values) < len(stacks):
        return None
    return [own for own, value in zip(stacks, values, strict=True) if value == min(values)]


def _heights_mm(stack: Stack) -> list[float]:
    return [frame.position[2] for frame in stack.frames if frame.position] or [0]


def _is_axial_chest(stack: Stack) -> bool:
    """A reformat, or the few slices that time a contrast bolus, is never what a rule means."""
    across, down = np.reshape(stack.frames[0].orientation or [0] * 6, (2, 3))
    return bool(abs(np.cross(across, down)[2]) > _AXIAL and np.ptp(_heights_mm(stack)) > _CHEST_MM)


def _thickness_mm(stack: Stack) -> float:
    """Thin slices with gaps between them count as thick."""
    apart_mm = np.ptp(_heights_mm(stack)) / max(stack.slice_count - 1, 1)
    return round(max(stack.frames[0].thickness_mm or 0, float(apart_mm)), 1)


def _sharpness(stack: Stack) -> float | None:
    name = _spelt(stack.frames[0].ct_kernel)
    if numbered := _NUMBERED.fullmatch(name):
        return int(numbered[1])
    return next((own.split().index(name) for own in _BY_NAME if name in own.split()), None)


def _spellings(stack: Stack) -> set[str]:
    """The CT kernel's name with and without an iterative strength, as in "I30f 3"."""
    name = stack.frames[0].ct_kernel
    return {_spelt(name), _spelt(name.partition(" ")[0])}


def _spelt(name: str) -> str:
    return re.sub(r"[\W_]", "", name).upper()
