"""Choosing the one CT series of a study."""

from collections import Counter, defaultdict
from pathlib import Path

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.io.dicom.headers import Frame, Header, read_header
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.io.files import explained

_MAX_LISTED = 12
_MAX_SCOUTS = 2  # from the front and from the side


def choose_series(
    path: Path, files: list[Path], wanted: str | None, progress: Progress
) -> list[Frame]:
    """The slices of the series that is `wanted`, or of the only usable one."""
    headers: list[Header] = []
    for done, file in enumerate(files):
        progress(done / len(files), "Reading")
        with explained("read", path), quiet():
            header = read_header(file)
        if header:
            headers.append(header)
    damaged = [header for header in headers if not header.frames and not header.unusable]
    usable = _named([header for header in headers if header.frames])
    if not usable:
        raise damage(path, damaged[0].file) if damaged else _nothing_usable(path, headers)
    if wanted is not None:
        _check_wanted(path, headers, usable, _plain(str(wanted).strip()))
    chosen = _pick(path, usable, wanted)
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
        elif not wanted:  # a series with no whole file may be the one that was meant
            raise damage(path, header.file)
    return [frame for header in chosen for frame in header.frames]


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


def _check_wanted(
    path: Path, headers: list[Header], usable: dict[str, list[Header]], wanted: str
) -> None:
    """Say why a series that is there cannot be used."""
    asked = [h for h in headers if wanted in (h.series_uid, _plain(h.series_number))]
    if wanted and wanted not in usable and asked and all(header.unusable for header in asked):
        raise EmphysemaSVMError(
            f"The series asked for in {path} is not a CT that can be measured: {asked[0].unusable}."
        )


def _named(headers: list[Header]) -> dict[str, list[Header]]:
    """By series number. Those that share one become 3-1, 3-2…, since a UID often holds a date."""
    by_number: dict[str, dict[str, list[Header]]] = defaultdict(lambda: defaultdict(list))
    numbers: dict[str, str] = {}
    for header in headers:
        number = numbers.setdefault(header.series_uid, _plain(header.series_number) or "0")
        by_number[number][header.series_uid].append(header)
    return {
        number if len(series) == 1 else f"{number}-{place}": series[key]
        for number, series in sorted(by_number.items(), key=lambda item: item[0].zfill(12))
        for place, key in enumerate(sorted(series), 1)
    }


def _plain(number: str) -> str:
    return str(int(number)) if number.isdecimal() else number


def _pick(path: Path, usable: dict[str, list[Header]], wanted: str | None) -> list[Header]:
    wanted = "" if wanted is None else _plain(str(wanted).strip())
    for name, headers in usable.items():
        if wanted in (name, headers[0].series_uid) if wanted else len(usable) == 1:
            return headers
    stacks = [headers for headers in usable.values() if _slice_count(headers) > _MAX_SCOUTS]
    if not wanted and len(stacks) == 1:
        return stacks[0]
    listed = [_describe(name, headers) for name, headers in usable.items()]
    if len(listed) > _MAX_LISTED:
        listed[_MAX_LISTED:] = [f"and {len(listed) - _MAX_LISTED} more"]
    problem = f"has no CT series {wanted}" if wanted else f"holds {len(usable)} CT series"
    raise EmphysemaSVMError(f"{path} {problem}. Pick one with series=: {'; '.join(listed)}.")


def _slice_count(headers: list[Header]) -> int:
    """A slice with no position may be anywhere, so each counts."""
    frames = [frame for header in headers for frame in header.frames]
    return len({frame.position or place for place, frame in enumerate(frames)})


def _describe(name: str, headers: list[Header]) -> str:
    first = headers[0].frames[0]
    count = _slice_count(headers)
    facts = [
        f"{count} slice{'s' * (count > 1)}",
        first.thickness_mm and f"{first.thickness_mm:g} mm",
        first.ct_kernel and f"CT kernel {first.ct_kernel}",
    ]
    return f"{name} ({', '.join(fact for fact in facts if fact)})"
