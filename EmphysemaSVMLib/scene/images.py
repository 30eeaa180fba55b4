"""MRML nodes to images and back. Slicer's RAS meets ITK's LPS here and nowhere else."""

import numpy as np
import SimpleITK as sitk
import slicer
import slicer.util
import vtk
from vtk.util import numpy_support

from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.ct.phantom import SYNTHETIC_KEY
from EmphysemaSVMLib.ct.volume import Grid
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.scene.nodes import Node

_SWAP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def image_from_volume(node: Node) -> sitk.Image:
    """In the node's own coordinates, before any parent transform."""
    _check_volume(node)
    node.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    image = _image(voxels(node.GetImageData()), slicer.util.arrayFromVTKMatrix(matrix))
    if node.GetAttribute(SYNTHETIC_KEY):
        image.SetMetaData(SYNTHETIC_KEY, "true")
    return image


def _check_volume(node: Node) -> None:
    if node is None or not node.IsA("vtkMRMLVolumeNode") or node.IsA("vtkMRMLLabelMapVolumeNode"):
        raise EmphysemaSVMError("Select a CT volume.")
    if node.GetImageData() is None:
        raise EmphysemaSVMError("The selected volume is empty. Load a CT into it.")


def revision(node: Node) -> tuple[object, ...]:
    """Changes whenever `image_from_volume` would."""
    _check_volume(node)
    node.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    return node.GetImageData().GetMTime(), slicer.util.arrayFromVTKMatrix(matrix).tobytes()


def image_from_segment(segmentation: Node, segment_id: str, volume: Node) -> sitk.Image:
    """The segment in the volume's coordinates, through both nodes' transforms."""
    if segmentation.GetSegmentation().GetSegment(segment_id) is None:
        raise EmphysemaSVMError(f'The segmentation has no segment with the ID "{segment_id}".')
    segmentation.CreateBinaryLabelmapRepresentation()
    segmentation.GetBinaryLabelmapRepresentation(segment_id, mask := slicer.vtkOrientedImageData())
    if mask.IsEmpty():
        return sitk.Image(1, 1, 1, sitk.sitkUInt8)
    parents = segmentation.GetParentTransformNode(), volume.GetParentTransformNode()
    if parents[0] is not parents[1]:
        between = vtk.vtkGeneralTransform()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, between)
        slicer.vtkOrientedImageDataResample.TransformOrientedImage(mask, between)
    mask.GetImageToWorldMatrix(matrix := vtk.vtkMatrix4x4())
    to_ras = slicer.util.arrayFromVTKMatrix(matrix)
    to_ras[:, 3] = to_ras @ (*mask.GetExtent()[::2], 1)
    return _image((voxels(mask) != 0).view(np.uint8), to_ras)


def fill_volume(node: Node, image: sitk.Image) -> None:
    node.SetIJKToRASMatrix(ijk_to_ras(Grid.of(image)))
    slicer.util.updateVolumeFromArray(node, sitk.GetArrayViewFromImage(image))
    if image.HasMetaDataKey(SYNTHETIC_KEY):
        node.SetAttribute(SYNTHETIC_KEY, "true")


def ijk_to_ras(grid: Grid) -> vtk.vtkMatrix4x4:
    to_lps = np.eye(4)
    to_lps[:3, :3], to_lps[:3, 3] = np.reshape(grid.direction, (3, 3)) * grid.spacing, grid.origin
    return slicer.util.vtkMatrixFromArray(_SWAP_RAS_LPS @ to_lps)


def voxels(data: vtk.vtkImageData) -> Array:
    """A writable (K, J, I) view; with a fourth axis if the voxels have several components."""
    flat = numpy_support.vtk_to_numpy(data.GetPointData().GetScalars())
    return flat.reshape(*data.GetDimensions()[::-1], *flat.shape[1:])


def _image(array: Array, to_ras: Array) -> sitk.Image:
    to_lps = (_SWAP_RAS_LPS @ to_ras)[:3]
    spacing = np.linalg.norm(to_lps[:, :3], axis=0)
    image = sitk.GetImageFromArray(array, isVector=array.ndim > 3)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(to_lps[:, 3].tolist())
    image.SetDirection((to_lps[:, :3] / spacing).ravel().tolist())
    return image
