"""The library as a Python caller meets it."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import EmphysemaSVMLib as esvm
from EmphysemaSVMLib import EmphysemaSVMError


def test_dir_and_type_checkers_see_the_same_names():
    tree = ast.parse(Path(esvm.__file__).read_text())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    typed = {alias.asname for node in imports for alias in node.names if alias.asname}
    assert typed == set(dir(esvm)) >= {"detect", "read_lung_mask"}
    assert all(getattr(esvm, name) for name in typed)


def test_numpy_scalars_work(phantom, detection):
    found = detection.with_sensitivity(np.float32(0.3))
    assert json.loads(json.dumps(found.results))["settings"]["sensitivity"] == 0.3
    recipe = esvm.Recipe().changed(tile_px=np.int64(24), folds=np.int8(3), sigma=np.float32(2))
    assert recipe == esvm.Recipe().changed(tile_px=24, folds=3, sigma=2.0)
    assert json.dumps([recipe.method.choices(), recipe.folds, recipe.sigma])


@pytest.mark.parametrize(
    "call",
    [
        lambda image: esvm.detect("scan.nrrd"),
        lambda image: esvm.detect(image, "linear"),
        lambda image: esvm.detect(image, lung_mask=np.ones(3)),
        lambda image: esvm.detect(image, lung_mask="mask.nrrd"),
        lambda image: esvm.detect(image, sensitivity="high"),
        lambda image: esvm.detect(image, progress=None),
        lambda image: esvm.read_ct(None),
        lambda image: esvm.read_lung_mask(image),
        lambda image: esvm.load_model(3),
        lambda image: esvm.write_results(image, "out"),
        lambda image: esvm.run_batch("scans", "out", esvm.bundled_model()),
        lambda image: esvm.Choices("rbf"),
        lambda image: esvm.train("examples.csv"),
        lambda image: esvm.train([], "paper"),
        lambda image: esvm.evaluate([image]),
        lambda image: esvm.Recipe().changed(tile_size=20),
    ],
)
def test_a_wrong_argument_is_our_own_error(phantom, call):
    with pytest.raises(EmphysemaSVMError):
        call(phantom.image)


@pytest.mark.parametrize("value", ["0", "-1", "many", "1.5"])
def test_a_bad_thread_limit_is_named(phantom, monkeypatch, value):
    monkeypatch.setenv("EMPHYSEMA_SVM_THREADS", value)
    with pytest.raises(EmphysemaSVMError, match="EMPHYSEMA_SVM_THREADS"):
        esvm.detect(phantom.image)


def test_python_callers_are_told_of_arguments_and_not_of_options(detection, tmp_path):
    esvm.write_results(detection, tmp_path)
    with pytest.raises(EmphysemaSVMError, match="pass overwrite=True"):
        esvm.write_results(detection, tmp_path)


def test_a_missing_extra_is_named_on_use_and_not_on_import():
    script = """
import sys
sys.modules.update(sklearn=None, matplotlib=None, threadpoolctl=None, highdicom=None)
from EmphysemaSVMLib import *
try:
    train([])
except EmphysemaSVMError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert 'pip install ".[train]"' in done.stdout
