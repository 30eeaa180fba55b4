"""Single holes, cysts and bullae put into a patient that no model has learnt from."""

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import detect, load_model, read_ct
from EmphysemaSVMLib.anatomy.pleura import depth_mm
from EmphysemaSVMLib.core.morphology import largest_piece
from EmphysemaSVMLib.reports.sentences import grade_sentence
from Testing import odd_chests as odd
from Testing.Benchmarks.insertions import insert_cysts, insert_row
from Testing.Benchmarks.perturbations import tissue_lost
from Testing.io.odd_files import Chest
from Testing.real_data import ROOT

array = sitk.GetArrayFromImage


@pytest.fixture(scope="module")
def chest(data):
    return Chest(read_ct(data / "scans" / "Lung-PET-CT-Dx_A0001_B"))


def test_a_clean_scan_has_no_grade(chest):
    grade = chest.found.results["grade"]
    assert (grade["centrilobular"], grade["paraseptal"], grade["predominance"]) == (
        "none",
        "none",
        None,
    )
    assert chest.found.results["bullae"] == []


@pytest.mark.parametrize("bulla_hu", [-1000, -1024])
def test_a_bulla_is_marked_however_dark_and_listed(chest, bulla_hu):
    hu, inside = odd.bulla(chest, bulla_hu=bulla_hu)
    found = detect(odd.image_of(chest, hu))
    assert (array(found.labels)[inside] > 1).mean() >= 0.95
    bulla = found.results["bullae"][0]
    assert bulla["side"] == "right" and bulla["diameter_mm"] == pytest.approx(64, abs=4)
    assert bulla["volume_ml"] == pytest.approx(inside.sum() * found.scan.grid.voxel_ml, rel=0.1)
    centre = np.argwhere(inside).mean(axis=0) * odd.spacing_mm(chest)
    assert bulla["centre_lps_mm"] == pytest.approx(centre[::-1], abs=4)


@pytest.fixture(scope="module")
def with_cysts(chest):
    """The detection, and the labels within each cyst."""
    hu, cysts = insert_cysts(chest.found)
    found = detect(odd.image_of(chest, hu))
    return found, [found.emphysema.labels[box][own] for box, own in cysts]


def test_subpleural_cysts_are_marked_and_graded_as_paraseptal(with_cysts):
    found, cysts = with_cysts
    assert np.mean([(labels > 1).mean() > 0.25 for labels in cysts]) >= 0.85
    assert grade_sentence(found.findings) == "Mild paraseptal emphysema."


def test_nearly_every_subpleural_cyst_is_labelled_paraseptal(with_cysts):
    assert np.mean([(labels == 4).mean() > 0.25 for labels in with_cysts[1]]) >= 0.85


@pytest.mark.parametrize(("radius_mm", "wall_mm"), [(3, 0.25), (5, 0.1), (5, 0.25)])
def test_cysts_in_a_row_are_paraseptal_though_only_walls_part_them(chest, radius_mm, wall_mm):
    hu, cysts = insert_row(chest.found, radius_mm, wall_mm)
    labels = detect(odd.image_of(chest, hu)).emphysema.labels
    assert all((labels[box][own] == 4).mean() > 0.25 for box, own in cysts)


@pytest.mark.parametrize("change", [odd.blotchy_noise, odd.streaks])
def test_noise_is_not_emphysema(chest, change):
    found = detect(odd.image_of(chest, change(chest)))
    assert found.results["regions"]["both"]["emphysema_percent"] <= 2


def test_darker_is_never_healthier(diseased):
    tissue, scores = np.clip(diseased.hu + 1000.0, 0, 250) * (diseased.lungs > 0), []
    for taken in (0, 0.3, 0.6, 0.9, 1.05):
        image = diseased.as_image(diseased.hu - taken * tissue)
        scores.append(
            detect(image, lung_mask=diseased.found.lungs).findings.regions["both"].emphysema_percent
        )
    assert scores == sorted(scores) and scores[-1] > 95


def test_holes_lie_in_the_emphysema_and_add_up(detection):
    holes, labels = array(detection.holes) > 0, array(detection.labels)
    both = detection.results["regions"]["both"]
    assert (labels[holes] > 1).all()
    assert both["holes_percent"] == pytest.approx(100 * holes.sum() / (labels > 0).sum(), abs=1e-3)
    assert 0.3 < both["holes_percent"] / both["emphysema_percent"] < 0.9
    assert sum(both["hole_sizes"].values()) == both["holes_count"] > 10
    assert detection.results["grade"]["predominance"] == "upper"


def test_confluent_disease_is_marked_up_to_the_pleura(small_diseased):
    found = small_diseased.found
    apex = slice(found.anatomy.box[0].stop - 20, found.anatomy.box[0].stop - 8)
    pixel_mm = found.scan.grid.spacing_mm[1:]
    depths_mm = np.array([depth_mm(sides, pixel_mm) for sides in found.anatomy.sides[apex]])
    rim = found.emphysema.labels[apex][(depths_mm < 5) & (found.anatomy.sides[apex] > 0)]
    assert (rim > 1).mean() > 0.7


def test_a_version_1_model_draws_holes_too(phantom):
    model = load_model(ROOT / "Testing" / "stored" / "version-1-bundled.esvm")
    holes = array(detect(phantom.image, model).holes) > 0
    assert holes.any() and (array(phantom.image)[holes] < -900).mean() > 0.9


def test_even_dark_lung_is_panlobular_in_every_slice(chest):
    found = detect(tissue_lost(chest.found, 0.3))
    labels = array(found.labels)
    assert found.percent > 60 and (labels == 3).sum() > 0.99 * (labels > 1).sum()
    assert grade_sentence(found.findings) == "Severe panlobular emphysema, diffuse."


def test_a_real_bulla_is_one_bulla_in_one_lobe_and_the_headline_names_it(data):
    found = detect(read_ct(data / "volumes" / "LCTSC-Test-S1-203.nrrd"))
    (bulla,) = [own for own in found.findings.bullae if own.volume_ml > 10]
    assert bulla.volume_ml > 200 and bulla.lobe == "right_lower"
    assert "cm in the right lower lobe." in grade_sentence(found.findings)
    # The oblique fissure runs over it, though the lungs' shape alone would cut it in two.
    air = (found.scan.hu[22] < -975) & (found.anatomy.sides[22] == 1)
    assert (found.anatomy.lobes[22][largest_piece(air[None])[0]] == 3).all()
    assert (found.emphysema.labels[22][air] == 4).mean() > 0.95
