"""Each border between lobes, face on: where its fissure is seen, absent or cannot be told."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from EmphysemaSVMLib.anatomy.borders import Border
from EmphysemaSVMLib.anatomy.surface import NODE_MM
from EmphysemaSVMLib.reports.table import fissure_title

_STATES = {"Seen": (0, 114, 178), "Absent: vessels cross": (213, 94, 0), "Cannot tell": (200,) * 3}
_PANEL_PX, _MARGIN_PX, _PX_PER_MM = (320, 420), 30, 1.4


def fissure_picture(borders: Mapping[str, Border]) -> Image.Image:
    """To one scale, with the back at the top and the patient's right on the left."""
    width, height = _PANEL_PX
    sheet = Image.new("RGB", (3 * width, height + 2 * _MARGIN_PX), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    colours = np.array([(255, 255, 255), *_STATES.values()], np.uint8)
    for index, (name, border) in enumerate(borders.items()):
        view = Image.fromarray(colours[border.states[::-1]])
        view = view.crop(Image.fromarray(border.states[::-1]).getbbox())
        zoom = min(NODE_MM * _PX_PER_MM, width / view.width, height / view.height)
        view = view.resize((round(view.width * zoom), round(view.height * zoom)))
        middle = index * width + width // 2
        sheet.paste(view, (middle - view.width // 2, _MARGIN_PX + (height - view.height) // 2))
        draw.text((middle, _MARGIN_PX / 2), fissure_title(name), "black", font, "mm")
    x, y = 10, height + _MARGIN_PX + 8
    for title, colour in _STATES.items():
        draw.rectangle((x, y, x + 14, y + 14), colour)
        draw.text((x + 20, y - 2), title, "black", font)
        x += 44 + round(font.getlength(title))
    draw.text((x, y - 2), "The back is at the top. Not validated against readers.", "gray", font)
    return sheet
