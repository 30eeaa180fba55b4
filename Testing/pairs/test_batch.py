import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import run_batch
from Testing.Benchmarks.repeatability import with_holes
from Testing.breaths import breathed, lobules
from Testing.cohort.test_follow_up import read


def test_two_subjects_with_two_visits_and_two_breaths(
    small_clean, small_diseased, breath_out, tmp_path
):
    images = {
        "a,baseline,in": small_clean.image,
        "a,baseline,out": breathed(small_clean.found, 0.3, scanner=()).image,
        "a,2 years,in": small_clean.image,
        "a,2 years,out": breathed(
            small_clean.found, 0.3, 0, lobules(small_clean.found, 0.5), ()
        ).image,
        "b,2022-07-01,expiration": breath_out.image,
        "b,2022-07-01,inspiration": with_holes(small_diseased.found, "right_upper"),
        "b,2020-07-01,expiration": breath_out.image,
        "b,2020-07-01,inspiration": small_diseased.image,
    }
    for index, image in enumerate(images.values()):
        sitk.WriteImage(image, tmp_path / f"{index}.nrrd")
    rows = "".join(f"{row},{index}.nrrd\n" for index, row in enumerate(images))
    (tmp_path / "m.csv").write_text(f"subject,visit,phase,image\n{rows}")
    batch = run_batch(tmp_path / "m.csv", out := tmp_path / "out")
    assert batch.computed == 8 and not batch.failures

    for row in read(out / "cohort.csv"):
        assert bool(row["grade_centrilobular"]) <= (row["phase"] == "inspiration")
    lungs = read(out / "regions.csv", region="both", phase="inspiration")
    assert len(lungs) == 4 and all(row["air_trapping_percent"] for row in lungs)

    def change(subject, region, figure):
        wanted = {"subject": subject, "region": region, "figure": figure, "phase": "inspiration"}
        (row,) = read(out / "change.csv", **wanted)
        return row

    holes = change("b", "right_upper", "new_holes_percent")
    assert holes["verdict"] == "increase" and holes["baseline_visit"] == "2020-07-01"
    assert float(holes["change_per_year"]) == pytest.approx(float(holes["change"]) / 2, abs=0.01)
    assert change("a", "both", "new_holes_percent")["verdict"] == "within_limit"
    assert float(change("a", "both", "air_trapping_percent")["change"]) > 3
    assert read(out / "change.csv", phase="expiration")
    explained = {row["name"] for row in read(out / "dictionary.csv") if row["meaning"]}
    assert {*lungs[0], *(row["figure"] for row in read(out / "change.csv"))} <= explained

    written = (out / "change.csv").read_bytes()
    assert run_batch(tmp_path / "m.csv", out).computed == 0
    assert (out / "change.csv").read_bytes() == written
