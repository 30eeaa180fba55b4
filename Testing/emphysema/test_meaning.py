"""Labels and masks mean what their user meant, or the user is asked."""

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, detect, read_labels, read_manifest
from Testing.training.examples import discs

array = sitk.GetArrayFromImage


def codes(found):
    return [flag.code for flag in found.findings.flags]


def trained_classes(chest, labels, folder, classes=None):
    sitk.WriteImage(chest.image, folder / "ct.nrrd")
    sitk.WriteImage(labels, folder / "labels.nrrd")
    (folder / "m.csv").write_text("image,subject,labels\nct.nrrd,a,labels.nrrd")
    return {region.tissue_class for region in read_manifest(folder / "m.csv", classes).regions}


@pytest.mark.parametrize("value", [1, 255])
def test_a_mask_of_emphysema_alone(diseased, tmp_path, value):
    mask = (diseased.found.labels > 1) * value
    assert diseased.found.corrected(mask).findings.regions == diseased.found.findings.regions
    assert trained_classes(diseased, mask, tmp_path) == {"emphysema"}


def test_a_thresholded_mask_is_emphysema_where_the_model_finds_none(clean):
    both = clean.found.corrected(clean.found.laa(-910)).findings.regions["both"]
    assert both.emphysema_percent == both.laa910_percent > 0
    assert both.volume_ml == clean.figures["volume_ml"]


def test_normal_lung_alone_stays_normal(diseased):
    for labels in (diseased.found.labels > 0, diseased.found.labels == 1):
        assert diseased.found.corrected(labels).percent == 0


def test_an_empty_mask_is_no_emphysema_only_if_that_is_likely(clean, diseased):
    assert clean.found.corrected(clean.found.labels > 9).percent == 0
    with pytest.raises(EmphysemaSVMError, match="they are empty"):
        diseased.found.corrected(diseased.found.labels > 9)


def test_dabs_that_could_be_either_are_asked_about(cli, diseased, tmp_path):
    labels = array(diseased.found.labels)
    for where in (labels == 1, labels > 1):
        dabs = discs(diseased.image, where, 3)
        with pytest.raises(EmphysemaSVMError, match="does not tell"):
            trained_classes(diseased, dabs, tmp_path)
    assert trained_classes(diseased, dabs, tmp_path, {"1": "normal"}) == {"normal"}
    sitk.WriteImage(dabs := discs(diseased.image, labels == 1, 3), tmp_path / "labels.nrrd")
    command = "measure", tmp_path / "ct.nrrd", "--labels", tmp_path / "labels.nrrd"
    assert '--class "1=emphysema"' in cli(*command, "--out", tmp_path / "out")[2]
    found = diseased.found.corrected(read_labels(tmp_path / "labels.nrrd", {1: "paraseptal"}))
    assert np.array_equal(array(found.labels) == 4, array(dabs) * (labels > 0))


@pytest.mark.parametrize("name", ["lungs", "lobes"])
def test_lungs_and_lobes_are_not_disease(diseased, tmp_path, name):
    regions = getattr(diseased.found, name)
    with pytest.raises(EmphysemaSVMError, match="lungs or their lobes"):
        diseased.found.corrected(regions)
    with pytest.raises(EmphysemaSVMError, match="lungs or their lobes"):
        trained_classes(diseased, regions, tmp_path)


@pytest.mark.parametrize("through", ["mask", "labels"])
def test_half_of_the_lungs_is_treated_as_half_a_scan_is(diseased, through):
    half, labels = detect(diseased.image[:, :, 33:]), array(diseased.found.labels)
    labels[:33] = 0
    image = diseased.as_image(labels)
    found = (
        diseased.found.corrected(image)
        if through == "labels"
        else detect(diseased.image, lung_mask=image > 0)
    )
    assert (
        codes(found) == codes(half) == ["lungs_cut_off"]
        and through in found.findings.flags[0].message
    )
    assert found.results["why_no_lobes"] == half.results["why_no_lobes"] and not found.lobes
    assert found.findings.regions["right_lower"].volume_ml is None
    assert found.percent == pytest.approx(half.percent, rel=0.1)


def test_the_front_half_is_a_part_too_but_a_peeled_lung_is_whole(diseased):
    front, rows = diseased.lungs.copy(), np.flatnonzero(diseased.lungs.any(axis=(0, 2)))
    front[:, int(rows.mean()) :] = 0
    peeled = sitk.BinaryErode(diseased.found.lungs > 0, (4, 4, 0))
    assert "lungs_cut_off" in codes(detect(diseased.image, lung_mask=diseased.as_image(front)))
    assert "lungs_cut_off" not in codes(detect(diseased.image, lung_mask=peeled))
