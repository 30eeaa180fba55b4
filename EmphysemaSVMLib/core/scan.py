"""A CT as an array in one fixed orientation, with the facts of its acquisition."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid, check_layout
from EmphysemaSVMLib.core.padding import darken_padding
from EmphysemaSVMLib.core.progress import in_threads

SCANNER_KEY = "EmphysemaSVM.Scanner"
"""Image metadata: the manufacturer and model. Each key is absent if the header did not say."""
CT_KERNEL_KEY = "EmphysemaSVM.CTKernel"
THICKNESS_KEY = "EmphysemaSVM.SliceThickness"
"""In mm, as text."""
SYNTHETIC_KEY = "EmphysemaSVM.Synthetic"

_PADDING_CEILING_HU = -1500
_LUNG_CEILING_HU = -400
_HU_LIMIT = 4095


@dataclass(frozen=True)
class Acquisition:
    """What the file said. None where it did not say."""

    scanner: str | None = None
    ct_kernel: str | None = None
    thickness_mm: float | None = None
    synthetic: bool = False
    oriented: bool = True

    @classmethod
    def of(cls, image: sitk.Image) -> "Acquisition":
        scanner, ct_kernel, thickness = (
            image.GetMetaData(key) if image.HasMetaDataKey(key) else None
            for key in (SCANNER_KEY, CT_KERNEL_KEY, THICKNESS_KEY)
        )
        thickness_mm = float(thickness) if thickness else None
        return cls(scanner, ct_kernel, thickness_mm, image.HasMetaDataKey(SYNTHETIC_KEY))


@dataclass(frozen=True, eq=False)
class Scan:
    """Whole Hounsfield units as oriented int16 (slice, row, column)."""

    hu: Array
    grid: Grid
    acquisition: Acquisition = Acquisition()

    @classmethod
    def of(cls, image: sitk.Image) -> "Scan":
        """Raises if `image` cannot be a CT in Hounsfield units."""
        if not isinstance(image, sitk.Image):
            raise EmphysemaSVMError(
                f"Expected a SimpleITK.Image, not {type(image).__name__}. Open a CT with read_ct()."
            )
        check_layout(image.GetSize(), image.GetNumberOfComponentsPerPixel())
        check_hounsfield(image)
        grid = Grid.of(image)
        stored = grid.to_array(image)
        hu = np.empty(stored.shape, np.int16)

        def convert(index: int) -> None:
            values = stored[index]
            if values.dtype.kind == "f":
                values = np.rint(np.nan_to_num(values, nan=-_HU_LIMIT))
            floor = 0 if values.dtype.kind == "u" else -_HU_LIMIT
            np.clip(values, floor, _HU_LIMIT, out=hu[index], casting="unsafe")
            darken_padding(hu[index])

        in_threads(convert, range(len(hu)))
        return cls(hu, grid, Acquisition.of(image))

    def as_json(self) -> dict[str, Any]:
        facts = {key: v for key, v in asdict(self.acquisition).items() if key != "synthetic"}
        return {"size": list(self.grid.size), "spacing_mm": list(self.grid.spacing), **facts}


def check_hounsfield(image: sitk.Image) -> None:
    """Refuse an image with no air or lung in it. Padding is not air: it survives a lost offset."""
    if image.GetSizeOfPixelComponent() == 1:
        raise EmphysemaSVMError(
            "The image is 8-bit, so it cannot hold Hounsfield units. Use the original CT."
        )
    planes = Grid.of(image).to_array(image)
    if planes.dtype.kind == "c" or not any(
        ((plane > _PADDING_CEILING_HU) & (plane <= _LUNG_CEILING_HU)).any() for plane in planes
    ):
        raise EmphysemaSVMError(
            "The image is not a CT in Hounsfield units: nothing in it is near -1000, like air. "
            "It may be an MR image, PET, or a CT saved without its rescale intercept."
        )
