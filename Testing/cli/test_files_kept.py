"""Only a file that we wrote, of that kind, is replaced or removed."""

import os
import shutil

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import (
    EmphysemaSVMError,
    TrainingSet,
    bundled_model,
    load_model,
    run_batch,
    write_report,
    write_results,
)  # fmt: skip
from Testing.cohort.cohorts import contents, write_scans
from Testing.real_data import ROOT


def test_a_model_replaces_only_a_model(phantom_file, tmp_path):
    TrainingSet().save(tmp_path / "examples")
    shutil.copy(phantom_file, tmp_path / "ct.nrrd")
    shutil.copy(ROOT / "Testing/stored/version-1.esvm", tmp_path / "old.esvm")
    before = contents(tmp_path)
    for stored, name in (
        (bundled_model(), "ct.nrrd"),
        (bundled_model(), "examples"),
        (TrainingSet(), "old.esvm"),
    ):
        with pytest.raises(EmphysemaSVMError, match="not replaced"):
            stored.save(tmp_path / name)
    assert contents(tmp_path) == before
    bundled_model().save(tmp_path / "old.esvm")
    assert load_model(tmp_path / "old.esvm").fingerprint == bundled_model().fingerprint


@pytest.mark.parametrize("earlier_results", [False, True])
def test_results_spare_a_users_files(detection, phantom_file, tmp_path, earlier_results):
    if earlier_results:
        write_results(detection, tmp_path)
    (tmp_path / "lungs.nii.gz").write_text("mine")
    write_results(detection, tmp_path, overwrite=True)
    assert (tmp_path / "lungs.nii.gz").read_text() == "mine"
    with pytest.raises(EmphysemaSVMError, match=r"lungs\.nii\.gz exists, and is not as"):
        write_results(detection, tmp_path, overwrite=True, nifti=True)
    edited = sitk.ReadImage(tmp_path / "labels.nrrd")
    edited[0, 0, 0] = 1
    sitk.WriteImage(edited, tmp_path / "labels.nrrd")
    before = contents(tmp_path)
    with pytest.raises(EmphysemaSVMError, match=r"labels\.nrrd exists, and is not as"):
        write_results(detection, tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_the_results_of_release_0_2_are_still_ours(detection, tmp_path):
    shutil.unpack_archive(ROOT / "Testing/stored/version-2-batch.zip", tmp_path)
    folder = tmp_path / "scans" / "001"
    for file in folder.iterdir():
        os.utime(file, (1000, 1000 + (file.name == "results.json")))
    (folder / "lungs.nii.gz").write_text("mine")
    write_results(detection, folder, overwrite=True)
    assert (folder / "lungs.nii.gz").read_text() == "mine"
    assert sitk.ReadImage(folder / "labels.nrrd").GetSize() == detection.labels.GetSize()


def test_tables_and_reports_spare_a_users_files(cli, phantom_file, tmp_path):
    (tmp_path / "e.csv").write_text(f"image,subject,class\n{phantom_file},a,normal")
    for name in ("mine.csv", "roc.png", "cohort.csv"):
        (tmp_path / name).write_text("mine")
    for command, out in (("features", "mine.csv"), ("train", "mine.csv"), ("batch", ".")):
        status, _, error = cli(command, tmp_path / "e.csv", "--out", tmp_path / out, "--overwrite")
        assert status == 1 and "not replaced" in error
    with pytest.raises(EmphysemaSVMError, match="not replaced"):
        write_report({}, tmp_path, overwrite=True)


def test_a_batch_keeps_results_that_were_edited_in_place(tmp_path):
    run_batch(write_scans(tmp_path / "scans", "a.nrrd"), out := tmp_path / "out")
    (out / "scans/a/labels.nrrd").write_text("edited")
    assert run_batch(tmp_path / "scans", out, overwrite=True).kept == 1
    assert [file.read_text() for file in out.glob("scans/a/earlier/*/labels.nrrd")] == ["edited"]
