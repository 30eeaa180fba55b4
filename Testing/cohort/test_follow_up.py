import csv
import json
import shutil

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, chest_phantom, run_batch
from Testing.cohort.cohorts import contents, table
from Testing.io.studies import write_series

MANIFEST = """subject,visit,image,Group,age,status,source,labels
007,12,ill.nrrd,=1+1,061,smoker,/data/Quill,
007,2,well.nrrd,=1+1,060,smoker,,
<b>,2021-03-01,soft,n/a,70,,,
<b>,2020-11-30,sharp,n/a,69,,,
c,before,ill.nrrd,control,55,,,
c,after,ill.nrrd,control,56,,,{labels}
"""
PUBLISHED = "cohort.csv", "regions.csv", "change.csv", "dictionary.csv", "subjects/007.html"


def read(file, /, **wanted):
    with file.open(encoding="utf-8", newline="") as stream:
        return [row for row in csv.DictReader(stream) if wanted.items() <= row.items()]


def emphysema_change(out, subject):
    (row,) = read(out / "change.csv", subject=subject, region="right", figure="emphysema_percent")
    return row


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two visits each of three subjects, and their first batch."""
    folder = tmp_path_factory.mktemp("study")
    ill, well = (chest_phantom((48, 160, 200), (5, 1.6, 1.6), 0, e).image for e in (True, False))
    sitk.WriteImage(ill, folder / "ill.nrrd")
    sitk.WriteImage(well, folder / "well.nrrd")
    write_series(well, folder / "soft", KVP=120, Exposure=90, StudyDate="20110923")
    write_series(well, folder / "sharp", KVP=100, Exposure=80, ConvolutionKernel="B70f")
    (folder / "m.csv").write_text(MANIFEST.format(labels=""))
    assert run_batch(folder / "m.csv", folder / "out").computed == 6
    return folder


@pytest.fixture
def out(study, tmp_path):
    return shutil.copytree(study / "out", tmp_path / "out")


def test_visits_through_a_batch_a_correction_and_a_rerun(study, out):
    worse, same = emphysema_change(out, "007"), emphysema_change(out, "c")
    assert (worse["baseline_visit"], worse["visit"], worse["verdict"]) == ("2", "12", "increase")
    assert (float(same["change"]), same["verdict"], same["differs"]) == (0, "within_limit", "")
    assert emphysema_change(out, "<b>")["differs"] == "ct_kernel;kvp"
    before = table(out)

    labels = sitk.ReadImage(out / "scans/c_after/labels.nrrd")
    sitk.WriteImage(sitk.Minimum(labels, 1), edited := study / "edited.nrrd")
    saved = edited.read_bytes()
    (manifest := study / "corrected.csv").write_text(MANIFEST.format(labels=edited.name))
    batch = run_batch(manifest, out)
    assert (batch.computed, batch.reused, batch.kept) == (1, 5, 1)
    assert edited.read_bytes() == saved

    rows, was = table(out), before.pop("c_after")
    now = rows.pop("c_after")
    assert rows == before and (was["corrected"], now["corrected"]) == ("False", "True")
    assert float(now["both_emphysema_percent"]) == float(now["corrected_added_ml"]) == 0
    assert now["corrected_emphysema_percent_before"] == was["both_emphysema_percent"]
    removed = float(now["corrected_removed_ml"])
    assert removed == pytest.approx(float(was["both_emphysema_ml"]), abs=0.1)
    better = emphysema_change(out, "c")
    assert (better["verdict"], better["differs"]) == ("decrease", "corrected")
    assert float(better["change"]) == -float(was["right_emphysema_percent"])
    regions = read(out / "regions.csv")
    assert {row["kind"] for row in regions} == {"lung", "third", "lobe", "lobes_joined"}
    for row in regions:
        wide, prefix = table(out)[row["id"]], "lobe_" * (row["kind"] == "lobe") + row["region"]
        for figure in ("emphysema_percent", "mass_g", "perc15_g_per_l"):
            assert row[figure] == wide[f"{prefix}_{figure}"] != ""
    assert json.loads((out / "scans/c_after/results.json").read_text())["id"] == "c_after"

    written = {name: (out / name).read_bytes() for name in PUBLISHED}
    assert run_batch(manifest, out, shard=(2, 2)).computed == 0
    assert written == {name: (out / name).read_bytes() for name in PUBLISHED}


def test_the_manifests_columns_stay_text_and_paths_and_header_dates_stay_out(out):
    row = table(out)["007_12"]
    assert (row["subject"], row["group"], row["age"]) == ("007", "'=1+1", "061")
    assert (row["status"], row["manifest_status"]) == ("ok", "smoker")
    assert row["pixel_mm"] == "1.6" and row["flags"] == "lobes_uncertain;noisy"
    assert (row["grade_centrilobular"], row["grade_why_no_grade"]) == ("", "the image is too noisy")
    row = table(out)["<b>_2021-03-01"]
    assert (row["group"], row["kvp"], row["exposure_mas"]) == ("n/a", "120.0", "90.0")
    written = b"".join(contents(out).values())
    assert b"/data/Quill" not in written and b"20110923" not in written
    pages = [page.read_text(encoding="utf-8") for page in (out / "subjects").iterdir()]
    assert len(pages) == 3 and all("simulated" in page and "<b>" not in page for page in pages)
    assert sum("<mark>B30f</mark>" in page for page in pages) == 1


def test_the_dictionary_explains_every_column(out):
    for file in ("cohort.csv", "regions.csv", "change.csv"):
        rows, entries = read(out / file), read(out / "dictionary.csv", file=file)
        figures = {row["figure"] for row in rows if "figure" in row}
        assert {entry["name"] for entry in entries if entry["meaning"]} == {*rows[0], *figures}
    for end, unit in {"_ml": "mL", "_percent": "%", "_hu": "HU", "_g": "g", "_l": "g/L"}.items():
        assert {e["unit"] for e in read(out / "dictionary.csv") if e["name"].endswith(end)} == {
            unit
        }


def test_labels_edited_in_place_are_refused_before_anything_changes(study, out):
    (manifest := study / "in-place.csv").write_text(
        MANIFEST.format(labels=out / "scans/c_after/labels.nrrd")
    )
    before = contents(out)
    with pytest.raises(EmphysemaSVMError, match=r"row 7 lie in .* Copy the file"):
        run_batch(manifest, out, overwrite=True)
    assert contents(out) == before


@pytest.mark.parametrize("name", PUBLISHED[1:])
def test_a_users_file_in_an_earlier_releases_folder_is_not_replaced(study, tmp_path, name):
    for folder in (".batch", "subjects"):
        (tmp_path / folder).mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(EmphysemaSVMError, match="exists"):
        run_batch(study / "m.csv", tmp_path)
    assert [*contents(tmp_path).values()] == [b"mine"]


def test_a_failed_first_visit_has_no_stand_in_and_stale_pages_go(study, out):
    (out / "subjects/notes.html").write_text("mine")
    text = "subject,visit,image\n007,1,gone.nrrd\n007,2,well.nrrd\n007,12,ill.nrrd\n"
    (manifest := study / "fewer.csv").write_text(text)
    assert [*run_batch(manifest, out).failures] == ["007_1"]
    assert not read(out / "change.csv")
    assert "Not compared" in (out / "subjects/007.html").read_text(encoding="utf-8")
    assert sorted(page.name for page in (out / "subjects").iterdir()) == ["007.html", "notes.html"]
