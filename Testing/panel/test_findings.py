import numpy as np
import pytest
import SimpleITK as sitk
import slicer.util
import vtk
from PyQt5 import QtGui, QtWidgets

from EmphysemaSVMLib import chest_phantom, detect
from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.reports.lobe_picture import SIZE, lobe_picture, parts_for, shade
from EmphysemaSVMLib.reports.sentences import grade_sentence
from EmphysemaSVMLib.reports.table import COLUMNS, region_title
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import image_from_segment
from Testing.desktop.pythonqt import unwrap
from Testing.panel.driving import choose, click, click_cell, headings, regions, settle
from Testing.scene.headless import add_volume, paint, save_and_reload

LOBES = ["right_upper", "right_middle", "right_lower", "left_upper", "left_lower"]


@pytest.fixture(scope="module")
def chest():
    """With lobes, and stored in an unusual order."""
    image = sitk.DICOMOrient(chest_phantom().image, "RAI")
    return image, detect(image)


@pytest.fixture
def shown(ui, chest):
    volume = add_volume(chest[0])
    click(ui.detectButton)
    return volume


def add_views(scene):
    """Returns a function that gives the LPS point at which the three meet."""
    scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    views = [scene.AddNewNodeByClass("vtkMRMLSliceNode") for _ in range(3)]
    for view, order in zip(views, ([1, 2, 0, 3], [0, 2, 1, 3], [0, 1, 2, 3]), strict=True):
        view.GetSliceToRAS().DeepCopy(np.eye(4)[:, order].ravel())
        view.UpdateMatrices()
    return lambda: [
        v.GetSliceToRAS().GetElement(k, 3) * (-1, -1, 1)[k] for k, v in enumerate(views)
    ]


def value_at(image, point):
    return image[image.TransformPhysicalPointToIndex(point)]


def tags(ui):
    buttons = unwrap(ui.lobesPicture).findChildren(QtWidgets.QToolButton)
    return [button for button in buttons if button.isVisible()]


def test_the_grade_leads_and_every_table_fits_480_pixels(ui, shown, chest):
    window = unwrap(ui.sections).window()
    window.setFixedSize(480, 1400)
    window.setFont(QtGui.QFont("DejaVu Sans", 9))  # the offscreen default is a third larger
    assert ui.gradeLabel.text == grade_sentence(chest[1].findings)
    lobes = [f"{lobe_title(name)} (uncertain)" for name in LOBES]  # The phantom has no fissures.
    assert regions(ui) == [*lobes, "Both lungs", "Right lung", "Left lung"]
    assert "LAA-950\n(%)" in headings(ui.resultsView)
    click(ui.thirdsCheck)
    assert regions(ui)[-1] == "Left lower third"
    choose(ui.figuresCombo, "By lobe")
    assert regions(ui)[2] == "Right upper and middle lobes (uncertain)"
    assert "LAA-920\n(%)" in headings(ui.resultsView)
    seen = set()
    for index in range(ui.figuresCombo.count):
        ui.figuresCombo.currentIndex = index
        settle()
        view, header = ui.resultsView, ui.resultsView.horizontalHeader()
        assert view.horizontalScrollBar().maximum == view.verticalScrollBar().maximum == 0
        assert all(view.columnWidth(k) >= header.sectionSizeHint(k) for k in range(header.count()))
        seen |= {heading.replace("\n", " ") for heading in headings(view)}
    assert {*COLUMNS.values(), "Centrilobular (% of lung)", "LAA-920 (points)", "Seen (%)"} < seen
    assert ui.bullaeTable.horizontalScrollBar().maximum == 0


