"""The panel's tests mean something only while the stand-ins refuse what PythonQt refuses."""

import pytest
import slicer

from Testing.scene.headless import add_volume


@pytest.fixture
def qt(user):
    import qt

    return qt


def test_a_property_hides_its_getter(qt):
    label = qt.QLabel("lung")
    assert label.text == "lung"
    with pytest.raises(TypeError):
        label.text()


def test_unknown_members_are_refused(qt):
    with pytest.raises(AttributeError):
        qt.QLabel().txet = "lung"
    with pytest.raises(AttributeError):
        qt.QTableWidgetItem().text = "lung"
    with pytest.raises(AttributeError):
        slicer.qMRMLNodeComboBox().setNodeTypes(["vtkMRMLScalarVolumeNode"])
    with pytest.raises(AttributeError):
        qt.QSpinBox().connect("valueChanged(double)", print)


def test_surplus_arguments_are_dropped_and_defaults_are_filled(qt):
    box, calls = qt.QSpinBox(), []
    box.connect("valueChanged(int)", lambda: calls.append("none"))
    box.connect("valueChanged(int)", lambda name="default": calls.append(name))
    box.value = 3
    assert calls == ["none", 3]


def test_a_selector_is_empty_until_it_has_a_scene(qt, scene, phantom):
    volume = add_volume(phantom.image)
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
    assert selector.currentNode() is None
    selector.setMRMLScene(scene)
    assert selector.currentNode() is volume


def test_slicers_own_dialog_functions_reach_the_user(user):
    slicer.util.errorDisplay("No lungs.")
    user.agrees = False
    assert not slicer.util.confirmOkCancelDisplay("Sure?")
    assert user.messages == ["No lungs.", "Sure?"]
