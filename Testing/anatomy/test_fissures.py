"""Where a fissure is found, and what is said of its completeness."""

import numpy as np
import pytest

from EmphysemaSVMLib import detect, write_results
from Testing import odd_lobes
from Testing.Benchmarks.anatomy_scores import ALL_POINTS, R01, Found
from Testing.Benchmarks.perturbations import PERTURBATIONS


def test_a_crisp_fissure_is_followed_far_from_its_place(thin):
    image, moved = odd_lobes.warped(thin.found, 50, ALL_POINTS[R01])
    assert np.median(abs(moved - ALL_POINTS[R01])[:, 0]) > 30
    assert np.mean(Found.of(image).distances_mm(moved) < 5) > 0.75


def test_each_border_is_seen_absent_or_untold(thin, tmp_path):
    results = thin.found.results
    assert not results["flags"]
    for own in results["fissures"].values():
        shares = [own[f"{state}_percent"] for state in ("visible", "absent", "cannot_tell")]
        assert sum(shares) == pytest.approx(100, abs=0.2) and "not validated" in own["note"]
    for lobe, fissure in (("right_lower", "right_oblique"), ("left_upper", "left_oblique")):
        boundary = results["lobes"][lobe]["boundary_completeness_percent"]
        assert boundary == results["fissures"][fissure]["completeness_percent"] > 75
    upper, oblique = results["lobes"]["right_upper"], results["fissures"]["right_oblique"]
    assert upper["boundary_visible_percent"] != oblique["visible_percent"]
    write_results(thin.found, tmp_path)
    assert "Complete (%, not validated)" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "spoil", [odd_lobes.thick_on_a_thin_grid, lambda f: odd_lobes.blurred(f, 2)]
)
def test_an_image_that_cannot_show_a_gap_gives_no_completeness(thin, spoil):
    found = Found.of(spoil(thin.found))
    assert set(found.complete.values()) == {None}
    assert all("thick or blurred" in own.illegible for own in found.anatomy.fissures.values())


def test_noise_does_not_make_a_fissure_incomplete(thin):
    for name, percent in Found.of(PERTURBATIONS["noise"](thin.image)).complete.items():
        clean = thin.found.findings.fissures[name].completeness_percent
        assert percent is None or percent == pytest.approx(clean, abs=10)


def test_a_gap_with_vessels_through_it_is_measured(thin):
    image, due = odd_lobes.with_gap(thin.found, "left_oblique", 0.5)
    assert Found.of(image).complete["left_oblique"] == pytest.approx(due, abs=8)


def test_four_lobes_are_kept_and_get_fissure_figures(thin):
    ours = thin.found.anatomy.lobes
    found = detect(thin.image, lung_mask=thin.as_image(np.where(ours == 2, 1, ours)))
    assert list(found.results["lobes"]) == [
        "right_upper_and_middle", "right_lower", "left_upper", "left_lower",
    ]  # fmt: skip
    assert np.array_equal(found.anatomy.lobes, np.array([0, 1, 1, 2, 3, 4])[ours])
    assert list(found.results["fissures"]) == ["right_oblique", "left_oblique"]
    for name, own in found.findings.fissures.items():
        assert own.visible_percent == pytest.approx(
            thin.found.findings.fissures[name].visible_percent, abs=10
        )
