"""The examples of docs/scripting.md run as they are written."""

import re
import sys

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import chest_phantom, detect, load_model
from Testing.breaths import breathed
from Testing.io.studies import write_series
from Testing.real_data import ROOT
from Testing.training.examples import write_manifest

MANUAL = (ROOT / "docs" / "scripting.md").read_text(encoding="utf-8")
*OUTSIDE, IN_SLICER = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


def test_the_python_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    image = chest_phantom((48, 160, 200), (5, 1.6, 1.6)).image
    write_series(image, tmp_path / "scan")
    out = breathed(detect(image), 0.3, scanner=()).image
    for name, own in {"in": image, "out": out, "later": image}.items():
        sitk.WriteImage(own, f"{name}.nrrd")
    write_manifest(tmp_path).rename("examples.csv")
    exec("\n".join(OUTSIDE), {})
    assert "within_limit" in capsys.readouterr().out and load_model("my.esvm").origin == "refined"
    for file in ("results/report.html", "breaths/pair.html", "comparison/comparison.csv"):
        assert (tmp_path / file).stat().st_size


@pytest.mark.slicer
def test_the_slicer_example(scene, phantom, painted, monkeypatch):
    from EmphysemaSVMLib.scene import logic
    from Testing.scene.headless import add_volume, paint

    # The module itself needs the desktop, and the manual names this one in its place.
    monkeypatch.setitem(sys.modules, "EmphysemaSVM", logic)
    names = {"volumeNode": add_volume(phantom.image), "paintedSegmentationNode": paint(painted)}
    exec(IN_SLICER, names)
    assert names["logic"].trainedModel is names["training"].model
