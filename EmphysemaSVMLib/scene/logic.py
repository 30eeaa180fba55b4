"""What the module does to a scene, for the panel and for scripts. Names follow Slicer's style."""

from dataclasses import dataclass

from EmphysemaSVMLib.detection import Detection, detect
from EmphysemaSVMLib.model import Model
from EmphysemaSVMLib.progress import Progress, silent
from EmphysemaSVMLib.results.table import regional_table
from EmphysemaSVMLib.scene.images import Node, fill_volume, image_from_volume
from EmphysemaSVMLib.scene.outputs import colour_labelmap, fill_table, follow, output
from EmphysemaSVMLib.scene.segments import fill_segmentation


@dataclass(frozen=True)
class Outputs:
    segmentationNode: Node
    labelmapNode: Node
    tableNode: Node
    detection: Detection


class EmphysemaSVMLogic:
    def detect(
        self,
        volumeNode: Node,
        segmentationNode: Node | None = None,
        labelmapNode: Node | None = None,
        tableNode: Node | None = None,
        *,
        model: Model | None = None,
        progress: Progress = silent,
    ) -> Outputs:
        """Fill the given nodes. Any left out are those of the volume's last run, or new ones."""
        detection = detect(image_from_volume(volumeNode), model, progress=progress)
        classes = detection.model.classes
        segmentation = output(volumeNode, "Emphysema", "vtkMRMLSegmentationNode", segmentationNode)
        follow(segmentation, volumeNode)
        segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
        fill_segmentation(segmentation, detection.labels, classes)
        labelmap = output(volumeNode, "Emphysema labels", "vtkMRMLLabelMapVolumeNode", labelmapNode)
        follow(labelmap, volumeNode)
        fill_volume(labelmap, detection.labels)
        colours = output(volumeNode, "Emphysema colours", "vtkMRMLColorTableNode")
        colour_labelmap(labelmap, colours, classes)
        table = output(volumeNode, "Emphysema by region", "vtkMRMLTableNode", tableNode)
        fill_table(table, *regional_table(detection.results))
        return Outputs(segmentation, labelmap, table, detection)
