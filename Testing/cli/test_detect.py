import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import bundled_model, detect, write_results
from EmphysemaSVMLib.reports import export
from Testing.cohort.cohorts import contents
from Testing.io.studies import write_series
from Testing.real_data import ROOT

FILES = {
    ".emphysema-svm",
    "report.html",
    "labels.nrrd",
    "lungs.nrrd",
    "emphysema.seg.nrrd",
    "airways.nrrd",
    "holes.nrrd",
    "overlay.png",
    "results.json",
}


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_detect_writes_what_the_library_returns(cli, phantom, detection, tmp_path, suffix):
    sitk.WriteImage(phantom.image, path := tmp_path / f"chest{suffix}")
    status, printed, _ = cli("detect", path, "--out", out := tmp_path / "out")
    assert status == 0 and "Right upper third" in printed
    assert {file.name for file in out.iterdir()} == FILES
    assert json.loads((out / "results.json").read_text())["regions"] == detection.results["regions"]
    assert np.array_equal(
        sitk.GetArrayFromImage(sitk.ReadImage(out / "labels.nrrd")), detection.emphysema.labels
    )


def test_the_demo_says_that_it_is_synthetic_and_can_run_twice(cli, tmp_path):
    assert cli("demo", "--out", tmp_path)[0] == 0
    status, printed, _ = cli("demo", "--out", tmp_path)
    assert status == 0 and "Synthetic" in printed
    assert json.loads((tmp_path / "results.json").read_text())["synthetic"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: image + 1100, "MR image"),
        (lambda image: sitk.Cast(sitk.IntensityWindowing(image), sitk.sitkUInt8), "8-bit"),
        (lambda image: image * 0 - 1000, "no lungs"),
        (lambda image: sitk.Compose(image, image, image), "colour"),
        (lambda image: sitk.JoinSeries(image, image), "4D"),
    ],
)
def test_an_unusable_image_gets_one_line_and_no_output(cli, phantom, tmp_path, spoil, cause):
    sitk.WriteImage(spoil(phantom.image), path := tmp_path / "bad.mha")
    status, _, error = cli("detect", path, "--out", tmp_path / "out")
    assert status == 1 and cause.lower() in error.lower() and error.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_missing_input_and_a_damaged_model_are_named(cli, phantom_file, tmp_path):
    status, _, error = cli("detect", tmp_path / "absent.nrrd", "--out", tmp_path / "out")
    assert status == 1 and "absent.nrrd: No such file" in error
    (model := tmp_path / "half.esvm").write_bytes(bundled_model().to_bytes()[:5000])
    status, _, error = cli("detect", phantom_file, "--out", tmp_path / "out", "--model", model)
    assert status == 1 and "half.esvm is damaged" in error
    assert not (tmp_path / "out").exists()


def test_earlier_results_stay_unless_overwritten(cli, phantom_file, phantom, tmp_path):
    unmarked = phantom.image + 0  # It is no longer known as a phantom, which a demo may replace.
    write_results(detect(unmarked, sensitivity=0.9), tmp_path)
    earlier = contents(tmp_path)
    for command in (["detect", phantom_file], ["demo"]):
        status, _, error = cli(*command, "--out", tmp_path)
        assert status == 1 and "--overwrite" in error and contents(tmp_path) == earlier
    assert cli("detect", phantom_file, "--out", tmp_path, "--overwrite")[0] == 0
    assert json.loads((tmp_path / "results.json").read_text())["settings"]["sensitivity"] == 0.5


def test_a_failed_write_leaves_earlier_results_whole(
    cli, phantom_file, detection, tmp_path, monkeypatch
):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    write_results(detection.with_sensitivity(0.9), tmp_path)
    earlier = contents(tmp_path)
    monkeypatch.setattr(export, "write_image", full)
    status, _, error = cli("detect", phantom_file, "--out", tmp_path, "--overwrite")
    assert status == 1 and "No space left" in error
    assert contents(tmp_path) == earlier


def test_help_imports_nothing_heavy():
    script = "import sys, EmphysemaSVMLib.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT).split()
    assert not {"numpy", "scipy", "SimpleITK", "sklearn"} & set(loaded)


def test_output_survives_an_encoding_without_greek():
    command = [sys.executable, "-m", "EmphysemaSVMLib", "model"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"support vectors" in subprocess.check_output(command, env=environment, cwd=ROOT)


def test_a_terminated_run_leaves_no_unpacked_images(phantom, tmp_path):
    write_series(phantom.image, tmp_path / "study")
    study = shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study")
    (temporary := tmp_path / "temporary").mkdir()
    script = (
        "import signal, sys; from EmphysemaSVMLib.cli.main import main;"
        "from EmphysemaSVMLib.io.dicom.study import Series;"
        "Series.image = lambda *_: signal.raise_signal(signal.SIGTERM); sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "detect", study, "--out", tmp_path / "out"]
    status = subprocess.call(command, env=os.environ | {"TMPDIR": str(temporary)}, cwd=ROOT)
    assert status == 130 and not list(temporary.iterdir())
