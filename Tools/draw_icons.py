"""Redraw the module's icon and the phantom's thumbnail: `python -m Tools.draw_icons`."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import splev, splprep

from EmphysemaSVMLib.anatomy.phantom import chest_phantom
from EmphysemaSVMLib.core.classes import EMPHYSEMA, KNOWN, NORMAL

ICONS = Path(__file__).parents[1] / "Resources" / "Icons"
SIZE, OVERSAMPLING = 128, 8
LUNG = [(47, 22), (29, 33), (12, 66), (6, 105), (14, 119), (35, 111), (53, 101), (56, 70), (56, 38)]
DISEASED_TILES = [(2, 1), (3, 1), (1, 2), (2, 2), (3, 2), (0, 3), (1, 3), (2, 3), (1, 4), (7, 2)]
TILE, TILE_ORIGIN = 14, (1, 8)
AIRWAY_COLOUR = (110, 122, 138)


def icon() -> Image.Image:
    """Two lungs cut into tiles, some of them emphysema."""
    side, step = SIZE * OVERSAMPLING, TILE * OVERSAMPLING
    spline = splprep(np.transpose([*LUNG, LUNG[0]]) * OVERSAMPLING, s=0, per=True)[0]
    x, y = splev(np.linspace(0, 1, 400), spline)
    outline = Image.new("L", (side, side))
    for xs in (x, side - x):
        ImageDraw.Draw(outline).polygon(list(zip(xs, y, strict=True)), 255)

    tiles = Image.new("RGB", (side, side), "white")
    for column, row in np.ndindex(9, 9):
        left, top = np.multiply(TILE_ORIGIN, OVERSAMPLING) + np.multiply((column, row), step)
        tissue = KNOWN[EMPHYSEMA if (column, row) in DISEASED_TILES else NORMAL]
        inner = step - OVERSAMPLING
        ImageDraw.Draw(tiles).rectangle((left, top, left + inner, top + inner), tissue.colour)

    image = Image.new("RGBA", (side, side))
    for end, width in (((64, 4), 9), ((48, 64), 7), ((80, 64), 7)):
        line = [OVERSAMPLING * value for value in (64, 48, *end)]
        ImageDraw.Draw(image).line(line, AIRWAY_COLOUR, width * OVERSAMPLING)
    image.paste(tiles, mask=outline)
    return image.resize((SIZE, SIZE), Image.Resampling.LANCZOS)


def thumbnail() -> Image.Image:
    """The phantom's worst slice in a lung window."""
    phantom = chest_phantom()
    hu = sitk.GetArrayViewFromImage(phantom.image)[int(phantom.emphysema.sum((1, 2)).argmax())]
    image = Image.fromarray(np.interp(hu, (-1050, 100), (0, 255)).astype(np.uint8))
    framed = Image.new("L", (384, 256))
    framed.paste(image, (32, 0))
    font = ImageFont.load_default(24)
    ImageDraw.Draw(framed).text((6, 2), "Synthetic", 255, font, stroke_width=2, stroke_fill=0)
    return framed


if __name__ == "__main__":
    icon().save(ICONS / "EmphysemaSVM.png", optimize=True)
    thumbnail().save(ICONS / "SyntheticChestPhantom.png", optimize=True)
