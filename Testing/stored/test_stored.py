"""Files written by each released format version. They must open, and mean the same, for good.

answers.json holds what release 0.2.0 gave with each model.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import Recipe, __version__, detect, load_model, load_training_set, train
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.training.tiling import region_tiles
from Testing.cohort.cohorts import contents, table, write_scans

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text())


def tile_probabilities(phantom, model, noise_hu):
    """A spread of them, and the mean of all. The noise is blotchy, which some models look at."""
    blotches = ndimage.gaussian_filter(
        np.random.RandomState(0).standard_normal(phantom.lungs.shape), (0, 0.8, 0.8)
    )
    grid = Grid.of(phantom.image)
    hu = sitk.GetArrayFromImage(phantom.image) + noise_hu / blotches.std() * blotches
    found = detect(grid.to_image(hu), model, grid.to_image(phantom.lungs))
    probability = found.emphysema.tiles.probability.ravel()
    return [float(each) for each in (*probability[::499], probability.mean())]


def test_a_version_1_training_set_opens_whole():
    examples = load_training_set(HERE / "version-1.esvmset")
    assert [region.tissue_class for region in examples.regions] == ["normal", "mild", "severe"] * 3
    assert [study.subject for study in examples.studies()] == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert examples.regions[0].crops[0].hu.sum() == -1342970


def test_a_version_2_training_set_opens_whole():
    examples = load_training_set(HERE / "version-2.esvmset")
    assert [region.tissue_class for region in examples.regions] == ["normal"] * 3 + [
        "emphysema"
    ] * 3
    assert examples.to_bytes() == (HERE / "version-2.esvmset").read_bytes()


def test_a_version_1_model_gives_the_answers_that_it_gave_then():
    model = load_model(HERE / "version-1.esvm")
    assert model.classes == ("normal", "mild", "severe")
    region = load_training_set(HERE / "version-1.esvmset").regions[1]
    vectors = features(region_tiles(region, model.method), model.method)
    assert model.detector.decisions(vectors).item() == pytest.approx(1.0004, abs=1e-3)
    assert model.channels(vectors)[0] == pytest.approx([0.8495, 0.5838, 0.4162], abs=1e-3)


@pytest.mark.parametrize("file", ANSWERS)
def test_a_stored_model_keeps_its_fingerprint_and_tile_probabilities(phantom, file):
    stored = load_model(HERE / file)
    saved_again = load_model(stored.to_bytes())
    assert stored.fingerprint == saved_again.fingerprint == ANSWERS[file]["fingerprint"]
    for model, noise_hu in ((stored, 0), (saved_again, 40)):
        expected = ANSWERS[file][f"noise of {noise_hu} HU"]
        assert tile_probabilities(phantom, model, noise_hu) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("file", "percent"), [("version-1.esvm", 98.367), ("version-1-bundled.esvm", 14.489)]
)
def test_a_version_1_model_marks_what_it_marked_then(phantom, file, percent):
    model, lungs = load_model(HERE / file), Grid.of(phantom.image).to_image(phantom.lungs)
    assert detect(phantom.image, model, lungs).percent == percent


@pytest.mark.parametrize("file", ["version-1-bundled.esvm", "version-2-bundled.esvm"])
def test_a_stored_model_can_be_refined_from_a_stored_training_set(file):
    base, examples = load_model(HERE / file), load_training_set(HERE / "version-2.esvmset")
    refined = train(examples.regions, Recipe(folds=2, max_tiles=40), base=base).model
    assert refined.method == base.method == load_model(refined.to_bytes()).method


def test_a_version_2_batch_folder_is_run_again_and_keeps_its_results(cli, tmp_path):
    shutil.unpack_archive(HERE / "version-2-batch.zip", out := tmp_path / "out")
    before = contents(out / "scans" / "001")
    assert cli("batch", write_scans(tmp_path / "scans", "001.nrrd"), "--out", out)[0] == 0
    (shelf,) = out.glob("scans/001/earlier/*")
    assert contents(shelf) == before and table(out)["001"]["version"] == __version__
