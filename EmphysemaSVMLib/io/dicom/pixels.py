"""One slice's pixels, in Hounsfield units."""

import io
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import encaps, uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import pixel_array

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.memory import memory_explained
from EmphysemaSVMLib.io.dicom.headers import END_OF_ITEMS, Encoding, Frame
from EmphysemaSVMLib.io.dicom.series import damage
from EmphysemaSVMLib.io.files import explained

_CODECS = (
    uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless,
    uid.JPEGLSNearLossless, uid.JPEG2000Lossless, uid.JPEG2000, uid.RLELossless,
)  # fmt: skip
_PIXEL_DATA = b"\xe0\x7f\x10\x00OB\0\0\xff\xff\xff\xff"
_INT16 = np.iinfo(np.int16)
_PADDING_HU = -2048


def hounsfield(frame: Frame, path: Path, scratch: Path) -> Array:
    """The slice as int16 HU. `path` names the study in messages; `scratch` is a private folder."""
    stored = _stored(frame, path, scratch)
    hu = stored * np.float32(frame.slope) + np.float32(frame.intercept)
    if frame.padding is not None and frame.padding * frame.slope + frame.intercept > 0:
        # Bright padding would otherwise pass for a ring of bone.
        hu[stored == frame.padding] = _PADDING_HU
    return np.rint(hu, out=hu).clip(_INT16.min, _INT16.max, out=hu).astype(np.int16)


def _stored(frame: Frame, path: Path, scratch: Path) -> Array:
    encoding = frame.encoding
    if by_plugin := encoding.syntax.is_encapsulated and encoding.syntax not in _CODECS:
        _check_plugin(encoding.syntax, path)
    try:
        with explained("read", path):
            if encoding.syntax.is_deflated or by_plugin:
                return pixel_array(pydicom.dcmread(frame.file), index=frame.index)
            if not encoding.syntax.is_encapsulated:
                return _significant(_uncompressed(frame), encoding)
            with frame.file.open("rb") as stream:
                stream.seek(frame.offset)
                code = encaps.get_frame(stream, frame.index, number_of_frames=frame.count)
        with memory_explained():
            return _significant(_decompressed(code, encoding, scratch), encoding)
    except (RuntimeError, ValueError, TypeError, AttributeError):
        raise damage(path, frame.file) from None


def _check_plugin(syntax: uid.UID, path: Path) -> None:
    """pydicom decodes what ITK cannot, if a package for it is installed."""
    remedy = "Export it uncompressed."
    with suppress(NotImplementedError):
        if (decoder := get_decoder(syntax)).is_available:
            return
        packages = decoder.missing_dependencies[0].partition("requires ")[2]
        remedy = f"Install {packages} with pip, or export it uncompressed."
    raise EmphysemaSVMError(f"Cannot read {path}: it is compressed as {syntax.name}. {remedy}")


def _uncompressed(frame: Frame) -> Array:
    encoding = frame.encoding
    order = "<" if encoding.syntax.is_little_endian else ">"
    dtype = np.dtype(f"{order}{'ui'[encoding.signed != 0]}{encoding.bits_allocated // 8}")
    size = encoding.rows * encoding.columns
    start = frame.offset + frame.index * size * dtype.itemsize
    return np.fromfile(frame.file, dtype, size, offset=start)


def _decompressed(code: bytes, encoding: Encoding, scratch: Path) -> Array:
    """GDCM gets the slice alone under a bare header.

    From the file itself it would decode every frame at once, and rescale all like the first.
    """
    file = scratch / f"{threading.get_ident()}.dcm"
    with explained("write to", scratch.parent):
        items = encaps.encapsulate([code], has_bot=False)
        file.write_bytes(_bare_header(encoding) + _PIXEL_DATA + items + END_OF_ITEMS + bytes(4))
    return sitk.GetArrayFromImage(sitk.ReadImage(file, imageIO="GDCMImageIO"))


@lru_cache(maxsize=8)
def _bare_header(encoding: Encoding) -> bytes:
    tags = pydicom.Dataset()
    tags.file_meta = pydicom.FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = encoding.syntax
    tags.SOPClassUID, tags.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "2.25.1"
    tags.SamplesPerPixel, tags.PhotometricInterpretation = 1, "MONOCHROME2"
    tags.Rows, tags.Columns = encoding.rows, encoding.columns
    tags.BitsAllocated, tags.BitsStored = encoding.bits_allocated, encoding.bits_stored
    tags.HighBit, tags.PixelRepresentation = encoding.bits_stored - 1, encoding.signed
    tags.save_as(stream := io.BytesIO(), enforce_file_format=True)
    return stream.getvalue()


def _significant(stored: Array, encoding: Encoding) -> Array:
    """The spare high bits may hold an overlay, or lack the sign."""
    spare = encoding.bits_allocated - encoding.bits_stored
    return (stored << spare >> spare if spare else stored).reshape(encoding.rows, encoding.columns)
