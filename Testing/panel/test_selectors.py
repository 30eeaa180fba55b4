from EmphysemaSVMLib.scene import nodes
from Testing.panel.driving import click, settle
from Testing.scene.headless import add_volume, paint


def offered(selector):
    return [selector.nodeFromIndex(index).GetName() for index in range(selector.nodeCount())]


def test_removing_the_ct_chooses_no_other_until_one_is_loaded(
    opened, ui, ct, phantom, painted, scene
):
    add_volume(phantom.image, "Another")
    for selector in (ui.lungsSelector, ui.examplesSelector):
        selector.setCurrentNode(paint(painted))
    scene.RemoveNode(ct)
    settle()
    opened[0].enter()
    selectors = ui.volumeSelector, ui.lungsSelector, ui.examplesSelector
    assert [selector.currentNode() for selector in selectors] == [None] * 3
    assert not ui.detectButton.enabled
    ui.lungsSelector.setCurrentNode(paint(painted))
    loaded = add_volume(phantom.image, "Loaded")
    settle()
    assert [selector.currentNode() for selector in selectors] == [loaded, None, None]


def test_removing_another_node_leaves_the_choices(ui, ct, phantom, painted, scene):
    others, own = [add_volume(phantom.image, "Another"), paint(painted)], paint(painted)
    ui.lungsSelector.setCurrentNode(own)
    for other in others:
        scene.RemoveNode(other)
    settle()
    assert ui.volumeSelector.currentNode() is ct and ui.lungsSelector.currentNode() is own


def test_our_own_maps_are_never_offered_as_inputs(ui, detected, scene):
    click(ui.probabilityButton)
    click(ui.laaButton)
    assert offered(ui.volumeSelector) == ["CT"]
    assert offered(ui.lungsSelector) == offered(ui.examplesSelector) == [nodes.SEGMENTATION]
    scene.RemoveNode(detected)
    settle()
    assert ui.volumeSelector.currentNode() is None and ui.headlineLabel.text == "No results yet."


def test_removing_the_ct_while_the_slider_moves_ends_the_preview(ui, detected, scene, user):
    layers = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    ui.sensitivitySlider.value = 0.9
    assert layers.GetLabelVolumeID()
    scene.RemoveNode(detected)
    assert layers.GetLabelVolumeID() is None and not user.messages
