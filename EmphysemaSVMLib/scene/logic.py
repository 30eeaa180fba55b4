"""What the module does to a scene, for the panel and for scripts. Names follow Slicer's style.

Slicer loads this file at every start, so each method imports the numerical code that it needs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import slicer

import EmphysemaSVMLib as lib
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.scene.storage import Stored

if TYPE_CHECKING:
    from EmphysemaSVMLib.detection import Detection
    from EmphysemaSVMLib.emphysema.model import Model
    from EmphysemaSVMLib.scene.nodes import Node
    from EmphysemaSVMLib.scene.outputs import Outputs
    from EmphysemaSVMLib.scene.pair_outputs import PairOutputs
    from EmphysemaSVMLib.training.recipe import Recipe
    from EmphysemaSVMLib.training.regions import Painted, Study
    from EmphysemaSVMLib.training.trainer import Training
    from EmphysemaSVMLib.training.training_set import TrainingSet

_MODULE = "EmphysemaSVM"


class EmphysemaSVMLogic:
    def __init__(self) -> None:
        super().__init__()
        self._model: Stored[Model] = Stored("EmphysemaSVM model", lambda b: lib.load_model(b))
        self._examples: Stored[TrainingSet] = Stored(
            "EmphysemaSVM training set", lambda content: lib.load_training_set(content)
        )
        self._study: tuple[tuple[object, ...], Study] | None = None
        self._found: tuple[tuple[object, ...], Detection] | None = None

    def getParameterNode(self) -> Node:
        """The one node that holds the panel's settings."""
        scene = slicer.mrmlScene
        node = scene.GetSingletonNode(_MODULE, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(_MODULE)
            node.SetName(_MODULE)
            node.SetAttribute("ModuleName", _MODULE)
            node = scene.AddNode(node)
        return node

    def detect(
        self,
        volumeNode: Node,
        segmentationNode: Node | None = None,
        labelmapNode: Node | None = None,
        tableNode: Node | None = None,
        *,
        lungsNode: Node | None = None,
        lungSegmentIDs: Sequence[str] | None = None,
        model: Model | None = None,
        sensitivity: float = defaults.SENSITIVITY,
        overlap: float = defaults.OVERLAP,
        progress: Progress = silent,
    ) -> Outputs:
        """Fill the given nodes. Any left out are those of the volume's last run, or new ones.

        `lungsNode` is a segmentation with the user's own lungs or lobes.
        """
        from EmphysemaSVMLib.scene.edits import drop_stale_lobes
        from EmphysemaSVMLib.scene.outputs import fill_outputs

        self._found = None
        found = self._detected(
            volumeNode, lungsNode, lungSegmentIDs, model, sensitivity, overlap, progress
        )
        if not found.anatomy.chest:
            drop_stale_lobes(volumeNode, lungsNode)
        return fill_outputs(volumeNode, found, segmentationNode, labelmapNode, tableNode)

    def measure(
        self,
        volumeNode: Node,
        segmentationNode: Node | None = None,
        *,
        lungsNode: Node | None = None,
        lungSegmentIDs: Sequence[str] | None = None,
        model: Model | None = None,
        sensitivity: float | None = None,
        overlap: float | None = None,
        progress: Progress = silent,
    ) -> Outputs:
        """Bring every figure up to date with edited segments, which stay as they are.

        Nodes, sensitivity and overlap left out are those of the volume's last run, so that the
        correction is measured from what the user saw. Its lobes count if they were edited.
        """
        from EmphysemaSVMLib.scene import edits
        from EmphysemaSVMLib.scene.nodes import POINTS, find_output
        from EmphysemaSVMLib.scene.outputs import fill_outputs
        from EmphysemaSVMLib.scene.summary import summary_of

        last = summary_of(volumeNode)
        sensitivity = last.sensitivity if sensitivity is None else sensitivity
        overlap = last.overlap if overlap is None else overlap
        segmentationNode = edits.segmentation_of(volumeNode, segmentationNode)
        if lobes := edits.edited_lobes(volumeNode):
            lungsNode, lungSegmentIDs = lobes, None
        found = self._detected(
            volumeNode, lungsNode, lungSegmentIDs, model, sensitivity, overlap, progress
        )
        labels = edits.labels_in(segmentationNode, volumeNode, found.model.classes)
        # The lobes stay as they are, unless points may have moved them.
        moved = find_output(volumeNode, POINTS) is not None
        return fill_outputs(volumeNode, found.corrected(labels), segmentationNode, with_lobes=moved)

    def mendLobes(
        self,
        volumeNode: Node,
        pointsNode: Node | None = None,
        *,
        lungsNode: Node | None = None,
        lungSegmentIDs: Sequence[str] | None = None,
        model: Model | None = None,
        progress: Progress = silent,
    ) -> Outputs:
        """Draw the last run's lobes again, through points on their fissures.

        Later runs keep to the points. Adjustments of the emphysema stay, and are measured.
        """
        from EmphysemaSVMLib.scene import edits, fissure_points
        from EmphysemaSVMLib.scene.outputs import fill_outputs
        from EmphysemaSVMLib.scene.segments import is_as_drawn
        from EmphysemaSVMLib.scene.summary import summary_of

        if pointsNode is not None:
            fissure_points.adopt(volumeNode, pointsNode)
        last, segments = summary_of(volumeNode), edits.segmentation_of(volumeNode, None)
        found = self._detected(
            volumeNode, lungsNode, lungSegmentIDs, model, last.sensitivity, last.overlap, progress
        ).with_fissure_points(fissure_points.points_of(volumeNode))
        if last.corrected or not is_as_drawn(segments, len(found.model.classes)):
            found = found.corrected(edits.labels_in(segments, volumeNode, found.model.classes))
        return fill_outputs(volumeNode, found, segments)

    def pair(
        self,
        volumeNode: Node,
        secondVolumeNode: Node,
        expiration: bool = False,
        *,
        lungsNode: Node | None = None,
        lungSegmentIDs: Sequence[str] | None = None,
        model: Model | None = None,
        sensitivity: float = defaults.SENSITIVITY,
        overlap: float = defaults.OVERLAP,
        progress: Progress = silent,
    ) -> PairOutputs:
        """Register a second volume, a breath out or a later visit, and compare the two.

        The options are those of the first volume. Its lobes count if they were edited or mended.
        """
        from EmphysemaSVMLib.scene.edits import edited_lobes
        from EmphysemaSVMLib.scene.images import image_from_volume
        from EmphysemaSVMLib.scene.pair_outputs import fill_pair

        second = image_from_volume(secondVolumeNode)
        if secondVolumeNode is volumeNode:
            raise EmphysemaSVMError("The second scan is the first one. Choose another.")
        if lobes := edited_lobes(volumeNode):
            lungsNode, lungSegmentIDs = lobes, None
        first = self._detected(
            volumeNode,
            lungsNode,
            lungSegmentIDs,
            model,
            sensitivity,
            overlap,
            part(progress, 0, 0.3),
        )
        return fill_pair(
            volumeNode, lib.pair(first, second, expiration, progress=part(progress, 0.3, 1))
        )

    def _detected(
        self, volumeNode: Node, lungsNode: Node | None, lungSegmentIDs: Sequence[str] | None,
        model: Model | None, sensitivity: float, overlap: float, progress: Progress,
    ) -> Detection:  # fmt: skip
        """The last one is kept, so that measuring a correction computes no feature again."""
        from EmphysemaSVMLib.emphysema.model import chosen_model
        from EmphysemaSVMLib.scene.fissure_points import points_of
        from EmphysemaSVMLib.scene.images import image_from_volume, revision
        from EmphysemaSVMLib.scene.lung_segments import lung_mask, lungs_revision

        key = (
            *revision(volumeNode),
            lungs_revision(lungsNode, lungSegmentIDs),
            chosen_model(model).fingerprint,
            overlap,
        )
        if self._found is None or self._found[0] != key:
            mask = lung_mask(lungsNode, lungSegmentIDs, volumeNode)
            self._found = key, lib.detect(
                image_from_volume(volumeNode), model, mask,
                sensitivity=sensitivity, overlap=overlap, progress=progress,
            )  # fmt: skip
        if self._found[1].emphysema.sensitivity != sensitivity:
            self._found = key, self._found[1].with_sensitivity(sensitivity)
        if self._found[1].anatomy.chest:
            self._found = key, self._found[1].with_fissure_points(points_of(volumeNode))
        return self._found[1]

    def previewModel(
        self, volumeNode: Node | None, model: Model, progress: Progress = silent
    ) -> tuple[float, float] | None:
        """The percent of emphysema in the volume's last run, and under `model`. No node changes."""
        from EmphysemaSVMLib.scene.images import revision

        if not (volumeNode and self._found and self._found[0][:2] == revision(volumeNode)):
            return None
        before = self._found[1]
        return before.percent, before.with_model(model, progress).percent

    def forget(self) -> None:
        """Let go of the CT that was last worked on."""
        self._found = self._study = None

    def setSensitivity(self, outputs: Outputs, sensitivity: float) -> Outputs:
        """Update the nodes of an earlier `detect`, without computing any feature again."""
        from EmphysemaSVMLib.scene.outputs import fill_outputs

        if outputs.detection.uncorrected:
            raise EmphysemaSVMError(
                "These results hold your corrections, which another sensitivity would replace. "
                "Detect again to start afresh."
            )
        found = outputs.detection.with_sensitivity(sensitivity)
        if self._found and self._found[1] is outputs.detection:
            self._found = self._found[0], found
        return fill_outputs(outputs.volumeNode, found, with_lobes=False)

    @property
    def trainedModel(self) -> Model | None:
        """The last model trained in this scene. It is saved with the scene."""
        return self._model.get()

    @property
    def trainingSet(self) -> TrainingSet:
        """The examples gathered in this scene. They are saved with it."""
        return self._examples.get() or lib.TrainingSet()

    @trainingSet.setter
    def trainingSet(self, examples: TrainingSet) -> None:
        self._examples.set(examples)

    def addStudy(
        self,
        volumeNode: Node,
        segmentationNode: Node,
        classes: Mapping[str, str] | None = None,
        subject: str = "",
        *,
        lungsNode: Node | None = None,
        lungSegmentIDs: Sequence[str] | None = None,
    ) -> Painted:
        """Add painted segments to the training set. `classes` maps segment IDs to class names.

        Without `classes` they go by the segments' names; without `subject`, by DICOM patient.
        """
        from EmphysemaSVMLib.scene.examples import STUDY_KEY, assigned_segments, suggest_classes

        classes = suggest_classes(segmentationNode) if classes is None else classes
        segments = assigned_segments(segmentationNode, classes, volumeNode)
        study = self._studyOf(volumeNode, subject, lungsNode, lungSegmentIDs)
        painted = study.painted(segments)
        self.trainingSet = self.trainingSet.added(painted.regions)
        volumeNode.SetAttribute(STUDY_KEY, study.digest)
        return painted

    def countTiles(
        self,
        volumeNode: Node,
        segmentationNode: Node,
        segmentID: str,
        recipe: Recipe,
        *,
        lungsNode: Node | None = None,
        lungSegmentIDs: Sequence[str] | None = None,
    ) -> int:
        """How many tiles a segment would give; 0 if it is empty or outside the lungs."""
        from EmphysemaSVMLib.scene.examples import assigned_segments
        from EmphysemaSVMLib.training.tiling import label_tiles

        study = self._studyOf(volumeNode, "", lungsNode, lungSegmentIDs)
        segments = assigned_segments(segmentationNode, {segmentID: segmentID}, volumeNode)
        try:
            return len(label_tiles(study.painted(segments).regions, recipe, limit=False).tiles)
        except EmphysemaSVMError:
            return 0

    def _studyOf(
        self,
        volumeNode: Node,
        subject: str,
        lungsNode: Node | None,
        lungSegmentIDs: Sequence[str] | None,
    ) -> Study:
        """The last one is kept, since finding its lungs is most of the work."""
        from EmphysemaSVMLib.scene.examples import patient_of
        from EmphysemaSVMLib.scene.images import image_from_volume, revision
        from EmphysemaSVMLib.scene.lung_segments import lung_mask, lungs_revision

        lungs = lungs_revision(lungsNode, lungSegmentIDs)
        key = (*revision(volumeNode), subject := subject or patient_of(volumeNode), lungs)
        if self._study is None or self._study[0] != key:
            mask = lung_mask(lungsNode, lungSegmentIDs, volumeNode)
            self._study = key, lib.Study(image_from_volume(volumeNode), subject, mask)
        return self._study[1]

    def train(
        self, recipe: Recipe | None = None, base: Model | None = None, progress: Progress = silent
    ) -> Training:
        """Train on the training set. `trainedModel` changes only if that succeeds."""
        training = lib.train(self.trainingSet.regions, recipe, base=base, progress=progress)
        self._model.set(training.model)
        return training
