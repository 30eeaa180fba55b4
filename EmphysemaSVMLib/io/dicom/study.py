"""A study's chosen series, as its slices and as one image."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, in_threads, silent, thread_count
from EmphysemaSVMLib.core.scan import (
    CONTRAST_KEY,
    CT_KERNEL_KEY,
    EXPOSURE_KEY,
    FRAME_KEY,
    KVP_KEY,
    SCANNER_KEY,
    SERIES_KEY,
    THICKNESS_KEY,
    UNORIENTED_KEY,
    frame_of,
)
from EmphysemaSVMLib.io.dicom.finding import private_folder, study_files
from EmphysemaSVMLib.io.dicom.geometry import in_order, regular_grid
from EmphysemaSVMLib.io.dicom.headers import Frame
from EmphysemaSVMLib.io.dicom.pixels import hounsfield
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.io.dicom.series import choose_series

_SLICES_PER_THREAD = 12  # Each thread decodes this many slices between progress reports.


@dataclass(frozen=True)
class Series:
    path: Path
    name: str
    frames: list[Frame]
    scratch: Path
    oriented: bool

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(frame.file for frame in self.frames))

    def image(self, progress: Progress) -> sitk.Image:
        grid, sources = regular_grid(self.frames, self.path)
        image = sitk.Image(grid.size, sitk.sitkInt16)

        def decode(index: int) -> list[tuple[int, sitk.Image]]:
            plane = sitk.GetImageFromArray(hounsfield(self.frames[index], self.path, self.scratch))
            return [(z, plane) for z in np.flatnonzero(sources == index).tolist()]

        indices, batch = range(len(self.frames)), _SLICES_PER_THREAD * thread_count()
        log = self.scratch / "codecs.log"
        for start in indices[::batch]:
            progress(start / len(indices), "Reading")
            with quiet(log):
                decoded = in_threads(decode, indices[start : start + batch])
            # Corrupt data draws only a warning from libjpeg, so its log is searched.
            if log.exists() and b"Corrupt JPEG" in log.read_bytes():
                raise EmphysemaSVMError(
                    f"Cannot read {self.path}: a slice's JPEG data is truncated or damaged. "
                    "Export the series again, uncompressed."
                )
            for planes in decoded:
                for z, plane in planes:
                    # Filling in place means that the volume is never held twice.
                    image[:, :, z] = plane
        grid.place(image)
        middle = self.frames[len(self.frames) // 2]
        thicknesses = [frame.thickness_mm for frame in self.frames if frame.thickness_mm]
        frame_uid, *others = {frame.frame_uid for frame in self.frames}
        facts = {
            SERIES_KEY: self.name,
            FRAME_KEY: "" if others else frame_of(frame_uid),
            SCANNER_KEY: middle.scanner,
            CT_KERNEL_KEY: middle.ct_kernel,
            KVP_KEY: middle.kvp and f"{middle.kvp:g}",
            EXPOSURE_KEY: middle.exposure_mas and f"{middle.exposure_mas:g}",
            CONTRAST_KEY: middle.contrast,
            THICKNESS_KEY: f"{median_low(thicknesses):g}" if thicknesses else "",
            UNORIENTED_KEY: "" if self.oriented else "true",
        }
        for key, fact in facts.items():
            if fact:
                image.SetMetaData(key, fact)
        return image


@contextmanager
def open_series(
    path: Path, wanted: str | None, progress: Progress = silent, drawn_on: str = ""
) -> Iterator[Series]:
    with study_files(path) as files, private_folder() as scratch:

        def same(one: Frame, other: Frame) -> bool:
            with quiet():
                return np.array_equal(
                    hounsfield(one, path, scratch), hounsfield(other, path, scratch)
                )

        stack = choose_series(path, files, wanted, drawn_on, same, progress)
        oriented = all(frame.orientation for frame in stack.frames)
        yield Series(path, stack.name, in_order(stack.frames, path, same), scratch, oriented)
