"""CT + model → Detection."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib import defaults
from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.classes import PARASEPTAL
from EmphysemaSVMLib.ct.harmonising import Corrections, Measured
from EmphysemaSVMLib.ct.lungs import find_lungs
from EmphysemaSVMLib.ct.masks import lungs_from_mask
from EmphysemaSVMLib.ct.measuring import measure
from EmphysemaSVMLib.ct.phantom import SYNTHETIC_KEY
from EmphysemaSVMLib.ct.pleura import subpleural
from EmphysemaSVMLib.ct.slabs import SLAB_MM
from EmphysemaSVMLib.ct.volume import Volume
from EmphysemaSVMLib.errors import require_within
from EmphysemaSVMLib.model import Model, bundled_model
from EmphysemaSVMLib.progress import Progress, in_threads, part, silent
from EmphysemaSVMLib.results.regions import Regions, thirds
from EmphysemaSVMLib.tile_map import TileMap, classify
from EmphysemaSVMLib.version import __version__

_PARASEPTAL_DEPTH_MM = 10.0


@dataclass(frozen=True, eq=False)
class Detection:
    """`labels`, `lungs` and `probability` are images on the CT's own grid, made on first use."""

    volume: Volume
    lung_array: Array
    regions: Regions
    model: Model
    measured: Measured | None
    tile_map: TileMap
    sensitivity: float
    overlap: float
    own_lungs: bool
    synthetic: bool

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
        probability = np.zeros(self.lung_array.shape, np.float32)
        slices, box = self.tile_map.box[0], self.tile_map.box[1:]
        for index in range(slices.start, slices.stop):
            values = self.tile_map.on_voxels(self.tile_map.coarse(index)[0]).clip(0, 1)
            probability[index][box] = values * (self.lung_array[index][box] > 0)
        return self.volume.grid.to_image(probability)

    @cached_property
    def label_array(self) -> Array:
        """`labels` in the orientation of `volume.hu`."""
        labels = np.zeros(self.lung_array.shape, np.uint8)
        slices, box = self.tile_map.box[0], self.tile_map.box[1:]

        def fill(index: int) -> None:
            labels[index][box] = self._label_slice(index) * (self.lung_array[index][box] > 0)

        in_threads(fill, range(slices.start, slices.stop))
        return labels

    def _label_slice(self, index: int) -> Array:
        emphysema, *subtypes = self.tile_map.coarse(index)
        found = self.tile_map.on_voxels(emphysema) > 1 - self.sensitivity
        labels = found.astype(np.uint8) + 1
        if len(subtypes) > 1 and found.any():
            odds = np.array([self.tile_map.on_voxels(subtype)[found] for subtype in subtypes])
            if PARASEPTAL in self.model.classes:
                self._keep_to_pleura(odds, index, found)
            labels[found] = 2 + np.argmax(odds, axis=0)
        return labels

    def _keep_to_pleura(self, odds: Array, index: int, found: Array) -> None:
        """Paraseptal emphysema is defined by where it lies, which a tile alone cannot tell."""
        paraseptal = self.model.classes.index(PARASEPTAL) - 1
        if (odds[paraseptal] >= odds.max(axis=0)).any():
            lungs = self.lung_array[index][self.tile_map.box[1:]]
            rim = subpleural(lungs, self.volume.grid.spacing_mm[1:], _PARASEPTAL_DEPTH_MM)
            odds[paraseptal, ~rim[found]] = -1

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
        }

    def with_sensitivity(self, sensitivity: float) -> "Detection":
        """The same tiles under another threshold. No feature is computed again."""
        _check_sensitivity(sensitivity)
        return replace(self, sensitivity=sensitivity)


def detect(
    image: sitk.Image,
    model: Model | None = None,
    lung_mask: sitk.Image | None = None,
    *,
    sensitivity: float = defaults.SENSITIVITY,
    overlap: float = defaults.OVERLAP,
    progress: Progress = silent,
) -> Detection:
    """Segment emphysema in a chest CT in Hounsfield units, and measure it by region.

    A voxel is emphysema where its probability exceeds 1 - `sensitivity`. `overlap` is the share
    of a tile's width that it has in common with the next. `lung_mask` may lie on any grid.
    """
    _check_sensitivity(sensitivity)
    require_within("The tile overlap", overlap, 0, 0.9)
    model = model or bundled_model()
    progress(0, "Finding the lungs")
    volume = Volume.of(image)
    spacing_mm = volume.grid.spacing_mm
    if lung_mask is None:
        lungs = find_lungs(volume.hu, spacing_mm, part(progress, 0.05, 0.3))
    else:
        lungs = lungs_from_mask(lung_mask, volume)
    progress(0.3, "Harmonising")
    measured = measure(volume.hu, lungs, spacing_mm) if model.settings.harmonise else None
    tile_map = classify(volume, lungs, measured, model, overlap, part(progress, 0.35, 0.85))
    progress(0.85, "Measuring regions")
    detection = Detection(
        volume=volume,
        lung_array=lungs,
        regions=Regions(volume, lungs, 2, thirds, tile_map.harmonised),
        model=model,
        measured=measured,
        tile_map=tile_map,
        sensitivity=sensitivity,
        overlap=overlap,
        own_lungs=lung_mask is not None,
        synthetic=image.HasMetaDataKey(SYNTHETIC_KEY),
    )
    both = detection.results["regions"]["both"]
    progress(1, f"Found {both['emphysema_percent']:.1f}% emphysema")
    return detection


def _check_sensitivity(sensitivity: float) -> None:
    require_within("The sensitivity", sensitivity, 0.01, 0.99)
