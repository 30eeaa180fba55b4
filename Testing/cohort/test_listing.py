import signal

import pytest

from EmphysemaSVMLib import EmphysemaSVMError, run_batch
from EmphysemaSVMLib.cohort.folder import scans_in
from EmphysemaSVMLib.cohort.inputs import stamp
from EmphysemaSVMLib.cohort.manifest import scans_listed
from EmphysemaSVMLib.cohort.members import Member
from EmphysemaSVMLib.cohort.outliers import outliers
from EmphysemaSVMLib.cohort.pool import _cause_of_death
from EmphysemaSVMLib.io.sources import ScanFiles
from Testing.cohort.cohorts import small_phantom, write_scans
from Testing.io.studies import write_series


def test_a_folders_scans_are_its_children(tmp_path):
    write_scans(tmp_path, "a.nrrd", "a.nii.gz", "b.mhd", "c/deep/ct.nhdr", "out/x.nrrd", "d/m.nrrd")
    write_series(small_phantom().image, tmp_path / "d" / "series")
    for name in ("e.zip", "notes.txt", "._a.nrrd"):
        (tmp_path / name).write_text("x")
    found = {s.id: s.job.source.relative_to(tmp_path) for s in scans_in(tmp_path, tmp_path / "out")}
    assert {name: path.as_posix() for name, path in found.items()} == {
        "a.nii.gz": "a.nii.gz",
        "a.nrrd": "a.nrrd",
        "b": "b.mhd",
        "c": "c/deep/ct.nhdr",
        "d": "d",
        "e": "e.zip",
    }


def test_a_dicom_study_is_one_scan_but_not_beside_others(tmp_path):
    write_series(small_phantom().image, study := tmp_path / "study")
    assert [(s.id, s.job.source) for s in scans_in(study, tmp_path / "out")] == [("study", study)]
    with pytest.raises(EmphysemaSVMError, match="Give each study a subfolder"):
        scans_in(write_scans(study, "other.nrrd"), tmp_path / "out")


@pytest.mark.parametrize("header", ["a.mhd", "a.nhdr"])
def test_a_change_to_raw_data_is_a_change_to_the_scan(tmp_path, header):
    before = stamp(write_scans(tmp_path, header) / header, tmp_path / "out")
    (tmp_path / "a.raw").write_bytes(b"other")
    assert stamp(tmp_path / header, tmp_path / "out") != before


def test_a_manifest_as_a_spreadsheet_saves_it(tmp_path):
    text = (
        "\ufeffSubject;Image;Series;Lung mask\r\n007;p\\ct.nrrd;;p\\m.nrrd\r\n;;;\r\n7;q;3.0;\r\n"
    )
    (manifest := tmp_path / "m.csv").write_bytes(text.encode())
    assert [(scan.id, scan.job) for scan in scans_listed(manifest)] == [
        ("007", ScanFiles(tmp_path / "p/ct.nrrd", None, tmp_path / "p/m.nrrd")),
        ("7", ScanFiles(tmp_path / "q", "3")),
    ]


def test_rows_without_ids_are_named_for_their_images(tmp_path):
    (manifest := tmp_path / "m.csv").write_text(
        "image,series\na.nii.gz\nb.dcm\np/ct.mha\nq/ct.mha\ns,2\ns,3"
    )
    assert [s.id for s in scans_listed(manifest)] == [
        "a",
        "b",
        "ct-row-4",
        "ct-row-5",
        "s-row-6",
        "s-row-7",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x\nb,y\na,z", "row 2 and m.csv, row 4 have the same ID"),
        ("a,x\nA,y", "apart from case"),
        ("a,", "row 2 names no image"),
        ("a,out/scans/a/lungs.nrrd", "where the results go"),
    ],
)
def test_an_ambiguous_manifest_is_refused_before_any_work(tmp_path, rows, message):
    (tmp_path / "m.csv").write_text(f"id,image\n{rows}")
    with pytest.raises(EmphysemaSVMError, match=message):
        run_batch(tmp_path / "m.csv", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_any_id_gets_a_folder_of_its_own(tmp_path):
    ids = ["007", "..", "../x", "/x", "a/b", "a\\b", "a_b", "a.", "a", "NUL", "肺", "肝", "x" * 300]
    names = [Member(each, ScanFiles(tmp_path), "").folder_name for each in ids]
    assert names[0] == "007" and "NUL" not in names
    assert len({name.casefold().rstrip(". ") for name in names}) == len(ids)
    assert all((tmp_path / name).resolve().parent == tmp_path and len(name) < 65 for name in names)


def test_an_odd_scanner_is_an_outlier_but_disease_is_not():
    usual = {"both_volume_ml": 5000, "right_volume_ml": 2650, "both_emphysema_percent": 1}
    rows = [usual | {"measured_noise_hu": 20 + k} for k in range(6)]
    rows[1]["measured_noise_hu"] = 80
    rows[2] |= {"both_volume_ml": 9000, "right_volume_ml": 7000, "both_emphysema_percent": 55}
    found = outliers([*rows, {"status": "failed"}, {"measured_noise_hu": None}])
    assert [index for index, each in enumerate(found) if each] == [1]
    assert found[1][0].why.startswith("Noise is 80 HU; the median is 24 HU")
    assert outliers(rows[:4]) == [[]] * 4


def test_one_image_is_not_taken_for_a_manifest(phantom_file, tmp_path):
    with pytest.raises(EmphysemaSVMError, match="Use detect"):
        run_batch(phantom_file, tmp_path / "out")


def test_a_death_that_a_launcher_hides_is_not_blamed_on_the_scan():
    assert "Memory may have run out" in _cause_of_death(1)
    assert "damaged" in _cause_of_death(-signal.SIGSEGV)
