import json
import zipfile

import numpy as np
import pytest

from EmphysemaSVMLib import EmphysemaSVMError, bundled_model, detect, load_model


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.fixture
def saved(tmp_path):
    bundled_model().save(tmp_path / "model")
    return tmp_path / "model"


def test_a_saved_model_is_the_same_model(saved):
    model, again = bundled_model(), load_model(saved)
    features = np.random.default_rng(0).normal(
        model.detector.mean, 1, (50, len(model.detector.mean))
    )
    assert np.array_equal(again.channels(features), model.channels(features))
    assert (again.fingerprint, again.card) == (model.fingerprint, model.card)
    assert again.to_bytes() == saved.read_bytes()


def test_the_file_holds_only_json_and_number_arrays(saved):
    with np.load(saved, allow_pickle=False) as members:
        assert json.loads(members["header.json"])["format_version"] == 2
        assert {members[n].dtype.kind for n in members if n != "header.json"} <= {"f", "i"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format_version=3), "newer version"),
        (lambda header: header["classes"].append("extra"), "damaged"),
        (lambda header: header["method"].update(feature_sets=["gldm"]), "damaged"),
        (lambda header: header["method"].update(tile_px=10**9), "tile size"),
        (lambda header: header["method"]["voting"].pop("reach_mm"), "damaged"),
        (lambda header: header["method"]["voting"].update(reach_mm=[1e9, 5, 5]), "reach_mm"),
        (lambda header: header["svms"]["detector"].update(kernel="sigmoid"), "SVM kernel"),
    ],
)
def test_a_model_that_cannot_be_right_is_refused(saved, change, message):
    rewritten(saved, change)
    with pytest.raises(EmphysemaSVMError, match=message):
        load_model(saved)


def test_a_constant_of_the_method_changes_the_answer_and_the_fingerprint(saved, phantom, detection):
    rewritten(saved, lambda header: header["method"]["voting"].update(reach_mm=[1, 2.5, 2.5]))
    model = load_model(saved)
    assert model.fingerprint != bundled_model().fingerprint
    assert detect(phantom.image, model).results["regions"] != detection.results["regions"]
