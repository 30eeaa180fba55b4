"""Reading and writing files so that a failure is explained and leaves nothing half-written."""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.inputs import files_of, real
from EmphysemaSVMLib.io.receipts import RECEIPT, is_ours, write_receipt


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    """Turn the system's refusal (no such file, no permission, a full disk) into our error."""
    try:
        yield
    except OSError as error:
        raise EmphysemaSVMError(f"Cannot {verb} {path}: {error.strerror or error}.") from error


@contextmanager
def staged(folder: Path, last: str = "") -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds.

    The file named `last` marks a complete set: its old copy goes first and its new one comes last.
    Such a set gets a receipt.
    """
    with explained("write to", folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _scratch(folder) as scratch:
            yield scratch
            if last:
                write_receipt(scratch, folder)
                (folder / last).unlink(missing_ok=True)
            for file in sorted(
                scratch.iterdir(), key=lambda file: (file.name == last, file.name != RECEIPT)
            ):
                file.replace(folder / file.name)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """A scratch folder. That of tempfile retries without end on Windows if it lacks permission."""
    (folder := parent / f".unfinished-{secrets.token_hex(4)}").mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_free(
    paths: Iterable[Path],
    overwrite: bool,
    inputs: Iterable[Path | None] = (),
    earlier: Path | None = None,
    ours: Callable[[Path], bool] = is_ours,
) -> None:
    """Refuse, before the work starts, what could not be written or must not be replaced.

    Even with `overwrite`, a file is replaced only if it is `ours`, or if it is empty.
    """
    paths = list(paths)
    names = [str(real(path)).casefold() for path in paths]
    if twice := next((p for p, n in zip(paths, names, strict=True) if names.count(n) > 1), None):
        raise EmphysemaSVMError(f"Two outputs would be written to {twice}. Choose another.")
    if present := [path for path in paths if os.path.lexists(real(path))]:
        check_apart(present, inputs, earlier=earlier)
    for path in paths:
        with explained("write to", path):
            if real(path).is_dir():
                raise EmphysemaSVMError(f"{path} is a folder. Name a file to write.")
            if real(path).exists() and real(path).stat().st_size and not ours(path):
                raise EmphysemaSVMError(
                    f"{path} exists, and is not as EmphysemaSVM wrote it, so it is not replaced. "
                    "Choose another name, or move it."
                )
            if real(path).exists() and not overwrite:
                raise EmphysemaSVMError(
                    f"{path} exists. Choose another name, or pass overwrite=True."
                )
            nearest = next(parent for parent in path.absolute().parents if parent.exists())
            with _scratch(nearest):
                pass


def remove_ours(paths: Iterable[Path]) -> None:
    """An earlier run's files must not pass for this one's."""
    for path in [path for path in paths if path.is_file() and is_ours(path)]:
        path.unlink()


def check_apart(
    files: Iterable[Path],
    inputs: Iterable[Path | None],
    folders: Iterable[Path] = (),
    earlier: Path | None = None,
) -> None:
    """Refuse output `files` that are inputs, and output `folders` that hold one, by any name.

    All that an input folder holds is input, except the subfolder of `earlier` results.
    """
    replaced = {_identity(real(file)) for file in files}
    filled = {_identity(real(folder)): folder for folder in folders}

    @cache
    def holder(folder: Path) -> Path | None:
        above = map(_identity, (real(folder), *real(folder).parents))
        return next((filled[each] for each in above if each in filled), None)

    for path in filter(None, inputs):
        for file in files_of(path, earlier and real(earlier)):
            linked = os.path.islink(file)  # noqa: PTH114 (Path's raises without permission)
            if filled and (folder := holder((real(file) if linked else file).parent)):
                raise EmphysemaSVMError(
                    f"The input {file} lies in {folder}, where the results go. "
                    "Choose another output folder."
                )
            if _identity(file) in replaced:
                raise EmphysemaSVMError(
                    f"The output would replace the input {file}. Choose another."
                )


def _identity(path: Path) -> tuple[int, int] | str:
    """A key for a file that is the same through links, and in any letter case."""
    with suppress(OSError, ValueError):
        status = path.stat()
        if status.st_ino:  # Some network drives give their files no number.
            return status.st_dev, status.st_ino
    return str(real(path)).casefold()


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON: NaN is refused, since other languages cannot read it."""
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
