import numpy as np
import pytest

from EmphysemaSVMLib import bundled_model
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.measures.densitometry import histogram, mass_g
from EmphysemaSVMLib.pairs.change import changes
from EmphysemaSVMLib.pairs.limits import FITTED_FOR, LIMITS, LOBE, LUNG


def results(volume_ml=5000, noise_hu=3, sensitivity=0.5, interval_mm=1, **figures):
    own = {"volume_ml": volume_ml, "perc15_hu": -900} | figures
    return {
        "regions": {"both": own, "right": own, "left": {"volume_ml": 0}},
        "lobes": {"right": own},
        "harmonising": {"measured": {"noise_hu": noise_hu}},
        "image": {"thickness_mm": 1, "slice_interval_mm": interval_mm},
        "model": {"fingerprint": FITTED_FOR[0]},
        "settings": {"sensitivity": sensitivity, "overlap": defaults.OVERLAP},
    }


def of(figure, first, later, kind=LUNG):
    return next(c for c in changes(first, later, kind, "right") if c.figure == figure)


def test_a_litre_of_water_weighs_a_kilogram_and_noise_about_air_nothing():
    assert mass_g(histogram(np.array([0, 0, -1020, -980], np.int16)), 500) == 1000


def test_a_deeper_breath_is_no_loss_of_density_but_lost_tissue_is():
    deeper = of("adjusted_perc15_g_per_l", results(), results(6250, perc15_hu=-920))
    assert (deeper.baseline, deeper.value, deeper.verdict) == (100, 100, "within_limit")
    assert of("adjusted_perc15_g_per_l", results(), results(perc15_hu=-920)).change == -20


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(0.1, 2.1, "increase"), (2.1, 0.1, "decrease"), (0.1, 0.3, "within_limit"),
     (30, 32, "within_limit")],
)  # fmt: skip
def test_the_limit_grows_with_the_figure(before, after, verdict):
    both = results(holes_percent=before), results(holes_percent=after)
    assert of("holes_percent", *both, LOBE).verdict == verdict


@pytest.mark.parametrize("figure", ["emphysema_percent", "holes_percent"])
def test_noise_that_hides_disease_is_no_recovery(figure):
    for noise_hu, expected in {3.2: ("alike", "decrease"), 9: ("unlike", "within_limit")}.items():
        found = of(figure, results(**{figure: 8}), results(noise_hu=noise_hu, **{figure: 3}))
        assert (found.images, found.verdict) == expected


def test_a_drift_of_the_air_value_is_no_lost_tissue():
    first, later = results(), results(perc15_hu=-915)
    assert of("adjusted_perc15_g_per_l", first, later).verdict == "decrease"
    for own, air_hu in ((first, -1000), (later, -1015)):
        own["harmonising"]["measured"]["air_hu"] = air_hu
    assert of("adjusted_perc15_g_per_l", first, later).verdict == "within_limit"


def test_past_the_fitted_breaths_only_adjusted_figures_are_judged():
    both = results(laa950_percent=20), results(6000, laa950_percent=40, perc15_hu=-917)
    found = {c.figure: c.verdict for c in changes(*both, LUNG, "right", breath=1.2) if c.verdict}
    assert found == {"adjusted_perc15_g_per_l": "within_limit"}


def test_only_regions_of_both_scans_are_compared_and_volume_is_not_judged():
    found = of("volume_ml", results(), results(6000))
    assert (found.change, found.change_percent, found.verdict) == (1000, 20, None)
    assert not [*changes(results(), results(), LUNG, "left")]


def test_the_limits_are_the_bundled_models_and_no_narrower_than_real_repeat_scans():
    assert (bundled_model().fingerprint, defaults.SENSITIVITY, defaults.OVERLAP) == FITTED_FOR
    for figure, least in (("adjusted_perc15_g_per_l", 11), ("laa950_percent", 3.7)):
        assert min(own.at(0) for key, own in LIMITS.items() if key[2] == figure) >= least


def test_other_settings_leave_only_the_models_figures_without_a_verdict():
    both = [results(sensitivity=0.8, emphysema_percent=k, laa950_percent=k) for k in (0, 30)]
    assert of("emphysema_percent", *both).verdict is None
    assert of("laa950_percent", *both).verdict == "increase"


def test_thin_slices_with_gaps_are_unlike_contiguous_ones():
    assert of("volume_ml", results(), results(interval_mm=10)).images == "unlike"


def test_a_finer_grain_alone_is_no_change_of_density():
    first, later = (results(perc15_hu=hu, harmonised_perc15_hu=-890) for hu in (-900, -940))
    found = of("adjusted_perc15_g_per_l", first, later)
    assert (found.images, found.verdict) == ("unlike", "within_limit")
