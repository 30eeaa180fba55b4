import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import EmphysemaSVMError, bundled_model, chest_phantom, detect
from EmphysemaSVMLib.core.grid import Grid
from Testing.real_data import ROOT

array = sitk.GetArrayFromImage


def percent(detection, region="both"):
    return detection.results["regions"][region]["emphysema_percent"]


def test_emphysema_is_found_where_the_phantom_has_it(phantom, detection):
    found = array(detection.labels) > 1
    assert 2 * (found & phantom.emphysema).sum() / (found.sum() + phantom.emphysema.sum()) > 0.7
    assert percent(detection, "left") < 1


def test_a_healthy_phantom_is_clean():
    assert percent(detect(chest_phantom(emphysema=False).image)) < 1


def test_every_lung_voxel_is_labelled_and_nothing_else(detection):
    assert np.array_equal(array(detection.labels) > 0, array(detection.lungs) > 0)


def test_labels_are_the_probability_over_one_half(detection):
    probability = array(detection.probability)
    assert np.array_equal(probability > 0.5, array(detection.labels) > 1)
    assert probability.min() == 0 and probability.max() <= 1


def test_probability_has_no_steps_at_tile_borders(detection):
    inside = ndimage.binary_erosion(array(detection.lungs) > 0, np.ones((1, 3, 3)))
    tiles = detection.emphysema.tiles
    steps = np.abs(np.diff(tiles.on_voxels(tiles.box), axis=2))
    assert steps[inside[tiles.box][..., 1:]].max() < 0.2


@pytest.mark.parametrize("orientation", ["RAS", "LPI", "PSL", "IRA"])
def test_storage_order_changes_nothing(phantom, detection, orientation):
    image = sitk.DICOMOrient(phantom.image, orientation)
    other = detect(image)
    assert Grid.of(other.labels) == Grid.of(other.probability) == Grid.of(image)
    assert np.array_equal(array(sitk.DICOMOrient(other.labels, "LPS")), array(detection.labels))
    assert other.results["regions"] == detection.results["regions"]


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_single_slice(phantom, detection, dimension):
    index = int((array(detection.labels) > 1).sum(axis=(1, 2)).argmax())
    image = phantom.image[:, :, index if dimension == 2 else slice(index, index + 1)]
    single = detect(image)
    assert single.labels.GetSize() == image.GetSize()
    assert percent(single, "right") > 30 > 1 > percent(single, "left")
    assert percent(single, "right_upper") is None
    json.dumps(single.results, allow_nan=False)


def test_figures_match_a_direct_count(phantom, detection):
    hu, lungs, labels = array(phantom.image), array(detection.lungs), array(detection.labels)
    regions = detection.results["regions"]
    for name, inside in {"both": lungs > 0, "right": lungs == 1, "left": lungs == 2}.items():
        expected = {
            "volume_ml": inside.sum() / 100,
            "emphysema_ml": (labels[inside] > 1).sum() / 100,
            "emphysema_percent": 100 * np.mean(labels[inside] > 1),
            "laa950_percent": 100 * np.mean(hu[inside] < -950),
            "laa910_percent": 100 * np.mean(hu[inside] < -910),
            "perc15_hu": np.percentile(hu[inside], 15),
            "mean_hu": hu[inside].mean(),
        }
        assert {key: regions[name][key] for key in expected} == pytest.approx(expected, abs=0.01)
    thirds = [regions[f"right_{third}"] for third in ("upper", "middle", "lower")]
    volumes = [third["volume_ml"] for third in thirds]
    assert sum(volumes) == pytest.approx(regions["right"]["volume_ml"])
    assert max(volumes) < 1.3 * min(volumes)
    assert thirds[0]["emphysema_percent"] > thirds[2]["emphysema_percent"] + 20


def test_a_users_mask_replaces_the_lung_finder(phantom):
    mask = sitk.GetImageFromArray((phantom.lungs == 2).astype(np.uint8))
    mask.CopyInformation(phantom.image)
    found = detect(phantom.image, lung_mask=sitk.DICOMOrient(mask, "RAI"))
    assert np.array_equal(array(found.lungs), 2 * (phantom.lungs == 2))
    assert found.results["regions"]["right"]["volume_ml"] == 0


def test_a_mask_that_misses_the_lungs_is_refused(phantom):
    with pytest.raises(EmphysemaSVMError, match="misses the lungs"):
        detect(phantom.image, lung_mask=phantom.image > 0)


def test_sensitivity_only_moves_the_threshold(phantom, detection):
    lower, higher = (detection.with_sensitivity(value) for value in (0.1, 0.9))
    assert percent(lower) < percent(detection) < percent(higher)
    assert higher.emphysema.tiles is detection.emphysema.tiles
    assert higher.results == detect(phantom.image, sensitivity=0.9).results


def test_progress_rises_and_raising_from_it_cancels(phantom):
    fractions = []
    detect(phantom.image, progress=lambda fraction, step: fractions.append(fraction))
    assert fractions == sorted(fractions) and fractions[-1] == 1

    def cancel(fraction, step):
        if fraction > 0.4:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        detect(phantom.image, progress=cancel)


@pytest.mark.slicer
def test_detection_needs_only_what_slicer_bundles(phantom_file, tmp_path):
    absent = ["sklearn", "skimage", "matplotlib", "joblib", "threadpoolctl", "tqdm"]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
import EmphysemaSVMLib as lib, EmphysemaSVMLib.scene.logic
lib.write_results(lib.detect(lib.read_ct(sys.argv[1])), sys.argv[2])
"""
    subprocess.run([sys.executable, "-c", script, phantom_file, tmp_path], check=True, cwd=ROOT)
    assert (tmp_path / "overlay.png").exists()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "polynomial"])
def test_each_svm_kernel_has_a_bundled_model(phantom, kernel):
    found = detect(phantom.image, bundled_model(kernel))
    assert found.results["model"]["kernel"] == kernel
    assert percent(found, "right_upper") > 30 > 2 > percent(found, "left")


def test_subtypes_add_up_and_paraseptal_keeps_to_its_cysts(detection):
    for figures in detection.results["regions"].values():
        assert list(figures["classes"]) == ["centrilobular", "panlobular", "paraseptal"]
        parts = sum(subtype["emphysema_ml"] for subtype in figures["classes"].values())
        assert parts == pytest.approx(figures["emphysema_ml"], abs=0.01)
    labels = array(detection.labels)
    cysts = (labels == 4) & (array(detection.holes) > 0)
    apart_mm = np.array([ndimage.distance_transform_edt(~plane) for plane in cysts])
    assert 0 < apart_mm[labels == 4].max() < 18


def test_results_record_the_harmonising(phantom, detection):
    scaled = detect(sitk.Cast(phantom.image, sitk.sitkFloat32) * 0.92).results
    assert scaled["harmonising"]["measured"]["air_hu"] == pytest.approx(-920, abs=3)
    assert scaled["harmonising"]["applied"]["hu_scale"] == pytest.approx(1 / 0.92, abs=0.005)
    both, plain = scaled["regions"]["both"], detection.results["regions"]["both"]
    assert both["laa950_percent"] < 0.2 * plain["laa950_percent"]
    for figure in ("harmonised_laa950_percent", "emphysema_percent"):
        assert both[figure] == pytest.approx(plain[figure], abs=0.3)
