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
from EmphysemaSVMLib.core.grid import Grid, on_grid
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
from EmphysemaSVMLib.scene.slices import Slices

_DICOM_TAGS = {
    THICKNESS_KEY: "0018,0050",
    CT_KERNEL_KEY: "0018,1210",
    KVP_KEY: "0018,0060",
    EXPOSURE_KEY: "0018,1152",
    CONTRAST_KEY: "0018,0010",
}
_SWAP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def image_from_volume(node: Node) -> sitk.Image:
    """The image with its slices where they truly lie, before any other parent transform."""
    slices = slices_of(node)
    stored = slices.to_true(voxels(node.GetImageData()))
    image = slices.true.place(sitk.GetImageFromArray(stored, isVector=stored.ndim > 3))
    if node.GetAttribute(SYNTHETIC_KEY):
        image.SetMetaData(SYNTHETIC_KEY, "true")
    # Slicer has no database without its DICOM module.
    database = getattr(slicer, "dicomDatabase", None)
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
    slices = slices_of(node)
    return node.GetImageData().GetMTime(), (slices.true, slices.slice_of_plane.tobytes())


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
    if not node.GetImageData() or (now := grid_of(node)).size != grid.size:
        return False
    return np.allclose(*(slicer.util.arrayFromVTKMatrix(ijk_to_ras(own)) for own in (now, grid)))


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
    image, slices = _image((voxels(mask) != 0).view(np.uint8), to_ras), slices_of(volume)
    if not slices.moved:
        return image
    stored = slices.own.stored(on_grid(image, slices.own))
    return slices.true.place(sitk.GetImageFromArray(slices.to_true(stored)))


def fill_volume(node: Node, image: sitk.Image) -> None:
    give_voxels(node, sitk.GetArrayFromImage(image), Grid.of(image))
    if image.HasMetaDataKey(SYNTHETIC_KEY):
        node.SetAttribute(SYNTHETIC_KEY, "true")


def give_voxels(node: Node, stored: Array, grid: Grid) -> None:
    """The volume takes over the (K, J, I) array, which is not copied."""
    node.SetIJKToRASMatrix(ijk_to_ras(grid))
    node.SetAndObserveImageData(_holding(vtk.vtkImageData(), stored, (0, 0, 0)))


def fill_over(node: Node, oriented: Array, volume: Node) -> None:
    """Fill a node with values for each voxel of a volume's scan."""
    slices = slices_of(volume)
    give_voxels(node, np.ascontiguousarray(slices.to_own(oriented)), slices.own)


def segment_layer(oriented: Array, box: Box, slices: Slices) -> vtk.vtkImageData:
    """A copy of one box of an oriented array, as segments keep their voxels."""
    grid = slices.own
    if slices.moved:
        oriented = grid.orient(slices.to_own(oriented))
        box = tuple(slice(0, length) for length in oriented.shape)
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


def grid_transform(displacement: sitk.Image) -> vtk.vtkGridTransform:
    """ITK's displacement field as Slicer keeps one."""
    vectors = sitk.GetArrayViewFromImage(displacement) * _SWAP_RAS_LPS.diagonal()[:3]
    to_ras, grid = (
        slicer.util.arrayFromVTKMatrix(ijk_to_ras(Grid.of(displacement))),
        vtk.vtkImageData(),
    )
    grid.SetDimensions(displacement.GetSize())
    grid.SetOrigin(to_ras[:3, 3])
    grid.SetSpacing(displacement.GetSpacing())
    grid.GetPointData().SetScalars(numpy_support.numpy_to_vtk(vectors.reshape(-1, 3), deep=True))
    directions = np.eye(4)
    directions[:3, :3] = to_ras[:3, :3] / displacement.GetSpacing()
    transform = slicer.vtkOrientedGridTransform()
    transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(directions))
    transform.SetDisplacementGridData(grid)
    return transform


def lps_of(ras_mm: Sequence[float] | Array) -> list[float]:
    """Turn a point from RAS into LPS. The same call turns LPS into RAS."""
    return (_SWAP_RAS_LPS[:3, :3] @ ras_mm).tolist()


def voxels(data: vtk.vtkImageData) -> Array:
    """A writable (K, J, I) view; with a fourth axis if the voxels have several components."""
    flat = numpy_support.vtk_to_numpy(data.GetPointData().GetScalars())
    return flat.reshape(*data.GetDimensions()[::-1], *flat.shape[1:])


def _image(array: Array, to_ras: Array) -> sitk.Image:
    image = sitk.GetImageFromArray(array, isVector=array.ndim > 3)
    return _grid(image.GetSize(), to_ras).place(image)


def grid_of(volume: Node) -> Grid:
    """The grid of the image that `image_from_volume` gives."""
    return slices_of(volume).true


def slices_of(volume: Node) -> Slices:
    _check_volume(volume)
    own, parent = (
        _grid(volume.GetImageData().GetDimensions(), _to_ras(volume)),
        volume.GetParentTransformNode(),
    )
    if parent is None or parent.IsLinear():
        return Slices.of(own, None)
    warp = parent.GetTransformToParent()
    return Slices.of(own, lambda lps_mm: lps_of(warp.TransformPoint(lps_of(lps_mm))))


def _grid(size: tuple[int, ...], to_ras: Array) -> Grid:
    to_lps = (_SWAP_RAS_LPS @ to_ras)[:3]
    spacing = np.linalg.norm(to_lps[:, :3], axis=0)
    fields = to_lps[:, 3], spacing, (to_lps[:, :3] / spacing).ravel()
    return Grid(size, *(tuple(field.tolist()) for field in fields))
