import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings, strategies as st

from EmphysemaSVMLib import PRESETS, EmphysemaSVMError, Recipe, Segment, Study, detect, train
from EmphysemaSVMLib.svm.folds import assign_folds
from EmphysemaSVMLib.svm.search import NO_FOLD
from EmphysemaSVMLib.training.plan import plan
from EmphysemaSVMLib.training.tiling import label_tiles
from Testing.training.examples import discs, patch, separable

SCRATCH = Recipe(refine=False)
QUICK_PAPER = PRESETS["paper"].changed(search="quick")


@pytest.mark.parametrize("kernel", ["linear", "rbf", "polynomial"])
def test_each_kernel_learns_and_is_scored(kernel):
    report = train(separable(), SCRATCH.changed(kernel=kernel)).report
    scores = report["cross_validation"]
    assert scores["accuracy"] == scores["auc"] == 1 and scores["tuning_nested"]
    assert scores["confusion_matrix"] == [[18, 0], [0, 18]]
    assert scores["intervals"]["accuracy"] == [1, 1]
    assert report["kernel"] == kernel and 0 < report["support_vectors"] <= 36


def test_values_set_by_hand_are_kept_and_the_rest_searched():
    report = train(separable(), SCRATCH.changed(sigma=3.0)).report
    assert {row["sigma"] for row in report["search"]} == {3} == {report["sigma"]}
    assert len({row["C"] for row in report["search"]}) > 1


def test_more_than_two_classes():
    regions = separable(classes=(("normal", -840), ("mild", -910), ("severe", -980)))
    training = train(regions, SCRATCH)
    assert training.model.classes == ("normal", "mild", "severe")
    assert training.report["cross_validation"]["mean_recall"] > 0.95


def test_a_seed_repeats_a_run():
    first, second = (train(separable(), QUICK_PAPER.changed(seed=3)).model for _ in range(2))
    assert first.to_bytes() == second.to_bytes()


def test_the_paper_preset_is_the_papers_recipe():
    recipe = PRESETS["paper"]
    assert (recipe.method.tile_px, recipe.method.grey_levels, recipe.folds) == (40, 32, 10)
    assert len(recipe.grid().points()) == 779
    report = train(separable(subjects=20, each=1), QUICK_PAPER).report
    assert (report["cross_validation"]["groups"], report["test"]["groups"]) == (14, 6)


def test_subjects_that_could_be_memorised_do_not_lift_the_score():
    """Each subject has a look of its own and a class that has nothing to do with it."""
    rng, regions = np.random.default_rng(1), []
    for subject in range(24):
        image = patch(rng, -1000 + 11 * subject)
        regions += [Study(image, f"s{subject}").whole(("normal", "emphysema")[subject % 2])] * 5
    leaky = [replace(region, subject=str(index)) for index, region in enumerate(regions)]
    recipe = SCRATCH.changed(c=1000.0, sigma=0.3)
    assert train(leaky, recipe).report["cross_validation"]["accuracy"] > 0.95
    assert train(regions, recipe).report["cross_validation"]["accuracy"] < 0.6


def test_the_test_set_touches_neither_quantisation_nor_scaling():
    regions = separable(subjects=10)
    folds = plan(label_tiles(regions, QUICK_PAPER), QUICK_PAPER, refining=False).folds
    spoilt = list(regions)
    for index in np.flatnonzero(folds == NO_FOLD):
        (crop,) = regions[index].crops
        spoilt[index] = replace(regions[index], crops=(replace(crop, hu=crop.hu * 2 + 500),))
    plain, other = train(regions, QUICK_PAPER), train(spoilt, QUICK_PAPER)
    assert other.model.fingerprint == plain.model.fingerprint
    assert other.report["test"] != plain.report["test"]


