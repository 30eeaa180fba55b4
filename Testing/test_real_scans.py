"""The whole-scan targets of the model card."""

import pytest

from EmphysemaSVMLib import detect, read_ct
from Testing.Benchmarks.perturbations import PERTURBATIONS
from Testing.Benchmarks.validation import allowed, percent
from Testing.real_data import CLEAN_SCANS, EMPHYSEMA_SCANS, clean_stacks
from Tools.models.labels import UNSURE_RIGHT_LUNG


@pytest.mark.parametrize("name", CLEAN_SCANS + EMPHYSEMA_SCANS)
def test_a_scan_is_read_rightly_whatever_the_scanner_did(data, name):
    image = read_ct(data / "scans" / name)
    found = detect(image)
    assert percent(found) <= 2 if name in CLEAN_SCANS else percent(found) >= 20
    volumes = [found.results["regions"][side]["volume_ml"] for side in ("right", "left")]
    assert 0.4 < volumes[0] / sum(volumes) < 0.65
    if name == "LIDC-IDRI_0006":
        for side in ("right", "left"):
            assert percent(found, f"{side}_upper") > percent(found, f"{side}_lower")
        # Its confluent disease spares a rim along the pleura, which is not paraseptal.
        paraseptal = found.results["regions"]["both"]["classes"]["paraseptal"]
        assert paraseptal["emphysema_percent"] < 0.05 * percent(found)
        assert found.findings.regions["both"].classes["panlobular"].emphysema_percent == 0
        assert found.findings.grade.centrilobular == "confluent"
    for change, perturb in PERTURBATIONS.items():
        low, high = allowed(name, change, percent(found))
        assert low <= percent(detect(perturb(image))) <= high, change


def test_the_ct_kernel_moves_laa_950_but_not_our_figures(data):
    soft, sharp = (
        detect(read_ct(data / "scans" / n)).results["regions"]["both"] for n in CLEAN_SCANS[1:]
    )
    assert sharp["laa950_percent"] - soft["laa950_percent"] > 10
    for figure in ("emphysema_percent", "harmonised_laa950_percent"):
        assert abs(sharp[figure] - soft[figure]) <= 1


def test_sparse_clean_stacks_stay_clean(data):
    for name, path in clean_stacks().items():
        found = detect(read_ct(path))
        assert percent(found, "left" if name == UNSURE_RIGHT_LUNG else "both") <= 4, name
