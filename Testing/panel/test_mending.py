import pytest
import slicer

from EmphysemaSVMLib import chest_phantom, read_fissure_points
from EmphysemaSVMLib.scene import nodes
from Testing.panel.driving import choose, click, settle
from Testing.scene.headless import add_volume, erase_emphysema, save_and_reload

IN_RAS = [(-60, -40, 20), (-100, 0, -10), (-70, 30, -40)]


def left_upper_ml(volume):
    table = nodes.find_output(volume, nodes.TABLE).GetTable()
    row = table.GetColumn(0).LookupValue("Left upper lobe")
    return table.GetColumnByName("Volume (mL)").GetValue(row)


def test_points_mend_the_lobes_and_outlast_the_scene(ui, user, scene, tmp_path):
    volume = add_volume(chest_phantom().image)
    click(ui.detectButton)
    before, interaction = (
        left_upper_ml(volume),
        scene.GetNodeByID("vtkMRMLInteractionNodeSingleton"),
    )
    assert not ui.mendButton.enabled and "Place points" in ui.mendButton.toolTip
    click(ui.placeButton)
    choose(ui.fissureCombo, "Left oblique")
    assert interaction.GetCurrentInteractionMode() == interaction.Place
    points = scene.GetNodeByID(
        scene.GetNodeByID("vtkMRMLSelectionNodeSingleton").GetActivePlaceNodeID()
    )
    for at in IN_RAS:
        points.AddControlPoint(at)
    erase_emphysema(volume)
    click(ui.mendButton)
    assert not user.messages and interaction.GetCurrentInteractionMode() != interaction.Place
    assert abs((after := left_upper_ml(volume)) - before) > 50
    assert "Left oblique fissure: through your points" in ui.sourceLabel.text
    assert "0.0% of the lungs" in ui.headlineLabel.text

    save_and_reload(scene, tmp_path)
    settle()
    click(ui.detectButton)
    volume = ui.volumeSelector.currentNode()
    assert left_upper_ml(volume) == after
    nodes.find_output(volume, nodes.POINTS).RemoveAllControlPoints()
    click(ui.mendButton)
    assert not user.messages and left_upper_ml(volume) == before


def test_there_is_nothing_to_mend_without_lobes(ui, detected):
    assert not ui.placeButton.enabled and "No lobes" in ui.placeButton.toolTip


@pytest.mark.parametrize(("kind", "name"), [("Json", "F.mrk.json"), ("Fiducial", "F.fcsv")])
def test_points_are_read_as_slicer_saves_them(scene, tmp_path, kind, name):
    points = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    points.AddControlPoint(IN_RAS[0], "Left, oblique")
    points.UnsetNthControlPointPosition(points.AddControlPoint(IN_RAS[1]))
    storage = scene.AddNode(getattr(slicer, f"vtkMRMLMarkups{kind}StorageNode")())
    storage.SetFileName(str(tmp_path / name))
    assert storage.WriteData(points)
    assert read_fissure_points(tmp_path / name) == {"Left, oblique": [[60, 40, 20]]}
