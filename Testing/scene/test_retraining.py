import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import slicer.util
import vtk

from EmphysemaSVMLib import EmphysemaSVMError
from EmphysemaSVMLib.scene.examples import patient_of, suggest_classes
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from Testing.real_data import ROOT
from Testing.scene.headless import add_volume, paint, save_and_reload


@pytest.fixture
def logic(scene, phantom, painted):
    logic = EmphysemaSVMLogic()
    logic.addStudy(add_volume(phantom.image), paint(painted))
    return logic


def test_a_saved_model_gives_the_same_labelmap_in_a_new_process(logic, phantom_file, tmp_path):
    training = logic.train()
    assert training.report["grouped_by"] == "region"
    assert training.report["cross_validation"]["accuracy"] > 0.9
    labelmap = logic.detect(slicer.util.getNode("CT"), model=training.model).labelmapNode
    training.model.save(tmp_path / "model")
    command = ["detect", phantom_file, "--model", tmp_path / "model", "--out", tmp_path / "out"]
    subprocess.run([sys.executable, "-m", "EmphysemaSVMLib", *command], check=True, cwd=ROOT)
    written = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out" / "labels.nrrd"))
    assert np.array_equal(written, slicer.util.arrayFromVolume(labelmap))


def test_the_model_and_the_examples_come_back_with_the_scene(logic, scene, tmp_path):
    fingerprint, studies = logic.train().model.fingerprint, logic.trainingSet.studies()
    save_and_reload(scene, tmp_path)
    assert EmphysemaSVMLogic().trainedModel.fingerprint == fingerprint
    assert EmphysemaSVMLogic().trainingSet.studies() == studies
    scene.Clear()
    assert logic.trainedModel is None and not logic.trainingSet.regions


def test_a_cancelled_or_failed_step_changes_nothing(logic):
    def cancel(fraction, step):
        if fraction > 0.3:
            raise InterruptedError

    model, examples = logic.train().model, logic.trainingSet
    with pytest.raises(InterruptedError):
        logic.train(progress=cancel)
    segmentation = slicer.util.getNode("Painted")
    segmentation.GetSegmentation().AddEmptySegment("", "Paraseptal")
    with pytest.raises(EmphysemaSVMError, match='"Paraseptal" is empty'):
        logic.addStudy(slicer.util.getNode("CT"), segmentation)
    assert logic.trainedModel is model and logic.trainingSet is examples


def test_segments_under_a_transform_are_taken_where_they_appear(logic, scene, painted):
    shifted = {name: sitk.Image(mask) for name, mask in painted.items()}
    for mask in shifted.values():
        mask.SetOrigin(np.add(mask.GetOrigin(), (500, 0, 30)).tolist())
    back = vtk.vtkTransform()
    back.Translate(500, 0, -30)  # RAS, where x runs the other way
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(back.GetMatrix())
    segmentation = paint(shifted)
    segmentation.SetAndObserveTransformNodeID(transform.GetID())
    plain = logic.trainingSet.regions
    moved = logic.addStudy(slicer.util.getNode("CT"), segmentation).regions
    assert len(moved) == len(plain) == 8
    assert all(
        np.array_equal(a.crops[0].hu, b.crops[0].hu) for a, b in zip(plain, moved, strict=True)
    )


def test_the_models_own_results_are_not_suggested_as_examples(scene, phantom, painted):
    node = EmphysemaSVMLogic().detect(add_volume(phantom.image)).segmentationNode
    paint({"Healthy": painted["normal"], "Tumour": painted["emphysema"]}, node)
    assert suggest_classes(node) == {"Healthy": "normal"}


def test_studies_of_one_dicom_patient_are_one_subject(scene, phantom):
    volume, hierarchy = add_volume(phantom.image), scene.GetSubjectHierarchyNode()
    assert patient_of(volume) == ""
    patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Doe^Jane")
    hierarchy.SetItemUID(patient, "DICOM", "P-17")
    hierarchy.CreateItem(hierarchy.CreateStudyItem(patient, "Study"), volume)
    assert patient_of(volume) == "P-17"