def test_lobes_and_bullae_are_one_click_away_even_after_reopening(
    ui, shown, chest, scene, tmp_path
):
    found, before = chest[1], (ui.gradeLabel.text, ui.legendLabel.text, ui.sourceLabel.text)
    save_and_reload(scene, tmp_path)
    settle()
    assert (ui.gradeLabel.text, ui.legendLabel.text, ui.sourceLabel.text) == before
    point = add_views(scene)
    assert len(tags(ui)) == 5
    for label, tag in enumerate(tags(ui), 1):
        tag.click()
        assert value_at(found.lobes, point()) == label
    click_cell(ui.resultsView, 0)
    assert value_at(found.lobes, point()) == 1 and value_at(found.labels, point()) > 1
    assert ui.bullaeTable.rowCount == len(found.findings.bullae) == 1
    moved = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    (motion := vtk.vtkTransform()).Translate(0, 0, 40)
    moved.SetMatrixTransformToParent(motion.GetMatrix())
    ui.volumeSelector.currentNode().SetAndObserveTransformNodeID(moved.GetID())
    click_cell(ui.bullaeTable, 0)
    expected = np.add(found.findings.bullae[0].centre_lps_mm, (0, 0, 40))
    assert point() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "titles",
    [
        [lobe_title(name) for name in LOBES],
        [region_title(f"{s}_{t}") for s in ("right", "left") for t in ("upper", "middle", "lower")],
        ["Right lung", "Left lung"],
    ],
)
def test_each_part_of_the_picture_has_its_own_shade(titles):
    percents = {title: 9.0 * k for k, title in enumerate(titles)}
    picture = lobe_picture(percents).resize(SIZE, 0)
    colours = {part.title: picture.getpixel(part.centre)[:3] for part in parts_for(percents)}
    assert colours == {title: shade(percent) for title, percent in percents.items()}


def test_the_narrow_window_and_the_slab(ui, detected, detection, scene):
    view, display = scene.AddNewNodeByClass("vtkMRMLSliceNode"), detected.GetDisplayNode()
    click(ui.narrowButton)
    click(ui.slabButton)
    click(ui.detectButton)
    air, lung = detection.findings.measured.air_hu, detection.findings.measured.lung_hu
    assert display.GetWindowLevelMin() == -1010 and ui.narrowButton.checked
    assert display.GetWindowLevelMax() == pytest.approx(air + 2 * (lung - air), abs=1)
    assert view.GetSlabReconstructionEnabled()
    assert view.GetSlabReconstructionTypeAsString(view.GetSlabReconstructionType()) == "Min"
    click(ui.narrowButton)
    click(ui.slabButton)
    assert display.GetLevel() == -600 and not view.GetSlabReconstructionEnabled()


def test_laa_is_shown_within_our_outlines_and_named_in_the_legend(ui, detected, detection):
    ours = nodes.find_output(detected, nodes.SEGMENTATION).GetDisplayNode()
    assert "LAA" not in ui.legendLabel.text and "#e69f00" in ui.legendLabel.text
    click(ui.laaButton)
    mask = image_from_segment(nodes.find_output(detected, nodes.LAA), "laa", detected)
    grid = detection.scan.grid
    assert np.array_equal(on_grid(mask, grid), on_grid(detection.laa(), grid))
    assert "LAA-950" in ui.legendLabel.text and not ours.GetVisibility2DFill()
    click(ui.laaButton)
    assert "LAA" not in ui.legendLabel.text and ours.GetVisibility2DFill()


def test_a_segments_name_stays_text_in_the_legend(ui, detected):
    node = nodes.find_output(detected, nodes.SEGMENTATION)
    node.GetSegmentation().AddEmptySegment("mine", "<b>mine")
    choose(ui.figuresCombo, "Volumes")
    assert "&lt;b&gt;mine" in ui.legendLabel.text


def test_a_click_brings_back_the_ct_that_the_table_describes(ui, detected, phantom, scene):
    add_views(scene)
    ui.volumeSelector.setCurrentNode(other := add_volume(phantom.image, "Another"))
    click(ui.detectButton)
    ui.volumeSelector.setCurrentNode(detected)
    click_cell(ui.resultsView, 0)
    (layers,) = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    assert layers.GetBackgroundVolumeID() == detected.GetID()
    visible = [
        nodes.find_output(ct, nodes.HOLES).GetDisplayVisibility() for ct in (detected, other)
    ]
    assert visible == [True, False]


def test_a_users_lobes_leave_none_of_ours_from_the_run_before(ui, shown, chest, user):
    assert nodes.find_output(shown, nodes.LOBES)
    lobes = chest[1].lobes
    ui.lungsSelector.setCurrentNode(paint({"RUL": lobes == 1, "RLL": lobes == 3}))
    click(ui.detectButton)
    assert regions(ui)[:3] == ["RUL", "RLL", "Both lungs"] and not user.messages
    assert nodes.find_output(shown, nodes.LOBES) is None
    assert ui.flagsLabel.visible and "lung is missing" in ui.flagsLabel.text
