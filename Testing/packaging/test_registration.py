import importlib

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import slicer.util

from EmphysemaSVMLib import chest_phantom
from EmphysemaSVMLib.core.classes import KNOWN, NORMAL
from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY
from EmphysemaSVMLib.reports.segments import terminology
from Testing import desktop


@pytest.fixture
def registration():
    desktop.install()
    return importlib.import_module("EmphysemaSVMLib.panel.registration")


def test_the_sample_button_shows_a_phantom_marked_as_synthetic(registration, scene):
    from SampleData import SampleDataLogic

    view = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    registration.register_phantom()
    source = SampleDataLogic.sources[-1]
    assert isinstance(source["uris"], str)  # the real registry fails on None
    source["customDownloader"](source)
    node = scene.GetNodeByID(view.GetBackgroundVolumeID())
    assert "Synthetic" in node.GetName() and node.GetAttribute(SYNTHETIC_KEY)
    assert node.GetDisplayNode().GetLevel() == -500
    expected = sitk.GetArrayFromImage(chest_phantom().image)
    assert np.array_equal(slicer.util.arrayFromVolume(node), expected)


@pytest.mark.parametrize("name", [*sorted(KNOWN.keys() - {NORMAL}), "a class of the user's"])
def test_emphysema_entries_resolve_in_our_dictionary(registration, name):
    logic, entry = slicer.vtkSlicerTerminologiesModuleLogic(), slicer.vtkSlicerTerminologyEntry()
    registration.load_terminology(logic)
    assert logic.DeserializeTerminologyEntry(terminology(name, 2), entry)
    context, category = entry.GetTerminologyContextName(), slicer.vtkSlicerTerminologyCategory()
    assert logic.GetNthCategoryInTerminology(context, 0, category)
    assert category.GetCodeValue() == entry.GetCategoryObject().GetCodeValue()
    types = {}
    for index in range(logic.GetNumberOfTypesInTerminologyCategory(context, category)):
        found = slicer.vtkSlicerTerminologyType()
        assert logic.GetNthTypeInTerminologyCategory(context, category, index, found)
        types[found.GetCodeValue()] = found.GetCodeMeaning()
    assert types[entry.GetTypeObject().GetCodeValue()] == entry.GetTypeObject().GetCodeMeaning()


def test_the_button_joins_a_sample_data_that_is_already_open(registration, monkeypatch):
    from Testing.desktop.scripted import SampleDataWidget

    monkeypatch.setattr(slicer.modules, "sampleDataSources", {"General": [{"sampleName": "CT"}]})
    opened = SampleDataWidget()
    monkeypatch.setattr(slicer.modules, "SampleDataWidget", opened, raising=False)
    for _ in range(2):
        registration.register_phantom()
    buttons = slicer.util.findChildren(opened.parent, className="QToolButton")
    assert sorted(button.text for button in buttons) == ["CT", "SyntheticChestPhantom"]
    assert slicer.util.findChildren(opened.parent, title="Load data from URL")
