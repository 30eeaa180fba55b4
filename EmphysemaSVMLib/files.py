"""Reading and writing files so that a failure is explained and leaves nothing half-written."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.errors import EmphysemaSVMError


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
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
            yield Path(scratch)
            if last:
                (folder / last).unlink(missing_ok=True)
            for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == last):
                file.replace(folder / file.name)


def check_free(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse, before the work starts, to replace anything unless the user asked for that."""
    for path in paths:
        with explained("write to", path):
            if path.is_dir():
                raise EmphysemaSVMError(f"{path} is a folder. Name a file to write.")
            if path.exists() and not overwrite:
                raise EmphysemaSVMError(f"{path} exists. Choose another name, or pass --overwrite.")


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON: NaN is refused, since other languages cannot read it."""
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
