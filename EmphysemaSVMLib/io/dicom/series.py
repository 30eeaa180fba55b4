"""Choosing the one CT series of a study."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.io.dicom.headers import Frame, Header, read_header
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.io.dicom.rules import by_rule, is_rule
from EmphysemaSVMLib.io.dicom.runs import MAX_SCOUTS
from EmphysemaSVMLib.io.dicom.stacks import Stack, plain, stacks_of
from EmphysemaSVMLib.io.files import explained

_MAX_LISTED = 12


def choose_series(
    path: Path, files: list[Path], wanted: str | None, drawn_on: str,
    same: Callable[[Frame, Frame], bool], progress: Progress,
) -> Stack:  # fmt: skip
    """The stack that is `wanted`, or that contours were `drawn_on`, or the only usable one."""
    headers: list[Header] = []
    for done, file in enumerate(files):
        progress(done / len(files), "Reading")
        with explained("read", path), quiet():
            header = read_header(file)
        if header:
            headers.append(header)
    damaged = [header for header in headers if not header.frames and not header.unusable]
    usable = list(stacks_of([header for header in headers if header.frames], path, same))
    if not usable:
        raise damage(path, damaged[0].file) if damaged else _nothing_usable(path, headers)
    wanted = "" if wanted is None else plain(str(wanted).strip())
    _check_wanted(path, headers, usable, wanted)
    stack = _pick(path, usable, wanted, drawn_on)
    chosen = stack.headers
    sound = [header for header in headers if header.frames or header.unusable]
    other_series = {header.series_uid for header in sound} - {chosen[0].series_uid, ""}
    other_folders = {h.file.parent for h in sound} - {h.file.parent for h in chosen}
    image_types = {header.image_type for header in chosen}
    for header in damaged:
        # A slice that was cut short before its pixels would be of the same type as the others.
        if (
            header.no_pixels
            and "DERIVED" in header.image_type
            and header.image_type not in image_types
        ):
            continue
        if header.series_uid in other_series:
            continue
        if chosen[0].series_uid.startswith(header.series_uid):
            # A file cut short may have lost some or all of its UID; then its folder tells.
            if header.series_uid == chosen[0].series_uid or header.file.parent not in other_folders:
                raise damage(path, header.file)
        elif not wanted or is_rule(wanted) or len(stack.uids) > 1:
            # A series with no whole file may be the one that was meant, or a slice of it.
            raise damage(path, header.file)
    return stack


def damage(path: Path, file: Path) -> EmphysemaSVMError:
    """The file is known by its size, since its name may be the patient's."""
    return EmphysemaSVMError(
        f"Cannot read {path}: a DICOM file of {file.stat().st_size:,} bytes is truncated or "
        "damaged. Export the series again."
    )


def _nothing_usable(path: Path, headers: list[Header]) -> EmphysemaSVMError:
    if not headers:
        return EmphysemaSVMError(
            f"{path} holds no DICOM files. For another format, give the image file itself."
        )
    [(reason, _)] = Counter(header.unusable for header in headers).most_common(1)
    return EmphysemaSVMError(f"{path} is not a CT that can be measured: {reason}.")


def _check_wanted(path: Path, headers: list[Header], usable: list[Stack], wanted: str) -> None:
    """Say why a series that is there cannot be used."""
    asked = [h for h in headers if wanted and wanted in (h.series_uid, plain(h.series_number))]
    if asked and all(h.unusable for h in asked) and all(own.name != wanted for own in usable):
        raise EmphysemaSVMError(
            f"The series asked for in {path} is not a CT that can be measured: {asked[0].unusable}."
        )


def _pick(path: Path, usable: list[Stack], wanted: str, drawn_on: str) -> Stack:
    longer = [own for own in usable if own.slice_count > MAX_SCOUTS] or usable
    if is_rule(wanted):
        fitting = by_rule(longer, wanted)
    elif wanted:
        fitting = [own for own in usable if wanted in (own.name, own.series_name, *own.uids)]
    else:
        fitting = [own for own in usable if drawn_on and drawn_on in own.uids] or longer
    if len(fitting) == 1:
        return fitting[0]
    listed = [str(own) for own in usable]
    if len(listed) > _MAX_LISTED:
        listed[_MAX_LISTED:] = [f"and {len(listed) - _MAX_LISTED} more"]
    problem = f"holds {len(usable)} CT series"
    if not fitting:
        problem = f"has no CT series {wanted}"
    elif len({own.series_name for own in fitting}) == 1:
        problem = "is 4D or holds several acquisitions in one series"
    elif wanted:
        problem = f'has {len(fitting)} CT series that "{wanted}" cannot tell apart'
    raise EmphysemaSVMError(f"{path} {problem}. Pick one with series=: {'; '.join(listed)}.")
