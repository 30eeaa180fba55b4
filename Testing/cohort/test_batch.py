import json
import os
import shutil
import signal
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import run_batch
from Testing.cohort.cohorts import (
    children,
    contents,
    finished,
    small_phantom,
    start,
    status_of,
    table,
    wait_for,
    write_scans,
)
from Testing.io.studies import write_series

linux = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = write_scans(tmp_path_factory.mktemp("scans"), "001.nrrd", "002.mha", "004.nii.gz")
    (folder / "003.nrrd").write_text("not an image")
    return folder


@pytest.fixture(scope="module")
def unbroken(scans, tmp_path_factory):
    run_batch(scans, out := tmp_path_factory.mktemp("unbroken"))
    return out


@pytest.fixture
def out(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "out")


def test_a_row_holds_the_scans_results_or_its_reason(unbroken, scans):
    rows = table(unbroken)
    assert [(name, row["status"]) for name, row in rows.items()] == [
        ("001", "ok"), ("002", "ok"), ("003", "failed"), ("004", "ok")
    ]  # fmt: skip
    assert "003.nrrd" in rows["003"]["reason"] and str(scans) not in rows["003"]["reason"]
    results = json.loads((unbroken / "scans/002/results.json").read_text())
    assert rows["002"]["model_fingerprint"] == results["model"]["fingerprint"]
    for region, figures in results["regions"].items():
        for name, share in figures.pop("classes").items():
            column = f"{region}_{name.replace(' ', '_')}_emphysema_ml"
            assert float(rows["002"][column]) == share["emphysema_ml"]
        figures |= {f"holes_{size}": n for size, n in figures.pop("hole_sizes").items()}
        assert {name: float(rows["002"][f"{region}_{name}"]) for name in figures} == figures
    index = (unbroken / "index.html").read_text()
    assert index.index(">003<") < index.index('href="scans/001/report.html"')
    assert index.count("data:image/jpeg") == 3 and (unbroken / "scans/001/report.html").exists()


def test_a_second_run_redoes_only_what_is_failed_or_incomplete(cli, scans, out, unbroken):
    (out / "scans/002/labels.nrrd").unlink()
    status, printed, errors = cli("batch", scans, "--out", out)
    assert status == 1 and "1 done, 2 already finished, 1 failed" in printed
    assert errors.startswith("failed: 003: ")
    assert (out / "cohort.csv").read_bytes() == (unbroken / "cohort.csv").read_bytes()


def test_flags_are_listed_and_lead_the_index_and_any_figure_may_be_missing(scans, out):
    def edit(name, codes, empty=()):
        results = json.loads((path := out / "scans" / name / "results.json").read_text())
        results["flags"] = [{"code": code, "message": f"About <{code}>."} for code in codes]
        for region in empty:
            results["regions"][region] = dict.fromkeys(results["regions"][region])
        path.write_text(json.dumps(results))

    edit("001", [])
    edit("002", ["noisy"], empty=["right_upper"])
    edit("004", ["lungs_cut_off", "one_lung"], empty=["both", "right"])
    assert run_batch(scans, out, shard=(1, 4)).reused == 1
    rows, index = table(out), (out / "index.html").read_text()
    assert [*rows["001"]][:4] == ["id", "status", "reason", "flags"]
    assert [row["flags"] for row in rows.values()] == ["", "noisy", "", "lungs_cut_off;one_lung"]
    assert rows["004"]["both_emphysema_percent"] == rows["002"]["right_upper_volume_ml"] == ""
    order = ">003<", "Flagged (2)", ">004<", "not measured", "About &lt;one_lung&gt;.", ">002<"
    places = [index.index(text) for text in (*order, "Not flagged (1)", ">001<")]
    assert places == sorted(places)


def test_other_settings_keep_the_earlier_results(cli, scans, out, unbroken):
    (notes := out / "scans/001/notes.txt").write_text("mine")
    arguments = "batch", scans, "--out", out, "--shard", "1/4"
    status, printed, _ = cli(*arguments, "--sensitivity", 0.8)
    assert status == 0 and '"earlier" folder' in printed
    assert [row["sensitivity"] for row in table(out).values()] == ["0.8", "", "", ""]
    (shelf,) = out.glob("scans/001/earlier/rbf_sensitivity-0.5_*")
    assert contents(shelf) == contents(unbroken / "scans/001")
    assert [*contents(out / "earlier").values()] == [(unbroken / "cohort.csv").read_bytes()]

    cli(*arguments, "--overwrite")
    assert table(out)["001"] == table(unbroken)["001"]
    assert [*shelf.parent.iterdir()] == [shelf] and notes.read_text() == "mine"


