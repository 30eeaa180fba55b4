import json

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import pair
from EmphysemaSVMLib.reports.pair_table import pair_headline
from Testing.Benchmarks.repeatability import moved, with_holes
from Testing.breaths import breathed

CALLED = "increase", "decrease"


def called(found):
    return {(c.region, c.figure): c.verdict for c in found.changes if c.verdict in CALLED}


def test_another_breath_and_posture_are_no_change(small_diseased):
    later = moved(breathed(small_diseased.found, 0.1, scanner=()).image)
    found = pair(small_diseased.found, later)
    assert len(found.results["lobes"]) == 5 and not called(found) and not found.flags


def test_new_holes_in_a_diseased_lobe_are_an_increase_there_alone(small_diseased):
    found = pair(small_diseased.found, moved(with_holes(small_diseased.found, "right_upper")))
    lobes = {key: own for key, own in called(found).items() if key[0] in found.results["lobes"]}
    assert lobes == {("right_upper", "new_holes_percent"): "increase"}


def test_an_airless_lobe_is_gone_and_the_rest_is_no_worse(small_diseased):
    first = small_diseased.found
    lobe = first.anatomy.lobes == first.anatomy.lobe_names.index("left_lower") + 1
    (hu := first.scan.hu.copy())[lobe] = 30
    found = pair(first, first.scan.grid.to_image(hu))
    assert found.results["gone"] == ["left_lower"] and not called(found)
    assert found.results["lobes"]["left_lower"]["volume_ml"]["verdict"] == "collapsed_or_gone"
    assert pair_headline(found.results).startswith("Collapsed or gone")


@pytest.mark.parametrize("beyond", [0, 14])
def test_a_field_around_one_lung_is_compared_with_itself(small_diseased, beyond):
    right = (small_diseased.lungs == 1).any(axis=(0, 1)).nonzero()[0]
    image = small_diseased.image[: int(right[-1]) + beyond]
    found = pair(image, image)
    assert "right" in found.results["regions"] and not called(found)


def test_the_command_writes_a_pair_and_keeps_it(cli, small_clean, tmp_path):
    for name, image in (("a.nrrd", small_clean.image), ("b.nrrd", small_clean.image[3:, 2:])):
        sitk.WriteImage(image, tmp_path / name)
    command = "pair", tmp_path / "a.nrrd", tmp_path / "b.nrrd", "--out", (out := tmp_path / "out")
    status, printed, _ = cli(*command)
    assert status == 0 and "Right upper lobe" in printed
    assert {"pair.html", "displacement.nrrd", "density_change.nrrd", "new_holes.nrrd"} < {
        file.name for file in out.iterdir()
    }
    both = json.loads((out / "pair.json").read_text())["regions"]["both"]
    assert both["mass_g"]["change_percent"] == pytest.approx(0, abs=3)
    assert "--overwrite" in cli(*command)[2]


def test_a_breath_out_given_as_a_later_visit_gets_no_verdict(small_diseased, breath_out):
    found = pair(small_diseased.found, breath_out.image)
    assert [flag.code for flag in found.flags] == ["breaths_differ"]
    assert found.changes and not any(change.verdict for change in found.changes)
