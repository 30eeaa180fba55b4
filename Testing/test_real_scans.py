"""The whole-scan targets of the model card."""

import pytest

from EmphysemaSVMLib import detect, read_ct
from EmphysemaSVMLib.core.scan import THICKNESS_KEY
from EmphysemaSVMLib.reports.sentences import grade_sentence
from Testing.Benchmarks import perturbations as altered
from Testing.Benchmarks.perturbations import PERTURBATIONS, PLACEMENTS
from Testing.Benchmarks.whole_scans import KEPT, grades, percent
from Testing.real_data import CLEAN_SCANS, EMPHYSEMA_SCANS, VOLUMES, clean_stacks
from Tools.models.labels import UNSURE_RIGHT_LUNG


def allowed(name, change, plain):
    """The range that a scan's percentage must stay in."""
    if change == "mirror":
        return plain - 0.5, plain + 0.5
    if name in CLEAN_SCANS:
        return 0, 3
    slack = max(3, 0.15 * plain)
    return plain - slack, plain + slack


@pytest.mark.parametrize("name", CLEAN_SCANS + EMPHYSEMA_SCANS)
def test_a_scan_is_read_rightly_whatever_the_scanner_did(data, name):
    image = read_ct(data / "scans" / name)
    found = detect(image)
    assert percent(found) <= 2 if name in CLEAN_SCANS else percent(found) >= 20
    volumes = [found.results["regions"][side]["volume_ml"] for side in ("right", "left")]
    assert 0.4 < volumes[0] / sum(volumes) < 0.65
    assert bool(grades(found)) == (name in EMPHYSEMA_SCANS)
    if name == "QIN-LUNG-CT_LSC-0009":
        assert grades(found) == {"panlobular": "moderate"}
    if name == "LIDC-IDRI_0006":
        for side in ("right", "left"):
            assert percent(found, f"{side}_upper") > percent(found, f"{side}_lower")
        # Its confluent disease spares a rim along the pleura, which is not paraseptal.
        paraseptal = found.results["regions"]["both"]["classes"]["paraseptal"]
        assert paraseptal["emphysema_percent"] < 0.05 * percent(found)
        assert found.findings.regions["both"].classes["panlobular"].emphysema_percent == 0
        assert found.findings.grade.centrilobular == "confluent"
        assert found.findings.grade.paraseptal == "none" and len(found.findings.bullae) < 3
    for change, perturb in PERTURBATIONS.items():
        low, high = allowed(name, change, percent(found))
        other = detect(perturb(image))
        assert low <= percent(other) <= high, change
        assert name in EMPHYSEMA_SCANS or not other.findings.bullae, change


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
        assert not found.findings.bullae, name
        if name == UNSURE_RIGHT_LUNG:
            # Its right lung is darker than its left, mottled and poor in vessels. That is as
            # likely to be early disease as trapped air, so only its left is held to be clean.
            assert percent(found, "left") <= 2 < percent(found, "right")
        else:
            assert percent(found) <= 4 and not grades(found), name


@pytest.fixture(scope="module")
def moderate(data):
    return detect(read_ct(data / "scans" / "QIN-LUNG-CT_LUNG-01-0013"))


def test_gas_in_the_chest_wall_changes_nothing(moderate):
    found = moderate
    with_gas = detect(altered.gas_in_the_chest_wall(found))
    assert (with_gas.scan.hu != found.scan.hu).sum() * found.scan.grid.voxel_ml > 200
    assert with_gas.percent == pytest.approx(found.percent, abs=0.3)


def test_thin_slices_with_gaps_get_no_grade(data, tmp_path):
    gapped = read_ct(altered.every_fifth_file(data / "scans" / CLEAN_SCANS[0], tmp_path))
    bare = gapped[:, :, :]
    bare.EraseMetaData(THICKNESS_KEY)
    for image in (gapped, bare):
        grade = detect(image).findings.grade
        assert (grade.centrilobular, grade.paraseptal, grade.panlobular) == ("none",) * 3


@pytest.fixture(scope="module")
def early(data):
    image = read_ct(data / "volumes" / f"{VOLUMES[1]}.nrrd")
    return image, detect(image)


def test_the_score_rises_as_tissue_is_lost(moderate):
    scores = [moderate.percent, *(detect(altered.tissue_lost(moderate, k)).percent for k in KEPT)]
    assert scores == sorted(scores)


def test_noise_keeps_the_score_and_withholds_the_grade(early):
    image, found = early
    noisy = detect(PERTURBATIONS["noise"](image))
    assert noisy.percent == pytest.approx(found.percent, rel=0.2)
    assert "noisy" in [flag.code for flag in noisy.findings.flags]
    assert grade_sentence(noisy.findings) == "No grade, since the image is too noisy."
    assert noisy.results["grade"]["centrilobular"] is None


def test_a_bulla_is_paraseptal_however_it_lies(data):
    image = read_ct(data / "volumes" / f"{VOLUMES[2]}.nrrd")
    for each in (image, PLACEMENTS["turn"](image)):
        findings = detect(each).findings
        assert findings.regions["both"].classes["panlobular"].emphysema_percent == 0
        assert findings.grade.paraseptal == "substantial"


def test_where_the_patient_lies_does_not_change_the_grade(early):
    image, found = early
    assert grades(found) == {"centrilobular": "moderate"}
    for name, place in PLACEMENTS.items():
        assert grades(detect(place(image))) == grades(found), name


def test_merged_holes_in_a_single_slice_are_no_bulla(data):
    found = detect(read_ct(data / "scans" / "LIDC-IDRI_0006")[:, :, 90:91])
    assert percent(found) > 20 and not found.findings.bullae
