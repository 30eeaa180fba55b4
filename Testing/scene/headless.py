"""A real MRML scene on slicer-core, wired as the desktop application wires its own."""

from contextlib import contextmanager

import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.scene.images import fill_volume, voxels
from EmphysemaSVMLib.scene.nodes import SEGMENTATION, find_output


@contextmanager
def new_scene(cache_folder):
    slicer.mrmlScene = scene = slicer.vtkMRMLScene()
    cache, manager = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(cache_folder))
    manager.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(manager)
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    logics = {
        "Colors": slicer.vtkMRMLColorLogic(),
        "Volumes": slicer.vtkSlicerVolumesLogic(),
        "Markups": slicer.vtkSlicerMarkupsLogic(),
        "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic(),
    }
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
    logics["Colors"].AddDefaultColorNodes()
    try:
        yield scene
    finally:
        scene.Clear()


def add_volume(image, name="CT"):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    fill_volume(node, image)
    node.CreateDefaultDisplayNodes()
    return node


def save_and_reload(scene, folder):
    bundle = str(folder / "scene.mrb")
    assert scene.WriteToMRB(bundle)
    scene.Clear()
    assert scene.ReadFromMRB(bundle, True)


def erase_emphysema(volume, slices=slice(None)):
    """Paint normal lung over it, in the layer that the result's segments share."""
    layer = find_output(volume, SEGMENTATION).GetBinaryLabelmapInternalRepresentation("normal")
    labels = voxels(layer)[slices]
    labels[labels > 1] = 1
    layer.Modified()


def paint(masks, node=None):
    """Add a segment for each (name, image), through Slicer's own import."""
    scene = slicer.mrmlScene
    node = node or scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Painted")
    node.CreateDefaultDisplayNodes()
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    for name, mask in masks.items():
        fill_volume(labelmap, mask)
        if not node.GetSegmentation().GetSegment(name):
            node.GetSegmentation().AddEmptySegment(name, name)
        (ids := vtk.vtkStringArray()).InsertNextValue(name)
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        assert logic.ImportLabelmapToSegmentationNode(labelmap, node, ids)
    scene.RemoveNode(labelmap)
    return node
