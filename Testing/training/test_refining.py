"""A correction on one real patient, and what it does to others."""

import numpy as np
import pytest

from EmphysemaSVMLib import (
    PRESETS,
    Study,
    bundled_model,
    card_text,
    detect,
    load_model,
    train,
    write_results,
)
from Testing.Benchmarks.refining import one_correction, sampled


@pytest.fixture(scope="module")
def images(data):
    names = {"clean": "Lung-PET-CT-Dx_A0001_B", "diseased": "QIN-LUNG-CT_LUNG-01-0013"}
    return {kind: sampled(data / "scans" / name) for kind, name in names.items()}


@pytest.fixture(scope="module")
def cleared(images):
    return one_correction("clean", images["clean"], bundled_model(), "normal")


def test_normal_dabs_alone_mend_the_scan_and_spare_a_diseased_one(images, cleared):
    model, mended = cleared
    found = detect(images["diseased"])
    assert mended >= 90 and found.with_model(model).percent == pytest.approx(found.percent, abs=2)


def test_dabs_of_emphysema_alone_leave_a_clean_scan_clean(images):
    model, mended = one_correction("diseased", images["diseased"], bundled_model(), "emphysema")
    assert mended >= 90 and detect(images["clean"], model).percent <= 2


def test_it_shows_what_it_changed_and_the_report_says_so(cleared, detection, tmp_path):
    model, _ = cleared
    changes = model.card["changes"]
    assert changes["painted_normal"]["before"] > changes["painted_normal"]["after"] == 0
    assert changes["reference_diseased"]["after"] > changes["reference_diseased"]["before"] - 2
    assert "Reference diseased" in card_text(model)
    write_results(detection.with_model(model), tmp_path)
    assert "refined by the user" in (tmp_path / "report.html").read_text()


def test_corrections_add_up_and_survive_saving(images, cleared):
    twice, _ = one_correction("diseased", images["diseased"], cleared[0], "emphysema")
    again = load_model(twice.to_bytes())
    assert again.fingerprint == twice.fingerprint != cleared[0].fingerprint
    found = detect(images["clean"], again)
    assert np.array_equal(found.emphysema.labels, found.with_model(twice).emphysema.labels)
    assert found.percent < found.with_model(bundled_model()).percent


def test_losing_known_disease_is_said_in_words(images, caplog):
    wrongly_normal = Study(images["diseased"]).whole("normal")
    model = train([wrongly_normal], PRESETS["default"].changed(max_tiles=500)).model
    warning = card_text(model).splitlines()[1]
    assert warning.startswith("Warning: in scans like your examples, this model finds")
    assert caplog.messages == [warning] and "Warning" not in card_text(bundled_model())
