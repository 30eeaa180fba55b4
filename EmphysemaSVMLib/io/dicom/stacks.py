"""The stacks of slices that a study offers, and the names that they are picked by."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.dicom.geometry import in_order
from EmphysemaSVMLib.io.dicom.headers import Frame, Header
from EmphysemaSVMLib.io.dicom.runs import MAX_SCOUTS, SeveralPasses, passes


@dataclass(frozen=True)
class Stack:
    name: str
    series_name: str
    """The series' name, which differs from `name` for one of several passes in it."""
    headers: list[Header]
    frames: list[Frame]

    @property
    def uids(self) -> set[str]:
        return {header.series_uid for header in self.headers}

    @property
    def slice_count(self) -> int:
        """A slice with no position may be anywhere, so each counts."""
        return len({frame.position or place for place, frame in enumerate(self.frames)})

    def __str__(self) -> str:
        first, count, is_pass = self.frames[0], self.slice_count, self.name != self.series_name
        one_acquisition = len({frame.acquisition for frame in self.frames}) == 1
        facts = [
            f"{count} slice{'s' * (count > 1)}",
            first.thickness_mm and f"{first.thickness_mm:g} mm",
            first.ct_kernel and f"CT kernel {first.ct_kernel}",
            is_pass and first.phase.isprintable() and first.phase and f"phase {first.phase[:8]}",
            is_pass and one_acquisition and first.acquisition.isdecimal()
            and f"acquisition {first.acquisition}",
        ]  # fmt: skip
        return f"{self.name} ({', '.join(fact for fact in facts if fact)})"


def stacks_of(
    headers: list[Header], path: Path, same: Callable[[Frame, Frame], bool]
) -> Iterator[Stack]:
    """Stacks named by series number. Series that share one become 3-1, 3-2…, and passes 3a, 3b…"""
    by_number = defaultdict(list)
    for own in sorted(_series(headers), key=lambda own: own[0].series_uid):
        by_number[plain(own[0].series_number) or "0"].append(own)
    for number in sorted(by_number, key=lambda number: number.zfill(12)):
        for place, own in enumerate(by_number[number], 1):
            name = number if len(by_number[number]) == 1 else f"{number}-{place}"
            frames = [frame for header in own for frame in header.frames]
            parts = passes(frames)
            if 0 < len(parts) <= len(ascii_lowercase) and _is_several(frames, path, same):
                for letter, part in zip(ascii_lowercase, parts, strict=False):
                    yield Stack(name + letter, name, own, part)
            else:
                yield Stack(name, name, own, frames)


def plain(number: str) -> str:
    return str(int(number)) if number.isdecimal() else number


def _series(headers: list[Header]) -> list[list[Header]]:
    """Some anonymisers give each slice a series of its own. Such slices are one if all else is."""
    sizes = Counter(header.series_uid for header in headers for _ in header.frames)
    alike = Counter(_likeness(header) for header in headers if sizes[header.series_uid] == 1)
    series: dict[Hashable, list[Header]] = defaultdict(list)
    for header in headers:
        scattered = sizes[header.series_uid] == 1 and alike[_likeness(header)] > MAX_SCOUTS
        series[_likeness(header) if scattered else header.series_uid].append(header)
    return list(series.values())


def _likeness(header: Header) -> Hashable:
    own = header.frames[0]
    facing = tuple(round(cosine, 1) for cosine in own.orientation)
    return own.study_uid, header.series_number, own.ct_kernel, own.thickness_mm, facing


def _is_several(frames: list[Frame], path: Path, same: Callable[[Frame, Frame], bool]) -> bool:
    """Whether there are several passes, not copies. Other faults are told once it is picked."""
    with suppress(EmphysemaSVMError):
        try:
            in_order(frames, path, same)
        except SeveralPasses:
            return True
    return False
