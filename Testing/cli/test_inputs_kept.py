"""No output lands on an input, by whatever name."""

import shutil

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError
from EmphysemaSVMLib.emphysema.model import bundled_path
from EmphysemaSVMLib.io.files import check_free
from Testing.cohort.cohorts import small_phantom, write_scans
from Testing.io.studies import write_series


@pytest.fixture
def refused(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def check(command):
        before = contents()
        for extra in ([], ["--overwrite"]):
            status, _, error = cli(*command.split(), *extra)
            assert status == 1 and "input" in error and "--overwrite" not in error, error
        assert contents() == before

    return check


@pytest.fixture
def examples(tmp_path):
    write_scans(tmp_path, "ct.nrrd", "l.nhdr", "m.mhd", "pair.hdr", "masks/lung.nrrd")
    (tmp_path / "study/deep").mkdir(parents=True)
    (tmp_path / "study/deep/1.dcm").write_text("a slice")
    (tmp_path / "hard").hardlink_to(tmp_path / "ct.nrrd")
    (tmp_path / "soft").symlink_to("ct.nrrd")
    (tmp_path / "alias").symlink_to("masks")
    (tmp_path / "e.csv").write_text(
        "image,subject,labels,lung_mask\nct.nrrd,a,l.nhdr,m.mhd\nstudy,b,pair.hdr,masks"
    )


@pytest.mark.parametrize("command", ["train", "features"])
def test_nothing_that_a_manifest_names_is_replaced(refused, examples, command):
    for out in (
        "ct.nrrd", "l.nhdr", "l.raw", "m.mhd", "m.raw", "pair.img", "study/deep/1.dcm",
        "alias/lung.nrrd", "hard", "soft", "new/../ct.nrrd",
    ):  # fmt: skip
        refused(f"{command} e.csv --out {out}")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("train e.csv --out m --report out", "roc.png"),
        ("compare e.csv --out out", "comparison.json"),
        ("compare e.csv --out out", "glrlm_rbf_accuracy_contour.png"),
        ("detect ct.nrrd --out out", "labels.nrrd"),
        ("batch e.csv --out out", "index.html"),
        ("batch e.csv --out out", "scans/a/lungs.nrrd"),
    ],
)
def test_no_file_of_an_output_folder_is_an_input(refused, examples, tmp_path, command, name):
    (tmp_path / "out" / name).parent.mkdir(parents=True)
    (tmp_path / "out" / name).hardlink_to(tmp_path / "ct.nrrd")
    refused(command)


@pytest.mark.parametrize(
    ("command", "model"),
    [
        ("train e.csv --out m.esvm", "m.esvm"),
        ("detect ct.nrrd --out .", "results.json"),
        ("batch e.csv --out .", "cohort.csv"),
    ],
)
def test_the_model_is_an_input(refused, examples, tmp_path, command, model):
    shutil.copy(bundled_path("rbf"), tmp_path / model)
    refused(f"{command} --model {model}")


def test_results_do_not_replace_a_mask_folders_files(refused, examples, tmp_path):
    write_scans(tmp_path, "masks/lungs.nrrd")
    refused("detect ct.nrrd --lung-mask masks --out alias")
    refused("batch e.csv --out masks")


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.nhdr", "NRRD0004\ndata file: LIST\ns01.raw\ns02.raw\n"),
        ("a.nrrd", "NRRD0004\ndatafile: s%02d.raw 1 2 1\n"),
        ("a.mhd", "NDims = 3\r\nElementDataFile = LIST 2D\r\ns01.raw\r\ns02.raw\r\n"),
        ("a.mha", "NDims = 3\nElementDataFile = s%02d.raw 1 2 1\n"),
    ],
)
def test_a_header_may_name_many_data_files(tmp_path, name, header):
    (tmp_path / name).write_text(header)
    for file in ("s02.raw", "seg.raw"):
        (tmp_path / file).touch()
    check_free([tmp_path / "seg.raw"], True, [tmp_path / name])
    with pytest.raises(EmphysemaSVMError, match="would replace the input"):
        check_free([tmp_path / "s02.raw"], True, [tmp_path / name])


def test_results_below_their_study_can_be_redone(cli, tmp_path):
    write_series(small_phantom().image, tmp_path)
    command = "detect", tmp_path, "--out", tmp_path / "results", "--overwrite"
    assert [cli(*command)[0], cli(*command)[0]] == [0, 0]


def test_a_report_does_not_replace_its_model(cli, tmp_path):
    status, _, error = cli("train", "e.csv", "--out", tmp_path / "roc.png", "--report", tmp_path)
    assert status == 1 and "Two outputs" in error


def test_the_demo_keeps_an_image_that_it_did_not_write(cli, tmp_path):
    sitk.WriteImage(sitk.Image(2, 2, sitk.sitkInt16), mine := tmp_path / "synthetic-phantom.nrrd")
    assert cli("demo", "--out", tmp_path)[0] == 1 and sitk.ReadImage(mine).GetSize() == (2, 2)
