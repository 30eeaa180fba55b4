"""One slice for each position, from a series that may hold several runs of the table."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.interleaving import zigzags
from EmphysemaSVMLib.io.dicom.headers import Frame

Placed = tuple[float, Frame]
"""A slice's depth in mm along the normal, and the slice."""

SAME_POSITION_MM = 0.01
MAX_SCOUTS = 2  # One scout is taken from the front, and one from the side.
# A longer pause separates two runs. Within one run, times may be rounded to whole seconds.
_PAUSE_S = 1.5
_OTHER_PASS_S = 1.0  # The slices of one rotation, whose order is free, are closer in time.
_MAX_OVERLAP_MM = 40  # This is a few thick slices, or the width of a usual detector.
_MAX_SPARE_SHARE = 1 / 3  # A second pass would make half of the slices spare.


def one_pass(slices: list[Placed], path: Path, same: Callable[[Frame, Frame], bool]) -> list[Frame]:
    """One slice per position, by depth. Where runs overlap, the first run's slices are kept."""
    slices = _distinct(sorted(slices, key=lambda placed: (placed[0], _as_taken(placed[1]))), same)
    kept: list[Placed] = []
    for run in _runs(slices):
        overlap = [depth for depth, _ in run if kept and depth <= kept[-1][0] + SAME_POSITION_MM]
        if overlap and kept[-1][0] - overlap[0] > _MAX_OVERLAP_MM:
            raise _several(path, "they cover the same part of the body")
        repeated = []  # Positions repeat at a join that the headers do not mark.
        for depth, frame in run[len(overlap) :]:
            if kept and depth - kept[-1][0] <= SAME_POSITION_MM:
                repeated.append(depth)
            else:
                kept.append((depth, frame))
        if repeated and repeated[-1] - repeated[0] > _MAX_OVERLAP_MM:
            raise _several(path, "different slices share a position")
    if len(slices) - len(kept) >= _MAX_SPARE_SHARE * len(slices):
        raise _several(path, "they cover the same part of the body")
    times = [frame.time_s for _, frame in kept if frame.time_s is not None]
    if zigzags(np.diff(times), _OTHER_PASS_S):
        raise _several(path, "their slices alternate")
    return [frame for _, frame in kept]


def passes(frames: list[Frame]) -> list[list[Frame]]:
    """The passes through one part of the body that the headers tell apart, or none."""
    if not all(frame.position and frame.orientation for frame in frames):
        return []
    normal, spell = np.cross(*np.reshape(frames[0].orientation, (2, 3))), _spells(frames)
    depth = {frame: float(normal @ frame.position) for frame in frames}
    signs: tuple[Callable[[Frame], Hashable], ...] = (
        lambda frame: frame.phase,
        lambda frame: frame.acquisition,
        lambda frame: (frame.ct_kernel, frame.thickness_mm),
        spell,
        _rounds(frames).get,
    )
    for sign in signs:
        groups = defaultdict(list)
        for frame in sorted(frames, key=_as_taken):
            groups[sign(frame)].append(frame)
        spans = np.array([np.quantile([depth[f] for f in own], [0, 1]) for own in groups.values()])
        shared_mm = spans[:, 1].min() - spans[:, 0].max()
        if (
            len(groups) > 1
            and min(map(len, groups.values())) > MAX_SCOUTS
            and shared_mm > np.ptp(spans, axis=1).min() / 2
        ):
            return list(groups.values())
    return []


def _as_taken(frame: Frame) -> tuple[float | str, ...]:
    """The last few break ties, so that a pass's name never depends on the order of the files."""
    when = frame.time_s or 0, frame.acquisition.zfill(12), frame.instance, frame.index
    return *when, frame.phase.zfill(12), frame.ct_kernel or "", frame.thickness_mm or 0


def _rounds(frames: list[Frame]) -> dict[Frame, int]:
    """In the order of their numbers, the slices begin another pass when a position comes again."""
    rounds, count, seen = {}, 0, set[object]()
    for frame in sorted(frames, key=lambda frame: (frame.instance, frame.index)):
        if frame.position in seen:
            count, seen = count + 1, set()
        seen.add(frame.position)
        rounds[frame] = count
    return rounds


class SeveralPasses(EmphysemaSVMError):
    """A series covers one part of the body more than once."""


def _several(path: Path, evidence: str) -> SeveralPasses:
    return SeveralPasses(
        f"{path} is 4D or holds several acquisitions in one series: {evidence}. "
        "Export one phase or acquisition."
    )


def _distinct(slices: list[Placed], same: Callable[[Frame, Frame], bool]) -> list[Placed]:
    """The slices without copies. For speed, each meets only the first and last at its position."""
    kept: list[Placed] = []
    here: list[Frame] = []
    for depth, frame in slices:
        if kept and depth - kept[-1][0] > SAME_POSITION_MM:
            here = []
        if not any(same(frame, other) for other in here[:1] + here[1:][-1:]):
            kept.append((depth, frame))
            here.append(frame)
    return kept


def _runs(slices: list[Placed]) -> list[list[Placed]]:
    """Slices with one acquisition number and no pause, in order of where each run starts."""
    spell = _spells([frame for _, frame in slices])
    runs: dict[tuple[str, int], list[Placed]] = defaultdict(list)
    for depth, frame in slices:
        runs[frame.acquisition, spell(frame)].append((depth, frame))
    return list(runs.values())


def _spells(frames: list[Frame]) -> Callable[[Frame], int]:
    """Gives the number of pauses that came before a slice."""
    times = np.unique([frame.time_s for frame in frames if frame.time_s is not None])
    restarts = times[1:][np.diff(times) > _PAUSE_S]
    return lambda frame: int(np.searchsorted(restarts, frame.time_s or 0, "right"))
