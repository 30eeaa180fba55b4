"""Runs that share an output folder, and outputs that are shared with other people."""

import shutil
import sys

import pytest

from EmphysemaSVMLib import EmphysemaSVMError, run_batch
from EmphysemaSVMLib.cohort import pool
from EmphysemaSVMLib.cohort.claim import claimed
from EmphysemaSVMLib.cohort.members import folder_name
from Testing.cohort.cohorts import contents, start, table, wait_for, write_scans


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        ((1, 1), (1, 1), "ab"), ((1, 2), (1, 2), "ab"), ((1, 1), (2, 2), "ab"),
        ((2, 2), (1, 1), "ab"), ((1, 2), (2, 3), "ab"), ((1, 2), (2, 2), "ba"),
    ],
)  # fmt: skip
def test_an_overlapping_run_is_refused_before_it_touches_anything(
    tmp_path, monkeypatch, first, second, rows
):
    out = tmp_path / "out"
    for name, order in {"first.csv": "ab", "second.csv": rows}.items():
        (tmp_path / name).write_text("\n".join(["image", *order]))

    def second_run(*_):
        before = contents(out)
        with pytest.raises(EmphysemaSVMError, match="Another batch is running"):
            run_batch(tmp_path / "second.csv", out, shard=second, overwrite=True)
        unchanged.append(contents(out) == before)

    unchanged = []
    monkeypatch.setattr("EmphysemaSVMLib.cohort.batch.in_workers", second_run)
    run_batch(tmp_path / "first.csv", out, shard=first)
    assert unchanged == [True]


def test_other_shards_may_join_and_an_ended_run_holds_nothing(tmp_path):
    with claimed(tmp_path, [], (1, 2)), claimed(tmp_path, [], (2, 2)):
        assert len([*tmp_path.rglob("*.lock")]) == 2
    with claimed(tmp_path, [], (1, 1)):
        assert len([*tmp_path.rglob("*.lock")]) == 1


def test_another_process_holds_the_folder_until_it_is_killed(tmp_path):
    scans, out = write_scans(tmp_path / "in", "a.nrrd"), tmp_path / "out"
    with start(scans, "--out", out) as first:
        wait_for((out / "cohort.csv").exists)
        with pytest.raises(EmphysemaSVMError, match="Another batch is running"):
            run_batch(scans, out)
        first.kill()
    assert run_batch(scans, out).computed == 1


def test_no_part_of_a_path_gets_past_a_pseudonym(tmp_path):
    home = write_scans(tmp_path / "Quill cohort", "Quill.nrrd", "Quill masks/Quill's lung.nrrd")
    write_scans(home, "Quill cut.mhd")
    (home / "Quill cut.raw").unlink()
    (home / "Quill^Z (1937)").mkdir()
    for name in ("Quill bad.nii.gz", "Quill.zip"):
        (home / name).write_text("PK, and nothing else")
    (home / "Quill.csv").write_text(
        "id,image,lung_mask\n1,Quill^Z (1937)\n2,Quill/../Quill gone\n3,Quill.zip\n"
        "4,Quill cut.mhd\n5,Quill.nrrd,Quill bad.nii.gz\n6,Quill.nrrd,Quill masks\n"
        "7,Quill.nrrd,Quill^Z (1937)\n,Quill bad.nii.gz\n9,Quill\0.nrrd\n"
    )
    batch = run_batch(home / "Quill.csv", out := tmp_path / "out")
    assert [*batch.failures] == [*"1234567", "row-9", "9"]
    assert batch.failures["1"].startswith("The image holds no DICOM files.")
    assert batch.failures["5"].startswith("Cannot read the lung mask: ")
    assert batch.failures["6"].startswith("A file of the lung mask is not a mask.")
    written = b"".join(bytes(path) + content for path, content in contents(out).items())
    assert b"Quill" not in written and tmp_path.name.encode() not in written


def test_a_folder_named_for_a_whole_path_is_renamed_with_its_results(tmp_path):
    write_scans(tmp_path, "Quill/ct.nrrd")
    (manifest := tmp_path / "m.csv").write_text("id,image\nQuill/ct.nrrd,Quill/ct.nrrd")
    run_batch(manifest, out := tmp_path / "out")
    results = contents(out / "scans" / folder_name("Quill/ct.nrrd"))
    shutil.rmtree(out / ".batch")
    (out / ".batch").mkdir()  # as before there were locks
    for name in ("regions.csv", "dictionary.csv", "summary.csv"):  # or these
        (out / name).unlink()
    manifest.write_text("image\nQuill/ct.nrrd\nOther/ct.nrrd")
    assert run_batch(manifest, out, shard=(1, 2)).kept == 1
    assert [folder.name for folder in (out / "scans").iterdir()] == ["ct-row-2"]
    (shelf,) = (out / "scans/ct-row-2/earlier").iterdir()
    assert contents(shelf) == results
    assert '"id": "ct-row-2"' in (out / "scans/ct-row-2/results.json").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_loop_of_links_costs_one_row_at_most(tmp_path):
    scans = write_scans(tmp_path / "in", "a.nrrd")
    (scans / "study").mkdir()
    for link, target in {
        "b": "b",
        "c.nrrd": "c.nrrd",
        "study/d": "d",
        "up": "..",
        "e": ".",
    }.items():
        (scans / link).symlink_to(target)
    run_batch(scans, tmp_path / "out")
    statuses = {name: row["status"] for name, row in table(tmp_path / "out").items()}
    assert statuses == {"a": "ok", "b": "failed", "c": "failed", "study": "failed"}
    for source, out in ((scans / "b", tmp_path / "out"), (scans, scans / "b")):
        with pytest.raises(EmphysemaSVMError, match="Cannot"):
            run_batch(source, out)


@pytest.mark.parametrize(("asked", "jobs", "each"), [(1, 1, "1"), (24, 2, "12")])
def test_workers_share_the_threads_that_were_asked_for(tmp_path, monkeypatch, asked, jobs, each):
    def popen(command, env, **_):
        shutil.rmtree(command[-1])
        given.append((env["EMPHYSEMA_SVM_THREADS"], env["OMP_NUM_THREADS"]))
        raise OSError("not started")

    given = []
    monkeypatch.setenv("EMPHYSEMA_SVM_THREADS", str(asked))
    monkeypatch.setattr(pool.subprocess, "Popen", popen)
    (tmp_path / "m.csv").write_text("image\na\nb")
    with pytest.raises(EmphysemaSVMError, match="not started"):
        run_batch(tmp_path / "m.csv", tmp_path / "out", jobs=jobs)
    assert set(given) == {(each, each)}
