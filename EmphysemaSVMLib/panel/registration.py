"""What the module adds to Slicer's other modules. Runs at every start, so it stays light."""

import logging
from typing import Any

import qt
import slicer
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.resources import RESOURCES

_CATEGORY = "EmphysemaSVM"
_PHANTOM = "SyntheticChestPhantom"
_LUNG_WINDOW_HU, _LUNG_LEVEL_HU = 1400, -500


def register() -> None:
    """Safe to repeat: both modules keep one entry for each name."""
    register_phantom()
    load_terminology(slicer.util.getModuleLogic("Terminologies"))


def register_phantom() -> None:
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category=_CATEGORY,
        sampleName=_PHANTOM,
        uris="",  # Nothing is fetched, but Sample Data refuses None.
        nodeNames=_PHANTOM,
        customDownloader=_show_phantom,
        thumbnailFileName=str(RESOURCES / "Icons" / f"{_PHANTOM}.png"),
    )
    if opened := getattr(slicer.modules, "SampleDataWidget", None):
        _add_button(opened)


def _add_button(sample_data: Any) -> None:
    """Sample Data draws its buttons once, and may have done so before this module was added."""
    layout = getattr(sample_data, "categoryLayout", None)
    name = f"{_CATEGORY}CollapsibleGroupBox"
    if layout is None or slicer.util.findChildren(sample_data.parent, name):
        return
    # The button gets its own layout, since a full redraw would drop Sample Data's box for URLs.
    holder = qt.QWidget()
    layout.addWidget(holder)
    own = qt.QVBoxLayout(holder)
    own.setContentsMargins(0, 0, 0, 0)
    sources = {_CATEGORY: slicer.modules.sampleDataSources[_CATEGORY]}
    sample_data.setCategoriesFromSampleDataSources(own, sources, sample_data.logic)


def load_terminology(terminologies: Any) -> None:
    path = RESOURCES / "Terminology" / "EmphysemaSVM.term.json"
    if not terminologies.LoadTerminologyFromFile(str(path)):
        logging.warning("The emphysema codes could not be loaded from %s.", path)


def load_phantom() -> Any:
    """Add the phantom to the scene in a lung window, and return its node."""
    from EmphysemaSVMLib.anatomy.phantom import chest_phantom
    from EmphysemaSVMLib.scene.images import fill_volume

    image, scene = chest_phantom().image, slicer.mrmlScene
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(_PHANTOM))
    node.SetDescription(_("A synthetic chest CT, made by a program. It shows no real person."))
    fill_volume(node, image)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevel(_LUNG_WINDOW_HU, _LUNG_LEVEL_HU)
    return node


def _show_phantom(source: Any) -> None:
    with slicer.util.tryWithErrorDisplay(_("The phantom could not be made."), waitCursor=True):
        slicer.util.setSliceViewerLayers(background=load_phantom(), fit=True)
