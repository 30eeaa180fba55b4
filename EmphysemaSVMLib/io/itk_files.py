"""NRRD, MetaImage, TIFF and whatever else ITK reads, with what it leaves unsaid about them."""

import math
import os
import re
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import SimpleITK as sitk
from PIL import Image

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid, check_spacing
from EmphysemaSVMLib.core.progress import together
from EmphysemaSVMLib.core.scan import THICKNESS_KEY, thickness_of

_CHUNK = 2**20
_SCREEN_DPI = (72, 96)
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
# These patterns tell from a header that its voxels are compressed, and that another file has them.
_PACKING = {
    "Nrrd": (rb"(?mi)^encoding: *gz", rb"(?mi)^data ?file:(.*)"),
    "Meta": (rb"(?mi)^\s*CompressedData\s*=\s*[t1]", rb"(?i)ElementDataFile\s*=(?!\s*LOCAL\s)(.*)"),
}
_ORIENTATION = {
    "Nrrd": rb"(?mi)^space directions:",
    "Meta": rb"(?m)^\s*(TransformMatrix|Orientation|Rotation)\s*=",
}


@dataclass(frozen=True)
class ItkFile:
    """A header. A damaged file raises RuntimeError, EOFError or zlib.error."""

    path: Path
    reader: sitk.ImageFileReader
    kind: str
    text: bytes
    """The text of a NRRD or MetaImage header, up to the first byte of the voxels."""

    @classmethod
    def at(cls, path: Path) -> "ItkFile":
        reader = _reader(path)
        kind = sitk.ImageFileReader.GetImageIOFromFileName(str(path)).removesuffix("ImageIO")
        return cls(path, reader, kind, _text_header(path, kind) if kind in _PACKING else b"")

    @property
    def size(self) -> tuple[int, ...]:
        size = self.reader.GetSize()
        return size[:3] if size[3:] == (1,) else size

    @property
    def components(self) -> int:
        return self.reader.GetNumberOfComponents()

    @property
    def states_spacing(self) -> bool:
        """ITK reports 1 mm where a file states nothing, so only the header can tell."""
        if self.kind == "Nrrd":
            stated = [value for value in self._per_axis(b"spacings") if value != "nan"]
            return self.states_orientation or len(stated) >= len(self.size)
        if self.kind == "Meta":
            return bool(re.search(rb"(?m)^\s*Element(Spacing|Size)\s*=", self.text))
        if self.kind == "TIFF":
            with Image.open(self.path) as picture:
                # Pillow reports 1 if the file states no resolution.
                dpi = picture.info.get("dpi", (1,))[0]
            return len(self.size) == 2 and dpi > 1 and dpi not in _SCREEN_DPI
        return set(self.reader.GetSpacing()) != {1}

    @property
    def states_orientation(self) -> bool:
        if self.kind in _ORIENTATION:
            return bool(re.search(_ORIENTATION[self.kind], self.text))
        return not np.array_equal(self._direction(), np.eye(len(self.size)).ravel())

    def _direction(self) -> tuple[float, ...]:
        stored, n = self.reader.GetDimension(), len(self.size)
        return tuple(np.reshape(self.reader.GetDirection(), (stored, stored))[:n, :n].ravel())

    def _per_axis(self, field: bytes) -> list[str]:
        line = re.search(rb"(?m)^%b:(.*)" % field, self.text.lower())
        return line[1].decode(errors="replace").split() if line else []

    def _thickness_mm(self) -> float | None:
        """NRRD gives one for each axis: usually NaN, but for the axis that crosses the slices."""
        values = self._per_axis(b"thicknesses")
        stated = [value for value in values if value != "nan"]
        return next(map(thickness_of, stated if len(stated) == 1 else values[2:3]), None)

    def image(self) -> sitk.Image:
        n = len(self.size)
        # ITK flips an axis whose spacing is negative.
        spacing = tuple(map(abs, self.reader.GetSpacing()[:n]))
        check_spacing(Grid(self.size, self.reader.GetOrigin()[:n], spacing, self._direction()))
        reader = _reader(self.path)  # A new reader is needed, since Execute changes its fields.
        if reader.GetDimension() > n:
            reader.SetExtractSize((*self.size, 0))
        # The check and the read run side by side, since each inflates the whole file.
        image = together(partial(_check_whole, self), reader.Execute)[1]
        if not image.HasMetaDataKey(THICKNESS_KEY) and (thickness_mm := self._thickness_mm()):
            image.SetMetaData(THICKNESS_KEY, f"{thickness_mm:g}")
        return image


def _reader(path: Path) -> sitk.ImageFileReader:
    """A reader that has read the file's header."""
    # Surrogates stand for undecodable bytes, which SimpleITK cannot take.
    if re.search("[\\ud800-\\udfff]", str(path)):
        raise EmphysemaSVMError(f"Cannot read {str(path)!a}: its name is not Unicode. Rename it.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _text_header(path: Path, kind: str) -> bytes:
    with path.open("rb") as stream:
        start = stream.read(_CHUNK)
    end = re.search(rb"\n\r?\n" if kind == "Nrrd" else rb"ElementDataFile.*\n", start)
    return start[: end.end()] if end else start


def _check_whole(header: ItkFile) -> None:
    """Raise where ITK would fill in missing voxels, or skip a checksum, without a word."""
    if header.kind not in _PACKING:
        return
    packed, data_file = _PACKING[header.kind]
    if re.search(packed, header.text):
        named = re.search(data_file, header.text)
        file = header.path.parent / os.fsdecode(named[1].strip()) if named else header.path
        pixel = sitk.Image([1, 1], header.reader.GetPixelID(), header.components)
        if file.is_file():  # A list or a pattern of files is not checked.
            with file.open("rb") as stream:
                stream.seek(0 if named else len(header.text))
                needed = math.prod(header.size) * sitk.GetArrayViewFromImage(pixel).nbytes
                _check_inflates(stream, needed)


def _check_inflates(stream: BinaryIO, needed: int) -> None:
    inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
    while needed > 0 or not inflater.eof:
        packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        if inflater.eof:  # Parallel compressors write several streams in a row.
            inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
        if not (packed := packed or stream.read(_CHUNK)) or needed < -_CHUNK:
            raise EOFError
        needed -= len(inflater.decompress(packed, _CHUNK))
