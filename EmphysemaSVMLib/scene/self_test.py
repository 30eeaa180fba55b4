"""The body of EmphysemaSVMTest. Needs only a scene: no window, no network and no data files."""

from importlib.util import find_spec
from unittest import TestCase

import numpy as np
import SimpleITK as sitk
import slicer
import slicer.util
import vtk
from scipy import ndimage

from EmphysemaSVMLib.anatomy.phantom import Phantom, chest_phantom
from EmphysemaSVMLib.anatomy.sides import LEFT
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL
from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.scene.images import fill_volume
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from EmphysemaSVMLib.scene.nodes import Node
from EmphysemaSVMLib.scene.outputs import Outputs

_DABS = 4
_BRUSH_RADIUS_PX = 12


def check_detection(case: TestCase, logic: EmphysemaSVMLogic) -> None:
    phantom, volume = _add_phantom(seed=0)
    _check_outputs(case, logic.detect(volume), phantom, volume)


def check_retraining(case: TestCase, logic: EmphysemaSVMLogic) -> None:
    """Train on one phantom and detect on another."""
    if find_spec("sklearn") is None:
        case.skipTest('Retraining needs scikit-learn: slicer.util.pip_install("scikit-learn")')
    phantom, volume = _add_phantom(seed=0)
    truth = {NORMAL: phantom.lungs == LEFT, EMPHYSEMA: phantom.emphysema}
    painted = logic.addStudy(volume, _paint(phantom, truth))
    case.assertEqual(len(painted.regions), _DABS * len(truth))

    fingerprint = logic.train().model.fingerprint
    case.assertNotEqual(fingerprint, bundled_model().fingerprint)
    unseen, volume = _add_phantom(seed=1)
    outputs = logic.detect(volume, model=logic.trainedModel)
    case.assertEqual(outputs.detection.model.fingerprint, fingerprint)
    _check_outputs(case, outputs, unseen, volume)


def _check_outputs(case: TestCase, outputs: Outputs, phantom: Phantom, volume: Node) -> None:
    labels = slicer.util.arrayFromVolume(outputs.labelmapNode)
    lungs, emphysema = labels > 0, labels > 1
    case.assertGreater(_dice(lungs, phantom.lungs > 0), 0.9, "The lungs were not found.")
    case.assertGreater(_dice(emphysema, phantom.emphysema), 0.7, "The emphysema was not found.")
    case.assertLess(emphysema[phantom.lungs == LEFT].mean(), 0.02, "Healthy lung was marked.")

    exported = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    outputs.segmentationNode.GetSegmentation().GetSegmentIDs(ids := vtk.vtkStringArray())
    slicer.vtkSlicerSegmentationsModuleLogic.ExportSegmentsToLabelmapNode(
        outputs.segmentationNode,
        ids,
        exported,
        volume,
        slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY,
    )
    same = np.array_equal(slicer.util.arrayFromVolume(exported), labels)
    slicer.mrmlScene.RemoveNode(exported)
    case.assertTrue(same, "The segments and the labelmap differ.")

    percent = outputs.tableNode.GetTable().GetColumnByName("Emphysema (%)").GetValue(0)
    case.assertAlmostEqual(percent, 100 * emphysema[lungs].mean(), delta=0.1)


def _dice(a: Array, b: Array) -> float:
    return float(2 * (a & b).sum() / (a.sum() + b.sum()))


def _add_phantom(seed: int) -> tuple[Phantom, Node]:
    phantom = chest_phantom(shape=(24, 256, 320), spacing_mm=(10, 1, 1), seed=seed)
    volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", f"Synthetic {seed}")
    fill_volume(volume, phantom.image)
    volume.CreateDefaultDisplayNodes()
    return phantom, volume


def _paint(phantom: Phantom, truth: dict[str, Array]) -> Node:
    """A segment for each class, brought in through Slicer's own import."""
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Painted")
    node.CreateDefaultDisplayNodes()
    labels, ids = np.zeros_like(phantom.lungs), vtk.vtkStringArray()
    for label, (name, where) in enumerate(truth.items(), 1):
        labels[_dabs(where)] = label
        ids.InsertNextValue(node.GetSegmentation().AddEmptySegment(name, name))
    image = sitk.GetImageFromArray(labels)
    image.CopyInformation(phantom.image)
    fill_volume(labelmap := scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode"), image)
    slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, node, ids)
    scene.RemoveNode(labelmap)
    return node


def _dabs(where: Array) -> Array:
    """Separate dabs of a round brush, each on one slice, at the deepest points of `where`."""
    depth = np.array([ndimage.distance_transform_edt(plane) for plane in where])
    rows, columns = np.indices(where.shape[1:])
    dabs = np.zeros_like(where)
    for _ in range(_DABS):
        index, row, column = map(int, np.unravel_index(depth.argmax(), depth.shape))
        distance = np.hypot(rows - row, columns - column)
        dabs[index] |= distance <= _BRUSH_RADIUS_PX
        depth[max(index - 1, 0) : index + 2, distance < 2.5 * _BRUSH_RADIUS_PX] = 0
    return dabs & where
