"""Files written by each released format version. They must open, and mean the same, for good."""

from pathlib import Path

import pytest

from EmphysemaSVMLib import detect, load_model, load_training_set
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.training.tiling import region_tiles

HERE = Path(__file__).parent


def test_a_version_1_training_set_opens_whole():
    examples = load_training_set(HERE / "version-1.esvmset")
    assert [region.tissue_class for region in examples.regions] == ["normal", "mild", "severe"] * 3
    assert [study.subject for study in examples.studies()] == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert examples.regions[0].crops[0].hu.sum() == -1342970


def test_a_version_1_model_gives_the_answers_that_it_gave_then():
    model = load_model(HERE / "version-1.esvm")
    assert model.classes == ("normal", "mild", "severe")
    region = load_training_set(HERE / "version-1.esvmset").regions[1]
    vectors = features(region_tiles(region, model.method), model.method)
    assert model.detector.decisions(vectors).item() == pytest.approx(1.0004, abs=1e-3)
    assert model.channels(vectors)[0] == pytest.approx([0.8495, 0.5838, 0.4162], abs=1e-3)


@pytest.mark.parametrize(
    ("file", "percents"),
    [("version-1.esvm", [98.367, 0.0]), ("version-1-bundled.esvm", [13.066, 1.116, 0.307])],
)
def test_a_version_1_model_detects_what_it_detected_then(phantom, file, percents):
    model, lungs = load_model(HERE / file), Grid.of(phantom.image).to_image(phantom.lungs)
    for each in (model, load_model(model.to_bytes())):
        classes = detect(phantom.image, each, lungs).findings.regions["both"].classes
        assert [amount.emphysema_percent for amount in classes.values()] == percents