@given(st.lists(st.tuples(st.integers(0, 11), st.booleans()), min_size=1), st.integers(2, 6))
def test_folds_keep_groups_whole_and_spread_each_class(rows, n_folds):
    groups, classes = np.array(rows, int).T
    folds = assign_folds(groups, classes, n_folds, seed=0)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    for value in set(classes):
        members = classes == value
        assert len(set(folds[members])) == min(n_folds, len(set(groups[members])))


def test_few_subjects_mean_fewer_folds_and_a_note():
    report = train(separable(subjects=3), SCRATCH).report
    assert report["cross_validation"]["folds"] == 3
    assert "3 folds instead of 5" in report["notes"][0]


def test_too_few_regions_say_what_to_paint():
    regions = separable(subjects=1, each=3)[:4]
    with pytest.raises(EmphysemaSVMError, match="Paint emphysema in two more separate regions"):
        train(regions, SCRATCH)
    report = train(regions).report
    assert report["cross_validation"] is None and "Paint emphysema" in report["notes"][0]


def test_one_class_is_refused_from_scratch():
    with pytest.raises(EmphysemaSVMError, match='only one class, "normal"'):
        train(separable(classes=[("normal", -850)]), Recipe(refine=False))


def test_refining_refuses_other_features():
    with pytest.raises(EmphysemaSVMError, match="from scratch"):
        train(separable(), Recipe().changed(feature_sets=["gldm"]))


def test_a_corrected_false_positive_goes_away_and_the_rest_barely_moves(phantom, painted):
    hu = sitk.GetArrayFromImage(phantom.image)
    trapped = (phantom.lungs == 2) & (np.indices(hu.shape)[1] < 110) & (hu < -700)
    hu[trapped] = -1000 + (hu[trapped] + 1000) * 0.25  # air trapping: dark, but not destroyed
    image = sitk.GetImageFromArray(hu)
    image.CopyInformation(phantom.image)
    before = detect(image).emphysema.labels > 1
    assert before[trapped].mean() > 0.5

    correction = Segment("normal", "normal", discs(image, trapped, 6))
    segments = [correction, Segment("emphysema", "emphysema", painted["emphysema"])]
    after = detect(image, train(Study(image).painted(segments).regions).model).emphysema.labels > 1
    right = phantom.lungs == 1
    assert after[trapped].mean() < 0.1 * before[trapped].mean()
    assert abs(after[right].mean() - before[right].mean()) < 0.03


KINDS = {"normal": -850, "emphysema": -950, "centrilobular": -930, "paraseptal": -980}


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from(list(KINDS))), min_size=6, max_size=14),
    st.sampled_from([Recipe(c=8.0), SCRATCH.changed(c=8.0), QUICK_PAPER.changed(c=8.0)]),
)
def test_any_handful_of_examples_trains_or_says_what_is_missing(examples, recipe):
    rng = np.random.default_rng(0)
    regions = [Study(patch(rng, KINDS[name]), f"s{who}").whole(name) for who, name in examples]
    try:
        report = train(regions, recipe).report
    except EmphysemaSVMError as error:
        assert "Paint" in str(error) or "normal" in str(error)
    else:
        assert sum(report["tiles"].values()) == len(regions)
        json.dumps(report, allow_nan=False)


def test_a_subtype_painted_once_can_refine_a_model():
    rng = np.random.default_rng(0)
    once = Study(patch(rng, -930), "s0").whole("centrilobular")
    assert train([*separable(subjects=3, each=1), once]).model.classes[1] == "centrilobular"


def test_a_subtype_found_only_in_the_test_set_is_named():
    regions = separable(subjects=10, each=1)
    held = plan(label_tiles(regions, QUICK_PAPER), QUICK_PAPER, refining=False).folds == NO_FOLD
    last = np.flatnonzero(held)[-1]
    regions[last] = replace(regions[last], tissue_class="bulla")
    with pytest.raises(EmphysemaSVMError, match='"bulla" lies only in the test set'):
        train(regions, QUICK_PAPER)
