"""MRML nodes to images and back. Slicer's RAS meets ITK's LPS here and nowhere else."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
import slicer
import slicer.util
import vtk
from vtk.util import numpy_support

from EmphysemaSVMLib.core.arrays import Array, Box
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.scan import (
    CONTRAST_KEY,
    CT_KERNEL_KEY,
    EXPOSURE_KEY,
    KVP_KEY,
    SYNTHETIC_KEY,
    THICKNESS_KEY,
    contrast_of,
)
from EmphysemaSVMLib.scene.nodes import Node, segment_named, segments_of

_DICOM_TAGS = {
    THICKNESS_KEY: "0018,0050",
    CT_KERNEL_KEY: "0018,1210",
    KVP_KEY: "0018,0060",
    EXPOSURE_KEY: "0018,1152",
    CONTRAST_KEY: "0018,0010",
}
_SWAP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def image_from_volume(node: Node) -> sitk.Image:
    """In the node's own coordinates, before any parent transform."""
    _check_volume(node)
    image = _image(voxels(node.GetImageData()), _to_ras(node))
    if node.GetAttribute(SYNTHETIC_KEY):
        image.SetMetaData(SYNTHETIC_KEY, "true")
    database = getattr(slicer, "dicomDatabase", None)  # absent without the DICOM module
    if database and (uids := (node.GetAttribute("DICOM.instanceUIDs") or "").split()):
        for key, tag in _DICOM_TAGS.items():
            if value := database.instanceValue(uids[len(uids) // 2], tag).strip():
                image.SetMetaData(key, contrast_of(value) if key == CONTRAST_KEY else value)
    return image


def _check_volume(node: Node) -> None:
    if not isinstance(node, slicer.vtkMRMLVolumeNode) or node.IsA("vtkMRMLLabelMapVolumeNode"):
        raise EmphysemaSVMError("Select a CT volume.")
    if node.GetImageData() is None:
        raise EmphysemaSVMError("The selected volume is empty. Load a CT into it.")


def revision(node: Node) -> tuple[object, ...]:
    """Changes whenever `image_from_volume` would."""
    _check_volume(node)
    return node.GetImageData().GetMTime(), _to_ras(node).tobytes()


def painting(segmentation: Node) -> list[object]:
    """Changes with every brush stroke, new name or move."""
    segments = segments_of(segmentation).values()
    layers = (segment.GetRepresentation("Binary labelmap") for segment in segments)
    parent = segmentation.GetParentTransformNode()
    return [
        *(layer.GetMTime() for layer in layers if layer),
        *(segment.GetName() for segment in segments),
        parent and parent.GetTransformToWorldMTime(),
    ]


def lies_on(node: Node, grid: Grid) -> bool:
    """False once the volume is cropped or resampled, or a transform is hardened into it."""
    data, expected = node.GetImageData(), slicer.util.arrayFromVTKMatrix(ijk_to_ras(grid))
    return bool(data and data.GetDimensions() == grid.size and np.allclose(_to_ras(node), expected))


def _to_ras(node: Node) -> Array:
    node.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    return slicer.util.arrayFromVTKMatrix(matrix)


def image_from_segment(segmentation: Node, segment_id: str, volume: Node) -> sitk.Image:
    """The segment in the volume's coordinates, through both nodes' transforms."""
    segment_named(segmentation, segment_id)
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
    give_voxels(node, sitk.GetArrayFromImage(image), Grid.of(image))
    if image.HasMetaDataKey(SYNTHETIC_KEY):
        node.SetAttribute(SYNTHETIC_KEY, "true")


def give_voxels(node: Node, stored: Array, grid: Grid) -> None:
    """The volume takes over the (K, J, I) array, which is not copied."""
    node.SetIJKToRASMatrix(ijk_to_ras(grid))
    node.SetAndObserveImageData(_holding(vtk.vtkImageData(), stored, (0, 0, 0)))


def segment_layer(oriented: Array, box: Box, grid: Grid) -> vtk.vtkImageData:
    """A copy of one box of an oriented array, as segments keep their voxels."""
    layer = slicer.vtkOrientedImageData()
    layer.SetImageToWorldMatrix(ijk_to_ras(grid))
    ends = grid.index_of([s.start for s in box]), grid.index_of([s.stop - 1 for s in box])
    first = np.min(ends, axis=0).astype(int)[::-1].tolist()
    return _holding(layer, grid.stored(oriented[box]).copy(), first)


def _holding(data: vtk.vtkImageData, stored: Array, first: Sequence[int]) -> vtk.vtkImageData:
    spans = zip(first[::-1], stored.shape[::-1], strict=True)
    data.SetExtent([end for start, length in spans for end in (start, start + length - 1)])
    data.GetPointData().SetScalars(numpy_support.numpy_to_vtk(stored.ravel()))
    return data


def ijk_to_ras(grid: Grid) -> vtk.vtkMatrix4x4:
    to_lps = np.eye(4)
    to_lps[:3, :3], to_lps[:3, 3] = np.reshape(grid.direction, (3, 3)) * grid.spacing, grid.origin
    return slicer.util.vtkMatrixFromArray(_SWAP_RAS_LPS @ to_lps)


def lps_of(ras_mm: Sequence[float]) -> list[float]:
    return (_SWAP_RAS_LPS[:3, :3] @ ras_mm).tolist()


def voxels(data: vtk.vtkImageData) -> Array:
    """A writable (K, J, I) view; with a fourth axis if the voxels have several components."""
    flat = numpy_support.vtk_to_numpy(data.GetPointData().GetScalars())
    return flat.reshape(*data.GetDimensions()[::-1], *flat.shape[1:])


def _image(array: Array, to_ras: Array) -> sitk.Image:
    image = sitk.GetImageFromArray(array, isVector=array.ndim > 3)
    return _grid(image.GetSize(), to_ras).place(image)


def grid_of(volume: Node) -> Grid:
    _check_volume(volume)
    return _grid(volume.GetImageData().GetDimensions(), _to_ras(volume))


def _grid(size: tuple[int, ...], to_ras: Array) -> Grid:
    to_lps = (_SWAP_RAS_LPS @ to_ras)[:3]
    spacing = np.linalg.norm(to_lps[:, :3], axis=0)
    fields = to_lps[:, 3], spacing, (to_lps[:, :3] / spacing).ravel()
    return Grid(size, *(tuple(field.tolist()) for field in fields))
