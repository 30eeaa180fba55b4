"""Points on a fissure, from Python and from a file."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, chest_phantom, detect, read_fissure_points
from Testing.Benchmarks.anatomy_scores import ALL_POINTS, R01
from Testing.Benchmarks.lobe_scores import distances_mm

LEFT = [(60, 40, 20), (100, 0, -10), (70, -30, -40)]
HORIZONTAL = [(-60, -50, 35), (-100, -20, 35), (-60, 0, 38)]


@pytest.fixture(scope="module")
def found():
    return detect(chest_phantom().image)


def misses_mm(found, points):
    grid = found.scan.grid
    return distances_mm(found.anatomy.lobes, grid.spacing_mm, [*map(grid.voxel_at, points)])


def markups(path, points, **more):
    listed = [{"label": f"F-{k}", "position": at} for k, at in enumerate(points, 1)]
    path.write_text(json.dumps({"markups": [{"controlPoints": listed, **more}]}))
    return path


@pytest.mark.parametrize(
    ("fissure", "points"), [("left_oblique", LEFT), ("right_horizontal", HORIZONTAL)]
)
def test_the_border_goes_through_the_points_and_nothing_else_moves(found, fissure, points):
    assert misses_mm(found, points).max() > 8
    mended = found.with_fissure_points(points)
    assert misses_mm(mended, points).max() < 3 and mended.results["mended_fissures"] == [fissure]
    assert mended.findings.regions == found.findings.regions
    assert (mended.findings.lobes["left_upper"] == found.findings.lobes["left_upper"]) == (
        points != LEFT
    )
    assert mended.with_fissure_points([]).results == found.results


def test_between_the_points_it_snaps_to_the_fissure(thin):
    grid, points = thin.found.scan.grid, [at for at in ALL_POINTS[R01] if at[2] == 360]
    shaky = [grid.point_of(np.add(points[k], (1.5, 0, 0))) for k in (0, -1)]
    mended = thin.found.with_fissure_points(shaky)
    on_left = mended.anatomy.sides == 2
    assert np.mean(mended.anatomy.lobes[on_left] != thin.found.anatomy.lobes[on_left]) < 0.03
    assert misses_mm(mended, shaky).max() < 1


def test_corrected_labels_stay(found):
    corrected = found.corrected(sitk.Cast(found.labels > 0, sitk.sitkUInt8))
    mended = corrected.with_fissure_points({"left oblique": LEFT})
    assert mended.percent == 0 and misses_mm(mended, LEFT).max() < 3
    assert mended.findings.correction == corrected.findings.correction


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(0, 0, 400)], "outside the lungs"),
        ({"Right oblique 1": LEFT}, "lies in the left lung"),
        ([(1, 2)], "three numbers"),
        ([(np.nan, 0, 0)], "three numbers"),
        ("points.json", "three numbers"),
        (LEFT * 200, "the limit is 500"),
    ],
)
def test_bad_points_are_refused(found, points, message):
    with pytest.raises(EmphysemaSVMError, match=message):
        found.with_fissure_points(points)


def test_there_must_be_lobes_of_ours_to_mend(detection):
    with pytest.raises(EmphysemaSVMError, match="slices lie too far apart"):
        detection.with_fissure_points(LEFT)


def test_the_command_takes_a_markups_file(found, cli, tmp_path):
    sitk.WriteImage(chest_phantom().image, ct := tmp_path / "ct.nrrd")
    in_ras = np.multiply(LEFT, (-1, -1, 1)).tolist()
    file = markups(tmp_path / "F.mrk.json", in_ras, coordinateSystem="RAS")
    status, out, _ = cli("detect", ct, "--fissure-points", file, "--out", tmp_path / "out")
    assert status == 0 and "through your points" in out
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["lobes"] == found.with_fissure_points(LEFT).results["lobes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("x,y,z", "not a list of points"), ("[]", "not a list"), ('{"markups": []}', "no point")],
)
def test_a_file_without_points(tmp_path, text, message):
    (path := tmp_path / "F.mrk.json").write_text(text)
    with pytest.raises(EmphysemaSVMError, match=message):
        read_fissure_points(path)
