"""What the module does to a scene, for the panel and for scripts. Names follow Slicer's style."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from EmphysemaSVMLib.detection import Detection, detect
from EmphysemaSVMLib.model import Model, load_model
from EmphysemaSVMLib.progress import Progress, silent
from EmphysemaSVMLib.results.table import regional_table
from EmphysemaSVMLib.scene.examples import assigned_segments, patient_of, suggest_classes
from EmphysemaSVMLib.scene.images import Node, fill_volume, image_from_volume
from EmphysemaSVMLib.scene.outputs import colour_labelmap, fill_table, follow, output
from EmphysemaSVMLib.scene.segments import fill_segmentation
from EmphysemaSVMLib.scene.storage import Stored
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.regions import Painted, Study
from EmphysemaSVMLib.training.training_set import TrainingSet, load_training_set

if TYPE_CHECKING:
    from EmphysemaSVMLib.training.trainer import Training


@dataclass(frozen=True)
class Outputs:
    segmentationNode: Node
    labelmapNode: Node
    tableNode: Node
    detection: Detection


class EmphysemaSVMLogic:
    def __init__(self) -> None:
        self._model = Stored("EmphysemaSVM model", load_model)
        self._examples = Stored("EmphysemaSVM training set", load_training_set)

    @property
    def trainedModel(self) -> Model | None:
        """The last model trained in this scene. It is saved with the scene."""
        return self._model.get()

    @property
    def trainingSet(self) -> TrainingSet:
        """The examples gathered in this scene. They are saved with it."""
        return self._examples.get() or TrainingSet()

    @trainingSet.setter
    def trainingSet(self, examples: TrainingSet) -> None:
        self._examples.set(examples)

    def addStudy(
        self,
        volumeNode: Node,
        segmentationNode: Node,
        classes: Mapping[str, str] | None = None,
        subject: str = "",
    ) -> Painted:
        """Add painted segments to the training set. `classes` maps segment IDs to class names.

        Without `classes` they go by the segments' names; without `subject`, by DICOM patient.
        """
        study = Study(image_from_volume(volumeNode), subject or patient_of(volumeNode))
        classes = suggest_classes(segmentationNode) if classes is None else classes
        painted = study.painted(assigned_segments(segmentationNode, classes, volumeNode))
        self.trainingSet = self.trainingSet.added(painted.regions)
        return painted

    def train(
        self, recipe: Recipe | None = None, base: Model | None = None, progress: Progress = silent
    ) -> "Training":
        """Train on the training set. `trainedModel` changes only if that succeeds."""
        from EmphysemaSVMLib.training.trainer import train  # needs scikit-learn

        training = train(self.trainingSet.regions, recipe, base=base, progress=progress)
        self._model.set(training.model)
        return training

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
