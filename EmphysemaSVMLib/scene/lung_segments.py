"""A user's own lung or lobe segments, as a lung mask."""

from collections.abc import Sequence

from EmphysemaSVMLib.anatomy.lung_mask import LungMask, candidates, merged
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.scene.images import grid_of, image_from_segment, painting
from EmphysemaSVMLib.scene.nodes import Node, segment_named, segments_of


def suggest_lungs(node: Node) -> list[str]:
    """The segments that their names do not rule out."""
    return candidates({key: segment.GetName() for key, segment in segments_of(node).items()})


def lungs_revision(node: Node | None, segment_ids: Sequence[str] | None) -> object:
    """Changes whenever `lung_mask` would."""
    return node and (
        painting(node),
        list(segments_of(node) if segment_ids is None else segment_ids),
    )


def lung_mask(
    node: Node | None, segment_ids: Sequence[str] | None, volume: Node
) -> LungMask | None:
    """The lung mask made of the given segments, or else of all the node's segments."""
    if node is None:
        return None
    keys = segments_of(node) if segment_ids is None else segment_ids
    if not keys:
        raise EmphysemaSVMError("Tick the segments that are lungs or lobes.")
    names = {key: segment_named(node, key).GetName() for key in keys}
    return merged(names, lambda key: image_from_segment(node, key, volume), grid_of(volume))
