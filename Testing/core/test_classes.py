import pytest

from EmphysemaSVMLib.core.classes import KNOWN, canonical, recognise

SURE = {
    "normal": [
        "NT1", "Control", "Healthy control 2", "no emphysema", "emphysema-free", "normal_0",
        "Non-emphysematous lung", "Left lung, no emphysema", "Normal lung (edited) (edited)",
    ],
    "emphysema": ["emphysema_2", "Severe emphysema RUL", "Emphysema - left lower lobe"],
    "centrilobular": ["CL1", "mild CLE", "Emphysema (centrilobular)", "Centri-acinar grade 3"],
    "panlobular": ["PL", "ple 10", "Panlobular emphysema (PLE)"],
    "paraseptal": ["PS", "substantial PSE, right apex"],
}  # fmt: skip
UNSURE = [
    "No visible emphysema", "emphysema absent", "w/o CLE", "no CLE", "no severe emphysema",
    "emphysema: none", "emphysema?", "possible emphysema", "CLE (-)", "CLE-", "-CLE", "CLE0",
    "emphysema 0", "emphysema <5%", "kein emphysema", "emphysema 无", "no 1 emphysema",
    "subcutaneous emphysema", "CLE PSE", "normal/emphysema", "nearly normal", "not healthy",
    "mild normal", "quality control", "left lung", "mild", "",
]  # fmt: skip


@pytest.mark.parametrize("key", SURE)
def test_a_known_name_may_carry_harmless_words(key):
    assert {name: recognise(name) for name in SURE[key]} == dict.fromkeys(SURE[key], key)


def test_any_other_name_has_no_class():
    assert {name: recognise(name) for name in UNSURE} == dict.fromkeys(UNSURE)


@pytest.mark.parametrize("key", KNOWN)
def test_our_own_segments_are_known(key):
    title = KNOWN[key].title
    assert recognise(title) == recognise(f"{title} (edited)") == canonical(title) == key
