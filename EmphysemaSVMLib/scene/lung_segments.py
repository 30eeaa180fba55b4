"""A user's own lung or lobe segments, as a lung mask."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.ct.masks import named_as_lungs, on_grid
from EmphysemaSVMLib.ct.volume import Grid
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.scene.images import image_from_segment
from EmphysemaSVMLib.scene.nodes import Node, segments_of


def suggest_lungs(node: Node) -> list[str]:
    """The segments named as lungs or lobes; if none is, all of them."""
    return named_as_lungs({key: segment.GetName() for key, segment in segments_of(node).items()})


def lung_mask(
    node: Node, segment_ids: Sequence[str], volume: Node, grid: Grid
) -> tuple[sitk.Image, dict[int, str]]:
    """A label for each segment, and the labels' names. Where two overlap, the smaller wins."""
    if not 0 < len(segment_ids) < 256:
        raise EmphysemaSVMError("Tick the segments that are lungs or lobes.")
    masks = [image_from_segment(node, key, volume) for key in segment_ids]
    sizes = [np.count_nonzero(sitk.GetArrayViewFromImage(mask)) for mask in masks]
    labels = grid.orient(np.zeros(grid.size[::-1], np.uint8))
    for index in np.argsort(sizes)[::-1]:
        np.copyto(labels, np.uint8(index + 1), where=on_grid(masks[index], grid) > 0)
    names = [segments_of(node)[key].GetName() for key in segment_ids]
    return grid.to_image(labels), dict(enumerate(names, 1))
