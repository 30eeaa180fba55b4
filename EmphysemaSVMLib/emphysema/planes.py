"""From a CT slice to its spots and tiles: the one path that training and detection share."""

from dataclasses import dataclass, replace

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Ints, Mask
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.scanner.harmonising import Harmoniser
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.texture import lesions
from EmphysemaSVMLib.texture.parenchyma import parenchyma
from EmphysemaSVMLib.texture.spots import Spots, find_spots
from EmphysemaSVMLib.texture.tiles import Tiles, cut

# Until an SVM has judged it, a spot is as likely a hole as not at this loss of tissue.
_EVEN_LOSS, _LOG_ODDS_PER_LOSS = 0.4, 25.0


def without_pleural_gas(scan: Scan, anatomy: Anatomy, box: Box) -> Array:
    """A box of the CT. Smoothing would let the gas of a pneumothorax darken the lung beside it."""
    hu = scan.hu[box]
    if not anatomy.pleural_gas_ml:
        return hu
    lungs = anatomy.sides[box] > 0
    return np.where(lungs, hu, hu.clip(round(np.median(hu[lungs]))))


@dataclass(frozen=True)
class Plane:
    """A slice at the model's pixel size."""

    hu: Floats
    lungs: Mask
    counted: Mask
    """The pixels that features are computed on."""
    pixel_mm: float
    spots: Spots
    spot_log_odds: Floats
    noise_hu: Floats | None
    """The fine and the coarse noise, if the method's features include them."""

    @classmethod
    def of(cls, hu: Array, lungs: Mask, harmoniser: Harmoniser, method: Method) -> "Plane":
        lungs, pixel_mm = harmoniser.mask(lungs), harmoniser.pixel_mm
        hu = harmoniser.image(hu, lungs)
        counted = parenchyma(hu, lungs) if method.parenchyma_only else lungs
        noise_hu = None
        if method.sees_noise:
            seen = harmoniser.measured.noise_hu or 0, harmoniser.measured.coarse_noise_hu or 0
            noise_hu = np.maximum(seen, lesions.QUIETEST_HU)
            spots = lesions.with_noise(find_spots(hu, lungs, pixel_mm), noise_hu)
        else:
            # All that is not lung reads as soft tissue, so that none of it can sway the answer.
            spots = find_spots(np.where(lungs, hu, 0), lungs, pixel_mm)
        by_depth = _LOG_ODDS_PER_LOSS * (spots.loss - _EVEN_LOSS)
        return cls(hu, lungs, counted, pixel_mm, spots, by_depth, noise_hu)

    def judged(self, spotter: Classifier | None) -> "Plane":
        """A copy with each spot's odds from an SVM, in place of those from its depth alone."""
        if spotter is None:
            return self
        return replace(self, spot_log_odds=spotter.log_odds(self.spots.features))

    def tiles(self, rows: Ints, columns: Ints, method: Method) -> Tiles:
        size, middle = method.tile_px, (method.tile_px - 1) / 2
        centres = rows + middle, columns + middle
        near = lesions.around(
            self.spots, self.spot_log_odds, *centres, self.pixel_mm, self.noise_hu
        )
        hu, counted = (cut(each, rows, columns, size) for each in (self.hu, self.counted))
        return Tiles(hu, counted, near)