def test_a_manifest_with_odd_ids_lobes_and_dicom_then_a_changed_input(tmp_path):
    inputs, out, phantom = tmp_path / "in", tmp_path / "out", small_phantom()
    private = {
        "PatientName": "Quill^Zebedee",
        "PatientBirthDate": "19370412",
        "StudyDate": "20110923",
    }
    write_series(phantom.image, inputs / "study", ConvolutionKernel="B30f", **private)
    lobes = (phantom.lungs == 2).astype(np.uint8)
    lobes[6:][lobes[6:] == 1] = 3
    (mask := sitk.GetImageFromArray(lobes)).CopyInformation(phantom.image)
    sitk.WriteImage(mask, write_scans(inputs, "a.nrrd") / "lobes.nrrd")
    manifest = inputs / "m.csv"
    manifest.write_text("id,image,lung_mask\n=1+1,study\n../<b>,a.nrrd,lobes.nrrd\n")
    before = contents(inputs)
    assert not run_batch(manifest, out).failures
    assert contents(inputs) == before and sorted(tmp_path.iterdir()) == [inputs, out]
    rows = table(out)
    assert rows["'=1+1"]["ct_kernel"] == "B30f"
    assert float(rows["../<b>"]["lobe_left_upper_volume_ml"]) == pytest.approx(
        (lobes == 3).sum() * 0.08
    )
    assert "<b>" not in (out / "index.html").read_text()
    written = b"".join(bytes(path) + content for path, content in contents(out).items())
    assert not any(word in written for word in (b"Zebedee", b"19370412", b"20110923"))

    os.utime(inputs / "lobes.nrrd", (1, 1))
    batch = run_batch(manifest, out)
    assert (batch.computed, batch.reused, batch.kept) == (1, 1, 1)


@pytest.mark.parametrize("name", ["cohort.csv", "index.html", "scans/001/results.json"])
def test_files_from_elsewhere_are_not_replaced(cli, scans, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    status, _, errors = cli("batch", scans, "--out", tmp_path)
    assert status == 1 and "Choose another" in errors
    assert [*contents(tmp_path).values()] == [b"mine"]


def test_shards_at_once_give_the_whole_table(cli, scans, tmp_path, unbroken):
    assert "count from 1" in cli("batch", scans, "--out", tmp_path, "--shard", "0/2")[2]
    shards = [start(scans, "--out", tmp_path, "--shard", f"{k}/2") for k in (1, 2)]
    printed = [shard.communicate()[0] for shard in shards]
    assert [text[:6] for text in printed] == ["1 done", "2 done"]
    assert [shard.returncode for shard in shards] == [1, 0]
    assert (tmp_path / "cohort.csv").read_bytes() == (unbroken / "cohort.csv").read_bytes()


@linux
def test_a_dead_worker_costs_one_scan(scans, tmp_path):
    batch = start(scans, "--out", tmp_path, "--shard", "2/2")
    os.kill(wait_for(lambda: children(batch.pid))[0], signal.SIGKILL)
    batch.communicate()
    rows = table(tmp_path)
    assert batch.returncode == 1 and "SIGKILL" in rows["002"]["reason"]
    assert rows["004"]["status"] == "ok"


def kill_and_resume(scans, out, after):
    with start(scans, "--out", out) as batch:
        wait_for(lambda: len(finished(out)) >= after and any(out.glob("scans/*/.unfinished-*")))
        workers = children(batch.pid)
        batch.kill()
    assert workers
    wait_for(lambda: not any(map(status_of, workers)))
    done = len(finished(out))
    resumed = run_batch(scans, out, jobs=2)
    assert resumed.reused == done and resumed.computed > 0
    assert not any(out.rglob(".unfinished-*")) and not any(out.rglob("earlier"))
    return (out / "cohort.csv").read_bytes()


@linux
def test_killed_and_resumed_equals_unbroken(scans, tmp_path, unbroken, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    resumed = kill_and_resume(scans, tmp_path / "out", after=1)
    assert resumed == (unbroken / "cohort.csv").read_bytes()
    assert not any(temporary.iterdir())


@linux
def test_real_scans_killed_and_resumed_equal_unbroken(data, tmp_path):
    (scans := tmp_path / "in").mkdir()
    for scan in (data / "scans").iterdir():
        (scans / scan.name).symlink_to(scan)
    cut = scans / "Cut short"
    cut.mkdir()
    for file in (data / "scans" / "Lung-PET-CT-Dx_A0001_B").iterdir():
        (cut / file.name).write_bytes(file.read_bytes()[:20_000])
    write_series(small_phantom().image, scans / "Not CT", Modality="MR")
    batch = run_batch(scans, tmp_path / "unbroken")
    assert batch.computed == 6 and [*batch.failures] == ["Cut short", "Not CT"]
    resumed = kill_and_resume(scans, tmp_path / "resumed", after=3)
    assert resumed == (tmp_path / "unbroken" / "cohort.csv").read_bytes()
