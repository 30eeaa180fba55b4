"""What a user has edited in a volume's results."""

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.segment_files import Labels
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import image_from_segment
from EmphysemaSVMLib.scene.nodes import Node, find_output, segments_of
from EmphysemaSVMLib.scene.segments import is_untouched_result


def segmentation_of(volume: Node, chosen: Node | None) -> Node:
    if (node := chosen or find_output(volume, nodes.SEGMENTATION)) is None:
        raise EmphysemaSVMError("There are no segments to measure. Detect emphysema first.")
    return node


def edited_lobes(volume: Node) -> Node | None:
    node = find_output(volume, nodes.LOBES)
    return None if all(map(is_untouched_result, segments_of(node).values())) else node


def labels_in(node: Node, volume: Node) -> Labels:
    names = {key: segment.GetName() for key, segment in segments_of(node).items()}
    return Labels(names, lambda key: image_from_segment(node, key, volume))
