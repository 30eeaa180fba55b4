"""A CT as an array in one fixed orientation, with the facts of its acquisition."""

import hashlib
import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid, check_layout, check_spacing
from EmphysemaSVMLib.core.interleaving import check_one_breath
from EmphysemaSVMLib.core.missing import MISSING, fill_missing
from EmphysemaSVMLib.core.outline import aerated
from EmphysemaSVMLib.core.padding import darken_padding
from EmphysemaSVMLib.core.progress import in_threads

SCANNER_KEY = "EmphysemaSVM.Scanner"
"""Image metadata: the manufacturer and model. Each key is absent if the header did not say."""
CT_KERNEL_KEY = "EmphysemaSVM.CTKernel"
THICKNESS_KEY = "EmphysemaSVM.SliceThickness"
"""The slice thickness in mm, as text."""
KVP_KEY = "EmphysemaSVM.KVP"
EXPOSURE_KEY = "EmphysemaSVM.Exposure"
"""The exposure in mAs."""
CONTRAST_KEY = "EmphysemaSVM.Contrast"
"""Whether the header names a contrast agent: "true" or "false", never its free text."""
SERIES_KEY = "EmphysemaSVM.Series"
"""The name under which the series was picked from its study."""
FRAME_KEY = "EmphysemaSVM.Frame"
"""A digest of the DICOM frame of reference, whose UID may hold a date."""
SYNTHETIC_KEY = "EmphysemaSVM.Synthetic"
UNORIENTED_KEY = "EmphysemaSVM.Unoriented"
"""Present if the file did not say which way the patient lies."""

_MIN_THICKNESS_MM, _MAX_THICKNESS_MM = 0.05, 30  # Scanners make slices of 0.2 to 20 mm.
_MAX_KVP, _MAX_EXPOSURE_MAS = 1000, 100_000  # These lie far beyond any X-ray tube.
_NO_AGENT = re.compile(
    r"\W*(|0+|no|none|nil|n/?a|native|(no|non|without)\W*contrast)\W*", re.IGNORECASE
)
_HU_LIMIT = 4095


@dataclass(frozen=True)
class Acquisition:
    """What the file said. None where it did not say."""

    scanner: str | None = None
    ct_kernel: str | None = None
    thickness_mm: float | None = None
    synthetic: bool = False
    oriented: bool = True
    kvp: float | None = None
    exposure_mas: float | None = None
    contrast: bool | None = None
    series: str | None = None
    frame: str | None = None

    @classmethod
    def of(cls, image: sitk.Image) -> "Acquisition":
        def stated(key: str) -> str:
            return image.GetMetaData(key) if image.HasMetaDataKey(key) else ""

        return cls(
            scanner=stated(SCANNER_KEY) or None,
            ct_kernel=stated(CT_KERNEL_KEY) or None,
            thickness_mm=thickness_of(stated(THICKNESS_KEY)),
            synthetic=image.HasMetaDataKey(SYNTHETIC_KEY),
            oriented=not image.HasMetaDataKey(UNORIENTED_KEY),
            kvp=kvp_of(stated(KVP_KEY)),
            exposure_mas=exposure_of(stated(EXPOSURE_KEY)),
            contrast={"true": True, "false": False}.get(stated(CONTRAST_KEY)),
            series=stated(SERIES_KEY) or None,
            frame=stated(FRAME_KEY) or None,
        )


def frame_of(uid: str) -> str:
    """The value of FRAME_KEY for a frame of reference."""
    return uid and hashlib.sha256(uid.encode()).hexdigest()[:16]


def thickness_of(text: str) -> float | None:
    """A header's slice thickness in mm. None if it is damaged or absurd."""
    return _number(text, _MIN_THICKNESS_MM, _MAX_THICKNESS_MM)


def kvp_of(text: str) -> float | None:
    return _number(text, 1, _MAX_KVP)


def exposure_of(text: str) -> float | None:
    return _number(text, 0, _MAX_EXPOSURE_MAS) or None  # Scanners write 0 for unknown.


def contrast_of(agent: str) -> str:
    """The value of CONTRAST_KEY for a header's agent. An empty one says nothing either way."""
    return agent.strip() and ("false" if _NO_AGENT.fullmatch(agent) else "true")


def _number(text: str, low: float, high: float) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if low <= number <= high else None


@dataclass(frozen=True, eq=False)
class Scan:
    """Whole Hounsfield units as oriented int16 (slice, row, column)."""

    hu: Array
    grid: Grid
    acquisition: Acquisition = Acquisition()
    expiration: bool = False
    """Whether the user has said that it is a breath out."""

    @classmethod
    def of(cls, image: sitk.Image, expiration: bool = False) -> "Scan":
        """Raises if `image` cannot be a CT in Hounsfield units."""
        if not isinstance(image, sitk.Image):
            raise EmphysemaSVMError(
                f"Expected a SimpleITK.Image, not {type(image).__name__}. Open a CT with read_ct()."
            )
        check_layout(image.GetSize(), image.GetNumberOfComponentsPerPixel())
        check_spacing(grid := Grid.of(image))
        check_hounsfield(image)
        stored = grid.to_array(image)
        hu = np.empty(stored.shape, np.int16)

        def convert(index: int) -> bool:
            """Returns whether any value is missing."""
            values, missing = stored[index], None
            if values.dtype.kind == "f":
                values = np.rint(values)
                if not (finite := np.isfinite(values)).all():
                    values[missing := ~finite] = 0
            floor = 0 if values.dtype.kind == "u" else -_HU_LIMIT
            np.clip(values, floor, _HU_LIMIT, out=hu[index], casting="unsafe")
            if missing is not None:
                hu[index][missing] = MISSING
            darken_padding(hu[index])
            return missing is not None

        if any(in_threads(convert, range(len(hu)))):
            fill_missing(hu, grid.spacing_mm, -_HU_LIMIT)
        check_one_breath(hu)
        return cls(hu, grid, Acquisition.of(image), expiration)

    def as_json(self) -> dict[str, Any]:
        facts = asdict(self.acquisition)
        del facts["synthetic"], facts["oriented"], facts["frame"]
        facts["pixel_mm"] = round(max(self.grid.spacing_mm[1:]), 4)
        facts["slice_interval_mm"] = round(self.grid.spacing_mm[0], 4)
        return {"size": list(self.grid.size), "spacing_mm": list(self.grid.spacing), **facts}


def check_hounsfield(image: sitk.Image) -> None:
    """Refuse an image with no air or lung in it. Padding is not air: it survives a lost offset."""
    if image.GetSizeOfPixelComponent() == 1:
        raise EmphysemaSVMError(
            "The image is 8-bit, so it cannot hold Hounsfield units. Use the original CT."
        )
    planes = Grid.of(image).to_array(image)
    if planes.dtype.kind == "c" or not any(aerated(plane).any() for plane in planes):
        raise EmphysemaSVMError(
            "The image is not a CT in Hounsfield units: nothing in it is near -1000, like air. "
            "It may be an MR image, PET, or a CT saved without its rescale intercept."
        )
