"""From a CT slice to its tiles: the one path that training and detection share."""

from dataclasses import dataclass, replace

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.scanner.harmonising import Harmoniser
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.texture.lesions import Spots, find_spots, gather
from EmphysemaSVMLib.texture.parenchyma import parenchyma
from EmphysemaSVMLib.texture.tiles import Tiles, cut


@dataclass(frozen=True)
class Plane:
    """A slice at the model's pixel size."""

    hu: Floats
    lungs: Mask
    counted: Mask
    """The pixels that features are computed on."""
    spots: Spots
    pixel_mm: float

    @classmethod
    def of(cls, hu: Array, lungs: Mask, harmoniser: Harmoniser, method: Method) -> "Plane":
        lungs, pixel_mm = harmoniser.mask(lungs), harmoniser.pixel_mm
        hu = np.maximum(harmoniser.image(hu, lungs), np.float32(method.tissue.floor_hu))
        counted = parenchyma(hu, lungs, method.tissue) if method.parenchyma_only else lungs
        seen = harmoniser.measured.noise_hu or 0, harmoniser.measured.coarse_noise_hu or 0
        noise_hu = np.maximum(seen, method.lesions.usual_noise_hu)
        return cls(
            hu, lungs, counted, find_spots(hu, lungs, noise_hu, pixel_mm, method.lesions), pixel_mm
        )

    def judged(self, spotter: Classifier | None) -> "Plane":
        """With each spot's odds from an SVM, in place of those from its depth alone."""
        if spotter is None:
            return self
        return replace(self, spots=self.spots.judged(spotter.log_odds(self.spots.features)))

    def tiles(self, rows: Ints, columns: Ints, method: Method) -> Tiles:
        size, middle = method.tile_px, (method.tile_px - 1) / 2
        lesions = gather(self.spots, rows + middle, columns + middle, self.pixel_mm, method.lesions)
        return Tiles(
            cut(self.hu, rows, columns, size), cut(self.counted, rows, columns, size), lesions
        )
