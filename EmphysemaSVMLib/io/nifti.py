"""NIfTI-1, NIfTI-2 and Analyze files.

Not through ITK, which turns NaN into 0, refuses any shear, cannot read NIfTI-2, and chooses
between the qform and the sform by their codes, so that a CT and its mask can end up apart.
"""

import gzip
import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid, check_spacing

_NAME = re.compile(r"\.(nii|nia|hdr|img)(\.gz)?$", re.IGNORECASE)
_CHUNK = 2**20
# Each field's offset and type are listed by the header's size, which tells NIfTI-1 from NIfTI-2.
_LAYOUTS = {
    348: {
        "magic": (344, "3s"), "dim": (40, "8h"), "datatype": (70, "h"), "pixdim": (76, "8f"),
        "offset": (108, "f"), "scaling": (112, "2f"), "units": (123, "B"), "codes": (252, "2h"),
        "qform": (256, "6f"), "sform": (280, "12f"),
    },
    540: {
        "magic": (4, "3s"), "dim": (16, "8q"), "datatype": (12, "h"), "pixdim": (104, "8d"),
        "offset": (168, "q"), "scaling": (176, "2d"), "units": (500, "i"), "codes": (344, "2i"),
        "qform": (352, "6d"), "sform": (400, "12d"),
    },
}  # fmt: skip
_TYPES = {
    2: "u1", 4: "i2", 8: "i4", 16: "f4", 32: "c8", 64: "f8", 128: "u1", 256: "i1", 512: "u2",
    768: "u4", 1024: "i8", 1280: "u8", 1792: "c16", 2304: "u1",
}  # fmt: skip
_COLOURS = {128: 3, 2304: 4}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
_ROUNDING = 1e-5  # This is the relative rounding error of a single-precision header.
_SAME_SIZE = 0.01  # Voxel sizes within this share of each other agree.
_SAME_WAY = math.cos(math.radians(45))  # An axis that is turned further points to another side.
_MIN_DETERMINANT = 0.1  # The unit axes of a gantry that is tilted by 30° still give 0.87.

Fields = dict[str, tuple[Any, ...]]


def is_nifti(path: Path) -> bool:
    return bool(_NAME.search(path.name))


