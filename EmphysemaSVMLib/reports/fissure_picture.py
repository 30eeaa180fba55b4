"""A lobe's boundary, face on: where its fissure is seen, absent or cannot be told."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from EmphysemaSVMLib.anatomy.borders import Border
from EmphysemaSVMLib.anatomy.surface import NODE_MM
from EmphysemaSVMLib.measures.lobes import against

STATES = {
    "Seen": (0, 114, 178),
    "Absent: vessels cross": (213, 94, 0),
    "Cannot tell": (200, 200, 200),
}
_WIDTH_MM, _PX_PER_MM, _GAP_NODES = 190, 1.2, 2


def boundary_picture(borders: Sequence[Border], lobes: Sequence[int]) -> Image.Image:
    """Its parts lie one above the other, to one scale, each with the back at the top."""
    parts = [Image.fromarray((own.states * against(own, lobes))[::-1]) for own in borders]
    parts = [part.crop(box) for part in parts if (box := part.getbbox())]
    width = max([round(_WIDTH_MM / NODE_MM), *(part.width for part in parts)])
    sheet, top = Image.new("L", (width, sum(part.height + _GAP_NODES for part in parts) + 1)), 0
    for part in parts:
        sheet.paste(part, ((width - part.width) // 2, top))
        top += part.height + _GAP_NODES
    colours = np.array([(255, 255, 255), *STATES.values()], np.uint8)
    size = [round(nodes * NODE_MM * _PX_PER_MM) for nodes in sheet.size]
    return Image.fromarray(colours[np.array(sheet)]).resize(size)
