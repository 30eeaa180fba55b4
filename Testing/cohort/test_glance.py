"""The index's plots, the short table, readers' grades and reviewed lobes."""

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from EmphysemaSVMLib import EmphysemaSVMError, run_batch
from EmphysemaSVMLib.cohort.agreement import kappa_sentence, weighted_kappa
from Testing.cohort.cohorts import table
from Testing.cohort.test_follow_up import read

LEVELS = np.arange(6)


def test_the_kappa_is_scikit_learns_and_more_visits_do_not_narrow_its_interval():
    rng = np.random.default_rng(0)
    theirs = rng.integers(6, size=60)
    ours = (theirs + rng.integers(-1, 2, size=60)).clip(0, 5)
    each = np.array(
        [confusion_matrix([a], [b], labels=LEVELS) for a, b in zip(theirs, ours, strict=True)]
    )
    expected = cohen_kappa_score(theirs, ours, labels=LEVELS, weights="linear")
    assert weighted_kappa(each.sum(axis=0)) == pytest.approx(expected)
    assert (
        f"kappa {expected:.2f} (95% interval 0." in kappa_sentence(each) == kappa_sentence(3 * each)
    )
    assert "too few" in kappa_sentence(each[:4])
    assert "no kappa" in kappa_sentence(each[(theirs == 0) & (ours == 0)])


def test_a_manifests_groups_grades_and_reviews_reach_the_index_and_tables(small_clean, tmp_path):
    sitk.WriteImage(small_clean.image, tmp_path / "a.nrrd")
    text = "id,image,Group,Reader grade,Lobes review\na,a.nrrd,<b>,Mild,{}\nb,gone.nrrd,c,0,\n"

    out = tmp_path / "out"

    def run(review):
        (tmp_path / "m.csv").write_text(text.format(review))
        return run_batch(tmp_path / "m.csv", out).computed, table(out)["a"]

    computed, row = run("")
    assert computed == 1 and "lobes_uncertain" in row["flags"]
    short = read(out / "summary.csv")[0]
    assert len(short) == 34 and short.items() <= row.items()
    assert float(short["lobe_left_upper_volume_ml"]) > 500
    index = (out / "index.html").read_text(encoding="utf-8")
    assert index.count("<svg") == 6 and "&lt;b&gt; (n = 1)" in index
    assert "<td>Mild</td><td>1</td>" in index and "no computed grade: 1." in index
    assert Image.open(out / "scans/a/thumbnail.jpg").size == (480, 380)

    computed, row = run("Accepted")
    assert computed == 0 and "lobes_" not in row["flags"]
    assert row["lobe_right_upper_uncertain"] == "False"
    computed, row = run("reject")
    assert computed == 0 and "lobes_rejected" in row["flags"] and row["both_volume_ml"]
    assert not any(name.startswith(("lobe_", "fissure_", "right_upper_and")) for name in row)
    assert {own["kind"] for own in read(out / "regions.csv")} == {"lung", "third"}


@pytest.mark.parametrize("column", ["reader_2_grade", "lobes_review"])
def test_an_unknown_word_is_refused_before_any_work(tmp_path, column):
    (tmp_path / "m.csv").write_text(f"image,{column}\na.nrrd,severe\n")
    with pytest.raises(EmphysemaSVMError, match=f'row 2 has "severe" as its {column}'):
        run_batch(tmp_path / "m.csv", tmp_path / "out")
    assert not (tmp_path / "out").exists()