@dataclass(frozen=True)
class Nifti:
    """A header. A damaged file raises ValueError or EOFError."""

    path: Path
    fields: Fields
    dtype: np.dtype[Any]
    header_bytes: int

    @classmethod
    def at(cls, path: Path) -> "Nifti":
        with _open(_part(path, "hdr")) as stream:
            start = stream.read(max(_LAYOUTS))
        for length, layout in _LAYOUTS.items():
            for order in "<>":
                if start.startswith(struct.pack(f"{order}i", length)) and len(start) >= length:
                    fields = {
                        name: struct.unpack_from(order + kind, start, offset)
                        for name, (offset, kind) in layout.items()
                    }
                    # An Analyze file lacks NIfTI's magic, and has neither transforms nor units.
                    if not re.fullmatch(rb"n[i+][12]", fields["magic"][0]):
                        fields |= {"codes": (0, 0), "units": (0,)}
                    kind = _TYPES.get(fields["datatype"][0])
                    if kind and 2 <= fields["dim"][0] <= 7 and 0 <= fields["offset"][0] < 2**31:
                        return cls(path, fields, np.dtype(order + kind), length)
        raise ValueError("not a NIfTI header")

    @property
    def _lengths(self) -> list[int]:
        """The lengths of the axes in use. Writers leave 0 or 1 in those beyond space."""
        axes, *lengths = self.fields["dim"]
        return [n if axis < 3 else max(n, 1) for axis, n in enumerate(lengths[:axes])]

    @property
    def size(self) -> tuple[int, ...]:
        return tuple(self._lengths[: 3 if self._lengths[3:4] == [1] else 4])

    @property
    def components(self) -> int:
        return math.prod(self._lengths[4:]) * _COLOURS.get(self.fields["datatype"][0], 1)

    @property
    def states_spacing(self) -> bool:
        return all(0 < abs(mm) < math.inf for mm in self.fields["pixdim"][1:4][: len(self.size)])

    @property
    def states_orientation(self) -> bool:
        return self._sform() is not None or self._qform() is not None

    @property
    def _unit_mm(self) -> float:
        return _MM_PER_UNIT.get(self.fields["units"][0] & 7, 1.0)

    @property
    def _pixdim_mm(self) -> Array:
        stated = np.abs(self.fields["pixdim"][1:4]) * self._unit_mm
        return np.where(np.isfinite(stated) & (stated > 0), stated, 1.0)

    def _sform(self) -> Array | None:
        """Three axes and the origin as columns, in LPS and mm. None if it is unset or unusable."""
        form = np.reshape(self.fields["sform"], (3, 4))
        if self.fields["codes"][1] <= 0 or not np.isfinite(form).all():
            return None
        flat = _MIN_DETERMINANT * np.linalg.norm(form[:, :3], axis=0).prod()
        usable = abs(np.linalg.det(form[:, :3])) > flat
        return _RAS_TO_LPS @ form * self._unit_mm if usable else None

    def _qform(self) -> Array | None:
        if self.fields["codes"][0] <= 0 or not np.isfinite(self.fields["qform"]).all():
            return None
        vector, origin = np.reshape(self.fields["qform"], (2, 3))
        rest = 1 - vector @ vector
        # The standard's own code rounds in the same way.
        a = math.sqrt(rest) if rest > 1e-7 else 0.0
        a, b, c, d = np.array([a, *vector]) / math.hypot(a, *vector)
        cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
        axes = (np.eye(3) + 2 * a * cross + 2 * cross @ cross) * self._pixdim_mm
        axes[:, 2] *= -1 if self.fields["pixdim"][0] < 0 else 1
        return _RAS_TO_LPS @ np.column_stack([axes, origin * self._unit_mm])

    def grid(self) -> Grid:
        """The geometry from the sform with any shear, or else the qform, or else as if LPS."""
        n, pixdim = len(self.size), self._pixdim_mm
        plain = np.column_stack([np.diag(pixdim), np.zeros(3)])
        form = next(f for f in (self._sform(), self._qform(), plain) if f is not None)
        lengths = np.linalg.norm(form[:, :3], axis=0)
        spacing = np.where(np.isclose(lengths, pixdim, _ROUNDING, 0), pixdim, lengths)
        direction = (form[:, :3] / lengths)[:n, :n]
        # This is a 2D image that is not axial.
        if abs(np.linalg.det(direction)) <= _MIN_DETERMINANT:
            direction = np.eye(n)
        direction = direction / np.linalg.norm(direction, axis=0) + 0.0
        geometry = (form[:n, 3] + 0.0, spacing[:n], direction.ravel())
        grid = Grid(self.size, *(tuple(values.tolist()) for values in geometry))
        check_spacing(grid)
        self._check_agreement(form[:, :3])
        return grid

    def _check_agreement(self, axes: Array) -> None:
        """Moving or tilting the patient changes no figure. Scaling or mirroring would."""
        n, pixdim, qform = len(self.size), self._pixdim_mm, self._qform()
        lengths = np.linalg.norm(axes, axis=0)
        # Under a shear, some writers store these perpendicular heights as pixdim.
        heights = np.abs(np.linalg.qr(axes)[1].diagonal())
        if self.states_spacing and not any(
            np.allclose(sizes[:n], pixdim[:n], _SAME_SIZE, 0) for sizes in (lengths, heights)
        ):
            about = "the size of a voxel"
        elif qform is not None and (
            ((axes / lengths) * (qform[:, :3] / pixdim)).sum(axis=0)[:n].min() < _SAME_WAY
        ):
            about = "which way the patient lies"
        else:
            return
        raise EmphysemaSVMError(
            f"The two transforms of {self.path} (qform and sform) disagree about {about}. "
            "Correct the header, or convert the DICOM again."
        )

    def extensions(self) -> bytes:
        """What lies between the header and the voxels."""
        with _open(_part(self.path, "hdr")) as stream:
            return stream.read(_CHUNK)[self.header_bytes : int(self.fields["offset"][0]) or None]

    def image(self) -> sitk.Image:
        grid, file = self.grid(), _part(self.path, "img")
        offset = int(self.fields["offset"][0])
        if file == _part(self.path, "hdr"):  # In a single file, some writers leave the offset at 0.
            offset = max(offset, self.header_bytes + 4)
        values = np.empty(self.components * math.prod(self.size), self.dtype)
        with _open(file) as stream:
            stream.seek(offset)
            raw = values.view(np.uint8)
            for start in range(0, len(raw), _CHUNK):
                piece = raw[start : start + _CHUNK]
                if stream.readinto(piece.data) != len(piece):  # type: ignore[union-attr]
                    raise EOFError
            stream.read(_CHUNK)  # Reading to the end makes gzip compare its checksum.
        values = self._scaled(values.astype(self.dtype.newbyteorder("="), copy=False))
        if self.components == 1:
            values = values.reshape(self.size[::-1])
        elif self.fields["datatype"][0] in _COLOURS:
            values = values.reshape(*self.size[::-1], -1)
        else:
            values = np.moveaxis(values.reshape(-1, *self.size[::-1]), 0, -1)
        return grid.place(sitk.GetImageFromArray(values, isVector=self.components > 1))

    def _scaled(self, values: Array) -> Array:
        slope, intercept = (v if math.isfinite(v) else 0 for v in self.fields["scaling"])
        # The standard says that this means unscaled, but such writers do mean their intercept.
        if slope == 0:
            slope = 1
        if (slope, intercept) != (1, 0):
            values = values.astype(np.result_type(values, np.float32), copy=False)
            values *= slope
            values += intercept
        return values


def _open(path: Path) -> BinaryIO | gzip.GzipFile:
    """Open the file, telling gzip by its content since files get renamed."""
    with path.open("rb") as stream:
        packed = path.suffix.lower() != ".img" and stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


def _part(path: Path, suffix: str) -> Path:
    """The hdr or img file of a pair, of which either may be compressed. A nii file is both."""
    name = _NAME.search(path.name)
    if not name or name[1].lower() in ("nii", "nia", suffix):
        return path
    stem = f"{path.name[: name.start()]}.{suffix.upper() if name[1].isupper() else suffix}"
    plain, packed = path.with_name(stem), path.with_name(stem + (name[2] or ".gz"))
    return packed if packed.exists() and (name[2] or not plain.exists()) else plain
