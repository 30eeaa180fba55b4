"""The container of models and training sets: a zip of one JSON header and NumPy arrays."""

import io
import json
import math
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import check_free, explained, staged

Header = dict[str, Any]

_HEADER = "header.json"
_MAX_HEADER_BYTES = 32 * 2**20


class _Refused(Exception):
    """An archive that is whole, but not one that we may open."""


@dataclass(frozen=True)
class Archive:
    """One kind of file. Equal content gives equal bytes, and reading never runs code."""

    kind: str
    version: int
    max_mb: int

    def to_bytes(self, header: Header, arrays: Mapping[str, Array]) -> bytes:
        stamp = {"format": f"EmphysemaSVM {self.kind}", "format_version": self.version}
        members = {_HEADER: json.dumps(stamp | header, indent=1, allow_nan=False).encode()}
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
        if sum(map(len, members.values())) > self.max_mb * 2**20:
            raise EmphysemaSVMError(f"The {self.kind} is over the limit of {self.max_mb} MB.")
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
        return buffer.getvalue()

    def holds(self, path: Path) -> bool:
        """Whether the file is one of this kind, from any release."""
        with suppress(Exception), zipfile.ZipFile(path) as archive, archive.open(_HEADER) as header:
            return f'"format": "EmphysemaSVM {self.kind}"'.encode() in header.read(200)
        return False

    def save(self, content: bytes, path: Path) -> None:
        """Replace an earlier file of this kind in one step, so that a failure leaves that whole."""
        check_free([path], True, ours=self.holds)
        with staged(path.parent) as scratch:
            (scratch / path.name).write_bytes(content)

    def read[Content](
        self, source: Path | bytes, build: Callable[[Header, dict[str, Array]], Content]
    ) -> Content:
        """Unpack `source` and hand it to `build`, which may raise anything at what is amiss."""
        if isinstance(source, bytes):
            return self._build(io.BytesIO(source), f"The stored {self.kind}", build)
        with explained(f"read the {self.kind}", source), source.open("rb") as file:
            return self._build(file, str(source), build)

    def _build[Content](
        self, file: IO[bytes], name: str, build: Callable[[Header, dict[str, Array]], Content]
    ) -> Content:
        try:
            with zipfile.ZipFile(file) as archive:
                header = self._header(archive)
                members = [member for member in archive.namelist() if member.endswith(".npy")]
                return build(header, {m[:-4]: _array(archive.read(m)) for m in members})
        except _Refused as error:
            raise EmphysemaSVMError(f"{name} {error}") from None
        # The zipfile, zlib, json and NumPy modules each raise their own errors.
        except Exception as error:
            cause = " ".join(str(error).split())[:120].rstrip(".")
            raise EmphysemaSVMError(
                f"{name} is damaged or is not an EmphysemaSVM {self.kind} ({cause})."
            ) from error

    def _header(self, archive: zipfile.ZipFile) -> Header:
        if (
            sum(member.file_size for member in archive.infolist()) > self.max_mb * 2**20
            or archive.getinfo(_HEADER).file_size > _MAX_HEADER_BYTES
        ):
            raise _Refused(f"unpacks to more than the limit of {self.max_mb} MB for a {self.kind}.")
        header = json.loads(archive.read(_HEADER))
        if header["format"] != f"EmphysemaSVM {self.kind}":
            raise ValueError(f"its format is {header['format']!r}")
        if header["format_version"] > self.version:
            raise _Refused(
                f"is a {self.kind} from a newer version of EmphysemaSVM (format "
                f"{header['format_version']}; this one reads {self.version}). Update EmphysemaSVM."
            )
        return header


def _array(content: bytes) -> Array:
    # np.load would allocate whatever shape the header claims before it finds the data missing.
    np.lib.format.read_magic(file := io.BytesIO(content))
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "biuf":
        raise ValueError("an array does not hold numbers")
    array = np.frombuffer(content, dtype, math.prod(shape), file.tell()).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("an array holds values that are not finite")
    return array
