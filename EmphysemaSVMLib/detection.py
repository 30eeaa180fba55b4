"""CT + model → Detection."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib import defaults
from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.ct.harmonising import Corrections, Measured
from EmphysemaSVMLib.ct.lungs import find_lungs
from EmphysemaSVMLib.ct.masks import LungMask
from EmphysemaSVMLib.ct.measuring import measure
from EmphysemaSVMLib.ct.phantom import SYNTHETIC_KEY
from EmphysemaSVMLib.ct.slabs import SLAB_MM
from EmphysemaSVMLib.ct.volume import CT_KERNEL_KEY, SCANNER_KEY, THICKNESS_KEY, Volume
from EmphysemaSVMLib.labelling import Labeller
from EmphysemaSVMLib.model import Model, bundled_model
from EmphysemaSVMLib.progress import Progress, part, silent
from EmphysemaSVMLib.results.regions import Regions, thirds, whole_parts
from EmphysemaSVMLib.tile_map import TileMap, classify
from EmphysemaSVMLib.version import __version__


@dataclass(frozen=True, eq=False)
class Detection:
    """`labels`, `lungs` and `probability` are images on the CT's own grid, made on first use."""

    volume: Volume
    lung_array: Array
    regions: Regions
    lobes: Regions | None
    model: Model
    measured: Measured | None
    tile_map: TileMap
    labeller: Labeller
    sensitivity: float
    overlap: float
    own_lungs: bool
    synthetic: bool
    acquisition: dict[str, Any]

    @cached_property
    def labels(self) -> sitk.Image:
        """0 outside the lungs, 1 normal, 2 and up the model's emphysema classes."""
        return self.volume.grid.to_image(self.label_array)

    @cached_property
    def lungs(self) -> sitk.Image:
        """1 right, 2 left."""
        return self.volume.grid.to_image(self.lung_array)

    @cached_property
    def probability(self) -> sitk.Image:
        """Of emphysema of any class; 0 outside the lungs."""
        return self.volume.grid.to_image(self.labeller.probability())

    @cached_property
    def label_array(self) -> Array:
        """`labels` in the orientation of `volume.hu`."""
        labels = np.zeros(self.lung_array.shape, np.uint8)
        self.labeller.fill(labels, 1 - self.sensitivity)
        return labels

    @cached_property
    def emphysema_voxels(self) -> Array:
        """(slice, side, emphysema class)"""
        return self.regions.emphysema_voxels(self.label_array, len(self.model.classes))

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of results.json."""
        settings = asdict(self.model.settings)
        return {
            "version": __version__,
            "synthetic": self.synthetic,
            "model": self.model.summary(),
            "settings": {
                "sensitivity": self.sensitivity,
                "overlap": self.overlap,
                "lung_mask": "user" if self.own_lungs else "automatic",
                **{key: list(v) if isinstance(v, tuple) else v for key, v in settings.items()},
            },
            "image": {
                "size": list(self.volume.grid.size),
                "spacing_mm": list(self.volume.grid.spacing),
                **self.acquisition,
            },
            "harmonising": self.measured
            and {
                "measured": asdict(self.measured),
                "applied": {
                    "pixel_mm": self.model.settings.pixel_mm,
                    "slab_mm": SLAB_MM,
                    **{k: round(v, 4) for k, v in asdict(Corrections.of(self.measured)).items()},
                },
            },
            "labels": {str(label): name for label, name in enumerate(self.model.classes, 1)},
            "regions": self.regions.figures(self.emphysema_voxels, self.model.classes),
            "lobes": self._lobe_figures(),
        }

    def _lobe_figures(self) -> dict[str, Any]:
        if self.lobes is None:
            return {}
        found = self.lobes.emphysema_voxels(self.label_array, len(self.model.classes))
        return self.lobes.figures(found, self.model.classes)

    def with_sensitivity(self, sensitivity: float) -> "Detection":
        """The same tiles under another threshold. No feature is computed again."""
        defaults.check(sensitivity, self.overlap)
        return replace(self, sensitivity=sensitivity)


def detect(
    image: sitk.Image,
    model: Model | None = None,
    lung_mask: sitk.Image | None = None,
    *,
    lobe_names: Mapping[int, str] | None = None,
    sensitivity: float = defaults.SENSITIVITY,
    overlap: float = defaults.OVERLAP,
    progress: Progress = silent,
) -> Detection:
    """Segment emphysema in a chest CT in Hounsfield units, and measure it by region.

    A voxel is emphysema where its probability exceeds 1 - `sensitivity`. `overlap` is the share
    of a tile's width that it has in common with the next. `lung_mask` may lie on any grid. If it
    has three or more labels they are measured as lobes, under their `lobe_names`.
    """
    defaults.check(sensitivity, overlap)
    model = model or bundled_model()
    progress(0, "Finding the lungs")
    volume = Volume.of(image)
    spacing_mm = volume.grid.spacing_mm
    own = None if lung_mask is None else LungMask(lung_mask, volume)
    lungs = own.sides if own else find_lungs(volume.hu, spacing_mm, part(progress, 0.05, 0.3))
    progress(0.3, "Harmonising")
    measured = measure(volume.hu, lungs, spacing_mm) if model.settings.harmonise else None
    tile_map = classify(volume, lungs, measured, model, overlap, part(progress, 0.35, 0.85))
    progress(0.85, "Measuring regions")
    lobes = None
    if own and len(own.values) > 2:
        names = [(lobe_names or {}).get(value, f"Label {value}") for value in own.values]
        names = [f"{n} ({k})" if names.count(n) > 1 else n for k, n in enumerate(names, 1)]
        lobes = Regions(volume, own.parts, len(names), whole_parts(names), tile_map.harmonised)
    detection = Detection(
        volume=volume,
        lung_array=lungs,
        regions=Regions(volume, lungs, 2, thirds, tile_map.harmonised),
        lobes=lobes,
        labeller=Labeller(tile_map, lungs, model.classes, spacing_mm),
        model=model,
        measured=measured,
        tile_map=tile_map,
        sensitivity=sensitivity,
        overlap=overlap,
        own_lungs=lung_mask is not None,
        synthetic=image.HasMetaDataKey(SYNTHETIC_KEY),
        acquisition=_acquisition(image),
    )
    both = detection.results["regions"]["both"]
    progress(1, f"Found {both['emphysema_percent']:.1f}% emphysema")
    return detection


def _acquisition(image: sitk.Image) -> dict[str, Any]:
    """What `read_ct` kept of the DICOM headers. It is only reported, never used."""
    scanner, kernel, thickness = (
        image.GetMetaData(key) if image.HasMetaDataKey(key) else None
        for key in (SCANNER_KEY, CT_KERNEL_KEY, THICKNESS_KEY)
    )
    return {"scanner": scanner, "ct_kernel": kernel, "thickness_mm": thickness and float(thickness)}
