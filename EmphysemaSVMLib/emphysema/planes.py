"""From a CT slice to its tiles: the one path that training and detection share."""

from dataclasses import dataclass

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.scanner.harmonising import Harmoniser
from EmphysemaSVMLib.texture.parenchyma import parenchyma
from EmphysemaSVMLib.texture.tiles import Tiles, cut


@dataclass(frozen=True)
class Plane:
    """A slice at the model's pixel size."""

    hu: Floats
    lungs: Mask
    counted: Mask
    """The pixels that features are computed on."""

    @classmethod
    def of(cls, hu: Array, lungs: Mask, harmoniser: Harmoniser, method: Method) -> "Plane":
        lungs = harmoniser.mask(lungs)
        hu = harmoniser.image(hu, lungs)
        return cls(
            hu, lungs, parenchyma(hu, lungs, method.tissue) if method.parenchyma_only else lungs
        )

    def tiles(self, rows: Ints, columns: Ints, tile_px: int) -> Tiles:
        return Tiles(
            cut(self.hu, rows, columns, tile_px), cut(self.counted, rows, columns, tile_px)
        )
