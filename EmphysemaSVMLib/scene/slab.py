"""A thin minimum-intensity projection, in every slice view."""

import numpy as np
import slicer.util
import vtk

from EmphysemaSVMLib.scene.nodes import Node

_SLAB_MM = 5.0


def show_slab(volume: Node, visible: bool) -> None:
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        with slicer.util.NodeModify(view):
            view.SetSlabReconstructionEnabled(visible)
            if visible:
                view.SetSlabReconstructionType(vtk.VTK_IMAGE_SLAB_MIN)
                _set_thickness(view, volume)


def shows_slab() -> bool:
    return any(
        view.GetSlabReconstructionEnabled()
        and view.GetSlabReconstructionType() == vtk.VTK_IMAGE_SLAB_MIN
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode")
    )


def _set_thickness(view: Node, volume: Node) -> None:
    """Slicer takes one sample for each whole slice of the thickness, but oversampling packs them
    closer together. So both are set, for an odd number of samples that reach across the slab.
    """
    normal = slicer.util.arrayFromVTKMatrix(view.GetXYToRAS())[:3, 2]
    spacing_mm = _spacing_mm(view, volume, normal)
    step_mm = min(spacing_mm, _SLAB_MM / 2)
    samples = 2 * int(_SLAB_MM / 2 / step_mm + 0.4) + 1
    view.SetSlabReconstructionThickness((samples + 0.1) * spacing_mm)
    view.SetSlabReconstructionOversamplingFactor(spacing_mm * np.linalg.norm(normal) / step_mm)


def _spacing_mm(view: Node, volume: Node, normal: np.ndarray) -> float:
    if view.GetSliceSpacingMode() == view.PrescribedSliceSpacingMode:
        return float(view.GetPrescribedSliceSpacing()[2])
    volume.GetIJKToRASDirectionMatrix(matrix := vtk.vtkMatrix4x4())
    along = np.abs(normal @ slicer.util.arrayFromVTKMatrix(matrix)[:3, :3])
    return float(volume.GetSpacing()[along.argmax()])
