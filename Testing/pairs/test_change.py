import numpy as np
import pytest

from EmphysemaSVMLib.measures.densitometry import histogram, mass_g
from EmphysemaSVMLib.pairs.change import changes


def results(volume_ml=5000, perc15_hu=-900, holes=0.1, lobes=("right_upper",), noise_hu=3):
    own = {"volume_ml": volume_ml, "perc15_hu": perc15_hu, "holes_percent": holes}
    regions = {"both": own, "right": own, "left": {"volume_ml": 0}}
    return {
        "regions": regions,
        "lobes": dict.fromkeys(lobes, own),
        "harmonising": {"measured": {"noise_hu": noise_hu}},
    }


def of(figure, first, later):
    return {c.region: c for c in changes(first, later) if c.figure == figure}


def test_a_litre_of_water_weighs_a_kilogram_and_noise_about_air_nothing():
    assert mass_g(histogram(np.array([0, 0, -1020, -980], np.int16)), 500) == 1000


def test_a_deeper_breath_is_no_loss_of_density_but_lost_tissue_is():
    deeper = of("adjusted_perc15_g_per_l", results(), results(6250, -920))["both"]
    assert (deeper.baseline, deeper.value, deeper.verdict) == (100, 100, "within_limit")
    assert of("adjusted_perc15_g_per_l", results(), results(5000, -920))["both"].change == -20


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(0.1, 2.1, "increase"), (2.1, 0.1, "decrease"), (0.1, 0.3, "within_limit"),
     (30, 32, "within_limit")],
)  # fmt: skip
def test_the_limit_grows_with_the_figure(before, after, verdict):
    found = of("holes_percent", results(holes=before), results(holes=after))
    assert found["right_upper"].verdict == verdict


def test_noise_that_hides_disease_is_no_recovery():
    for noise_hu, expected in {3.2: ("alike", "decrease"), 9: ("unlike", "within_limit")}.items():
        first, later = results(), results(noise_hu=noise_hu)
        first["regions"]["right"]["emphysema_percent"] = 10
        later["regions"]["right"]["emphysema_percent"] = 5
        found = of("emphysema_percent", first, later)["right"]
        assert (found.images, found.verdict) == expected


def test_only_regions_of_both_scans_are_compared_and_volume_is_not_judged():
    found = of("volume_ml", results(), results(6000, lobes=()))
    assert {name: (c.change, c.verdict) for name, c in found.items()} == {
        "both": (1000, None), "right": (1000, None)
    }  # fmt: skip
