"""A pair, written into nodes on its first volume. The two volumes themselves stay as they are."""

import json
from dataclasses import dataclass
from typing import Any

import slicer.util

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.pairs.pair import Pair
from EmphysemaSVMLib.reports.pair_pictures import FULL_CHANGE
from EmphysemaSVMLib.reports.pair_table import pair_numbers
from EmphysemaSVMLib.reports.segments import NEW_HOLES, TRAPPING
from EmphysemaSVMLib.scene import nodes, views
from EmphysemaSVMLib.scene.images import fill_over, give_voxels, grid_transform, lies_on, slices_of
from EmphysemaSVMLib.scene.nodes import Node, find_output, output
from EmphysemaSVMLib.scene.outputs import fill_segments, fill_table
from EmphysemaSVMLib.scene.segments import fill_segmentation

_RESULTS_KEY = "EmphysemaSVM.Pair"


@dataclass(frozen=True)
class PairOutputs:
    volumeNode: Node
    pair: Pair
    tableNode: Node
    transformNode: Node | None
    registeredNode: Node | None
    """A copy of the second volume under that transform."""
    segmentationNode: Node | None
    """Air trapping, or new holes."""
    densityChangeNode: Node | None


def fill_pair(volume: Node, pair: Pair) -> PairOutputs:
    if volume.GetScene() is None or not lies_on(volume, pair.first.scan.grid):
        raise EmphysemaSVMError("The first CT was removed or moved, so nothing was written.")
    _clear(volume)
    transform = registered = segments = change = None
    if pair.displacement is not None:
        transform = output(volume, nodes.DISPLACEMENT, "vtkMRMLGridTransformNode")
        transform.SetAndObserveTransformFromParent(grid_transform(pair.displacement))
        if slices_of(volume).moved:  # The field knows the true places of the slices already.
            transform.SetAndObserveTransformNodeID(
                volume.GetParentTransformNode().GetTransformNodeID()
            )
        registered, scan = (
            output(volume, nodes.REGISTERED, "vtkMRMLScalarVolumeNode"),
            pair.second.scan,
        )
        give_voxels(registered, scan.grid.stored(scan.hu).copy(), scan.grid)
        registered.SetAndObserveTransformNodeID(transform.GetID())
        views.set_window(registered, False)
    for role, image, styles in (
        (nodes.TRAPPING, pair.air_trapping, TRAPPING),
        (nodes.NEW_HOLES, pair.new_holes, NEW_HOLES),
    ):
        if image is not None:
            named = {style.title: style for style in styles.values()}
            segments = fill_segments(
                volume, pair.first, role, pair.first.scan.grid.to_array(image), named
            )
    if pair.density_change is not None:
        change = output(volume, nodes.DENSITY_CHANGE, "vtkMRMLScalarVolumeNode")
        fill_over(change, pair.first.scan.grid.to_array(pair.density_change).copy(), volume)
        change.CreateDefaultDisplayNodes()
        change.GetDisplayNode().SetAutoWindowLevel(False)
        change.GetDisplayNode().SetWindowLevelMinMax(-FULL_CHANGE, FULL_CHANGE)
    table = output(volume, nodes.PAIR_TABLE, "vtkMRMLTableNode")
    fill_table(table, *pair_numbers(pair.results))
    table.SetAttribute(_RESULTS_KEY, json.dumps(pair.results))
    return PairOutputs(volume, pair, table, transform, registered, segments, change)


def pair_results(volume: Node | None) -> dict[str, Any] | None:
    """The content of pair.json for the volume's last pair. It is saved with the scene."""
    table = find_output(volume, nodes.PAIR_TABLE)
    return json.loads((table and table.GetAttribute(_RESULTS_KEY)) or "null")


def show_pair(volume: Node, second_share: float) -> None:
    """The second scan faded over the first, with the pair's own segments."""
    views.ensure_in_view(volume)
    views.set_window(volume, False)
    for role in nodes.RESULTS:
        if node := find_output(volume, role):
            node.SetDisplayVisibility(role in (nodes.TRAPPING, nodes.NEW_HOLES))
    fade(volume, second_share)


def fade(volume: Node, second_share: float) -> None:
    registered = find_output(volume, nodes.REGISTERED)
    slicer.util.setSliceViewerLayers(foreground=registered, foregroundOpacity=second_share)


def _clear(volume: Node) -> None:
    """An earlier pair's results must not pass for this one's. Edited segments are kept."""
    for role in (nodes.REGISTERED, nodes.DISPLACEMENT, nodes.DENSITY_CHANGE):
        if node := find_output(volume, role):
            volume.GetScene().RemoveNode(node)
    for role in (nodes.TRAPPING, nodes.NEW_HOLES):
        if node := find_output(volume, role):
            fill_segmentation(node, None, {})
            if not nodes.segments_of(node):
                volume.GetScene().RemoveNode(node)
