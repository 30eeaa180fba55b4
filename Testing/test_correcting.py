"""Corrected labels, measured through Python and the command."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, measure, read_labels, write_results

array = sitk.GetArrayFromImage


@pytest.mark.parametrize("name", ["labels.nrrd", "emphysema.seg.nrrd"])
def test_unedited_labels_give_the_figures_of_detect(cli, phantom_file, detection, tmp_path, name):
    write_results(detection, tmp_path)
    out = tmp_path / "measured"
    status, printed, _ = cli(
        "measure", phantom_file, "--labels", tmp_path / name, "--out", out, "--id", "<S1>"
    )
    results = json.loads((out / "results.json").read_text())
    assert status == 0 and "Corrected by the user: 0.0 mL" in printed
    assert results | {"corrected": None, "id": None} == detection.results
    assert results["id"] == "<S1>" and "&lt;S1&gt;" in (out / "report.html").read_text()


def test_edits_are_measured_and_said(phantom, detection, tmp_path):
    labels, voxel_ml = array(detection.labels), detection.scan.grid.voxel_ml
    erased, added = labels > 1, (phantom.lungs == 2) & (labels == 1)
    erased[:16], added[8:] = False, False
    found = measure(
        phantom.image,
        detection.scan.grid.to_image(np.select([erased, added], [0, 2], labels.astype(int))),
    )
    before, after = (each.findings.regions["both"] for each in (detection, found))
    assert after.volume_ml == before.volume_ml
    assert after.emphysema_ml == pytest.approx(
        before.emphysema_ml + (added.sum() - erased.sum()) * voxel_ml
    )
    assert found.results["corrected"]["removed_ml"] == pytest.approx(erased.sum() * voxel_ml)
    assert not array(found.holes)[erased].any()
    write_results(found, tmp_path)
    assert "corrected by the user" in (tmp_path / "report.html").read_text()


def test_erased_normal_lung_is_no_longer_lung(detection):
    labels = array(detection.labels)
    trimmed = labels * ((np.arange(len(labels)) > 5)[:, None, None] | (labels > 1))
    found = detection.corrected(detection.scan.grid.to_image(trimmed))
    expected_ml = np.count_nonzero(trimmed) * detection.scan.grid.voxel_ml
    assert found.results["regions"]["both"]["volume_ml"] == pytest.approx(expected_ml)


def test_labels_of_another_image_are_refused(detection, phantom_file):
    with pytest.raises(EmphysemaSVMError, match="do not fit"):
        detection.corrected(detection.scan.grid.to_image(np.roll(array(detection.labels), 40, 1)))
    with pytest.raises(EmphysemaSVMError, match="whole numbers"):
        detection.corrected(read_labels(phantom_file))


def test_the_probability_and_any_laa_mask_are_written_on_request(
    cli, phantom_file, detection, tmp_path
):
    assert (
        cli("detect", phantom_file, "--out", tmp_path, "--probability", "--laa-mask", "-910")[0]
        == 0
    )
    laa, lungs = array(sitk.ReadImage(tmp_path / "laa.nrrd")), array(detection.lungs) > 0
    assert 100 * laa.sum() / lungs.sum() == pytest.approx(
        detection.findings.regions["both"].laa910_percent, abs=1e-3
    )
    assert np.array_equal(
        array(sitk.ReadImage(tmp_path / "probability.nrrd")), array(detection.probability)
    )
