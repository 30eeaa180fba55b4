"""A CT as an array in one fixed orientation, and the way back to the image's own grid."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.progress import in_threads

Spacing = tuple[float, float, float]
Box = tuple[slice, ...]

SCANNER_KEY = "EmphysemaSVM.Scanner"
"""Image metadata: the manufacturer and model. Each key is absent if the header did not say."""
CT_KERNEL_KEY = "EmphysemaSVM.CTKernel"
THICKNESS_KEY = "EmphysemaSVM.SliceThickness"
"""In mm, as text."""

MAX_VOXELS = 2**31
_PADDING_CEILING_HU = -1500
_LUNG_CEILING_HU = -400
_HU_LIMIT = 4095


@dataclass(frozen=True)
class Grid:
    """An image's geometry. Arrays run inferior→superior, anterior→posterior, right→left."""

    size: tuple[int, ...]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> "Grid":
        return cls(image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection())

    @property
    def _matrix(self) -> Array:
        """Directions as columns. A 2D image is one axial slice."""
        matrix, n = np.eye(3), len(self.size)
        matrix[:n, :n] = np.reshape(self.direction, (n, n))
        return matrix

    @property
    def _axes(self) -> tuple[int, ...]:
        """The image axis that runs nearest to each of x, y and z."""
        alignment = np.abs(self._matrix)
        return max(itertools.permutations(range(3)), key=lambda to: alignment[(0, 1, 2), to].sum())

    @property
    def _order(self) -> list[int]:
        return [2 - axis for axis in reversed(self._axes)]

    @property
    def _flips(self) -> tuple[int, ...]:
        return tuple(2 - to for to, axis in enumerate(self._axes) if self._matrix[to, axis] < 0)

    @property
    def spacing_mm(self) -> Spacing:
        """Between slices, rows and columns of the oriented array."""
        x, y, z = ((*self.spacing, 1.0)[axis] for axis in self._axes)
        return z, y, x

    @property
    def voxel_ml(self) -> float:
        """The determinant keeps this right for the sheared grid of a tilted gantry."""
        return math.prod(self.spacing) * abs(float(np.linalg.det(self._matrix))) / 1000

    def to_array(self, image: sitk.Image) -> Array:
        """An oriented view of `image`, valid only while `image` lives."""
        return self.orient(sitk.GetArrayViewFromImage(image))

    def orient(self, stored: Array) -> Array:
        """An oriented view of an array in the image's own order."""
        return np.flip(stored.reshape((*self.size, 1)[2::-1]).transpose(self._order), self._flips)

    def voxel_of(self, index: Sequence[float]) -> Array:
        """From the image's (i, j, k) to the oriented array's (slice, row, column)."""
        return self._flipped(np.array(index[::-1], float)[self._order])

    def index_of(self, voxel: Sequence[float]) -> list[float]:
        return self._flipped(np.array(voxel, float))[np.argsort(self._order)][::-1].tolist()

    def _flipped(self, voxel: Array) -> Array:
        last = np.array((*self.size, 1)[2::-1])[self._order] - 1
        return np.where(np.isin(range(3), self._flips), last - voxel, voxel)

    def to_image(self, array: Array) -> sitk.Image:
        stored = np.flip(array, self._flips).transpose(np.argsort(self._order))
        return self.place(sitk.GetImageFromArray(stored.reshape(self.size[::-1])))

    def place(self, image: sitk.Image) -> sitk.Image:
        """Give `image` this geometry."""
        image.SetOrigin(self.origin)
        image.SetSpacing(self.spacing)
        image.SetDirection(self.direction)
        return image


@dataclass(frozen=True)
class Volume:
    """Whole Hounsfield units as oriented int16 (slice, row, column)."""

    hu: Array
    grid: Grid

    @classmethod
    def of(cls, image: sitk.Image) -> "Volume":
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

        in_threads(convert, range(len(hu)))
        return cls(hu, grid)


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


def check_layout(size: Sequence[int], components: int) -> None:
    """Refuse what is not one grey image of a size that we can hold. Needs only a file's header."""
    shape = "×".join(map(str, size))
    if len(size) > 3:
        raise EmphysemaSVMError(f"The image is {len(size)}D ({shape}). Save one 3D phase of it.")
    if components > 1:
        raise EmphysemaSVMError(
            f"The image is colour or 4D: it has {components} values per pixel. Use one grey CT."
        )
    if not 0 < math.prod(size) <= MAX_VOXELS:
        raise EmphysemaSVMError(
            f"The image is {shape} voxels; the limit is 1 to {MAX_VOXELS:,}. Crop it to the chest."
        )
