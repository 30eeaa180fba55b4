"""Reading and writing files so that a failure is explained and leaves nothing half-written."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.core.errors import EmphysemaSVMError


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
    """
    with explained("write to", folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _scratch(folder) as scratch:
            yield scratch
            if last:
                (folder / last).unlink(missing_ok=True)
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == last):
                file.replace(folder / file.name)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Not tempfile's, which on Windows retries without end where it has no permission."""
    (folder := parent / f".unfinished-{secrets.token_hex(4)}").mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_free(paths: Iterable[Path], overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before the work starts, what could not be written or must not be replaced."""
    sources = {os.path.realpath(path) for path in inputs if path}
    for path in paths:
        with explained("write to", path):
            if os.path.realpath(path) in sources:
                raise EmphysemaSVMError(
                    f"The output would replace the input {path}. Choose another."
                )
            if path.is_dir():
                raise EmphysemaSVMError(f"{path} is a folder. Name a file to write.")
            if path.exists() and not overwrite:
                raise EmphysemaSVMError(
                    f"{path} exists. Choose another name, or pass overwrite=True."
                )
            nearest = next(parent for parent in path.absolute().parents if parent.exists())
            with _scratch(nearest):
                pass


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON: NaN is refused, since other languages cannot read it."""
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
