"""The grade of labels that are painted on a healthy phantom, so that no model has a say."""

import numpy as np
import pytest

from EmphysemaSVMLib import chest_phantom, detect, load_model
from EmphysemaSVMLib.measures.grade import HoleList, grade
from EmphysemaSVMLib.reports.sentences import grade_sentence
from Testing.Benchmarks.whole_scans import grades
from Testing.real_data import ROOT


@pytest.fixture(scope="module")
def healthy():
    return detect(chest_phantom((24, 256, 320), (11, 1, 1), emphysema=False).image)


def painted(healthy, label, share, slices=np.s_[:]):
    """A share of the lung in each of these slices."""
    labels = (healthy.anatomy.sides > 0).astype(np.uint8)
    chosen = np.random.default_rng(0).random(labels.shape[1:]) < share
    labels[slices] += labels[slices] * chosen * np.uint8(label - 1)
    return healthy.corrected(healthy.scan.grid.to_image(labels)).findings


def holes(count, name="centrilobular"):
    return HoleList(np.full(count, name), np.full(count, 0.06))


@pytest.mark.parametrize(
    ("label", "share", "slices", "sentence"),
    [
        (2, 0, np.s_[:], "No emphysema."),
        (2, 0.002, np.s_[:], "Trace centrilobular emphysema."),
        (4, 0.002, np.s_[:], "Mild paraseptal emphysema."),
        (2, 0.08, np.s_[:], "Mild centrilobular emphysema, diffuse."),
        (2, 0.42, np.s_[:], "Moderate centrilobular emphysema, diffuse."),
        (2, 1, np.s_[13:], "Confluent centrilobular emphysema, upper-predominant."),
        (3, 0.42, np.s_[:], "Moderate panlobular emphysema, diffuse."),
        (3, 0.3, np.s_[:10], "Mild panlobular emphysema, lower-predominant."),
        (4, 0.42, np.s_[:], "Substantial paraseptal emphysema, diffuse."),
    ],
)
def test_the_grade_follows_the_labels(healthy, label, share, slices, sentence):
    assert grade_sentence(painted(healthy, label, share, slices)) == sentence


def test_many_holes_are_never_no_emphysema_and_a_trace_is_never_diffuse(healthy):
    regions = painted(healthy, 2, 0.002).regions
    assert grade(regions, holes(20), []).centrilobular == "none"
    many = grade(regions, holes(200), [])
    assert (many.centrilobular, many.predominance) == ("trace", None)


def test_a_few_cysts_are_no_grade_and_a_row_of_them_is(healthy):
    regions = painted(healthy, 4, 0.002).regions
    found = [grade(regions, holes(count, "paraseptal"), []) for count in (3, 200)]
    assert [(own.paraseptal, own.centrilobular) for own in found] == [
        ("none", "none"),
        ("mild", "none"),
    ]


@pytest.mark.parametrize(
    ("flag", "given"),
    [
        ("noisy", [None, None, None]),
        ("air_uncertain", [None, None, None]),
        ("thick_slices", [None, None, "moderate"]),
        ("shallow_breath", [None, None, "moderate"]),
        ("possible_pneumothorax", [None, None, "moderate"]),
        ("one_lung", ["none", "mild", "moderate"]),
    ],
)
def test_a_flag_withholds_the_grades_that_it_undermines(healthy, flag, given):
    found = [
        grade(painted(healthy, 2, share).regions, holes(0), [flag]) for share in (0, 0.08, 0.4)
    ]
    assert [own.centrilobular for own in found] == given
    assert [bool(own.why_no_grade) for own in found] == [own is None for own in given]


def test_a_model_with_no_subtypes_names_none(phantom):
    found = detect(phantom.image, load_model(ROOT / "Testing/stored/version-2-refined.esvm"))
    found = found.corrected(
        found.scan.grid.to_image((phantom.lungs > 0) + phantom.emphysema.view("u1"))
    )
    assert grades(found) and "centrilobular" not in grade_sentence(found.findings)


def test_one_slice_gives_figures_but_names_no_disease(phantom):
    ill, well = (detect(phantom.image[:, :, index : index + 1]) for index in (17, 6))
    assert ill.percent > 10 and grade_sentence(ill.findings).startswith("No grade, since one slice")
    assert not grades(well) and "one slice" not in grade_sentence(well.findings)
