import json
import shutil
import zipfile

import numpy as np
import pytest

from EmphysemaSVMLib import EmphysemaSVMError, bundled_model, detect, load_model
from Testing.real_data import ROOT
from Tools.models.examples import METHOD
from Tools.models.reference import reference_features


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
        assert json.loads(members["header.json"])["format_version"] == 3
        assert {members[n].dtype.kind for n in members if n != "header.json"} <= {"f", "i"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format_version=4), "newer version"),
        (lambda header: header["classes"].append("extra"), "damaged"),
        (lambda header: header["method"].update(feature_sets=["gldm"]), "damaged"),
        (lambda header: header["method"].update(tile_px=10**9), "tile size"),
        (lambda header: header["method"].pop("vote_mm"), "damaged"),
        (lambda header: header["method"].update(vote_mm=1e9), "reach of the vote"),
        (lambda header: header["method"].update(feature_sets=["lesions/3"]), "feature sets"),
        (lambda header: header["svms"]["detector"].update(kernel="sigmoid"), "SVM kernel"),
    ],
)
def test_a_model_that_cannot_be_right_is_refused(saved, change, message):
    rewritten(saved, change)
    with pytest.raises(EmphysemaSVMError, match=message):
        load_model(saved)


def test_a_constant_of_the_method_changes_the_answer_and_the_fingerprint(saved, phantom, detection):
    rewritten(saved, lambda header: header["method"].update(vote_mm=2.5))
    model = load_model(saved)
    assert model.fingerprint != bundled_model().fingerprint
    assert detect(phantom.image, model).results["regions"] != detection.results["regions"]


def test_the_file_names_the_versions_of_its_features(saved):
    with zipfile.ZipFile(saved) as archive:
        method = json.loads(archive.read("header.json"))["method"]
    assert method["feature_sets"] == ["density/1", "holes/1", "lesions/2"]


def test_the_fingerprint_ignores_what_does_not_change_the_answer(saved):
    def reorder(header):
        header.update(
            name="Renamed", later_field=1, method=dict(reversed(header["method"].items()))
        )

    rewritten(saved, reorder)
    assert load_model(saved).fingerprint == bundled_model().fingerprint


def test_an_earlier_model_keeps_its_fingerprint_only_while_it_is_unchanged(tmp_path):
    earlier = load_model(ROOT / "Testing" / "stored" / "version-2-refined.esvm")
    earlier.save(tmp_path / "model")
    rewritten(tmp_path / "model", lambda header: header["method"].update(vote_mm=2.5))
    assert load_model(tmp_path / "model").fingerprint != earlier.fingerprint


def test_an_earlier_model_with_constants_that_no_release_had_is_refused(tmp_path):
    shutil.copy(ROOT / "Testing" / "stored" / "version-2-refined.esvm", tmp_path / "model")
    rewritten(tmp_path / "model", lambda header: header["method"]["scales"].update(small_mm=2))
    with pytest.raises(EmphysemaSVMError, match="no release used"):
        load_model(tmp_path / "model")


def test_the_bundled_models_hold_the_features_that_the_code_gives_today(data):
    recomputed = reference_features(bundled_model())
    for model in map(bundled_model, ("rbf", "linear", "polynomial")):
        assert model.method == METHOD and model.reference.keys() == recomputed.keys()
        assert np.array_equal(model.spotter.coefficients, bundled_model().spotter.coefficients)
        for kind, stored in model.reference.items():
            # On another processor, rounding can tip a pixel over a threshold in a few tiles.
            same = np.isclose(stored, recomputed[kind], atol=1e-3).all(axis=1)
            assert same.mean() > 0.98, kind
