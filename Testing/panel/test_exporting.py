from types import SimpleNamespace

import pydicom
import pytest
import slicer

from Testing.io.studies import write_series
from Testing.panel.driving import click, settle
from Testing.scene.headless import add_volume


@pytest.fixture
def files(ui, ct, phantom, tmp_path, monkeypatch):
    """The CT's files, as ctkDICOMDatabase lists them."""
    by_uid = {file.stem: file for file in write_series(phantom.image, tmp_path / "dicom")}

    def instance_value(uid, tag):
        found = pydicom.dcmread(by_uid[uid]).get(int(tag.replace(",", ""), 16))
        return "\\".join(map(str, found.value if found.VM > 1 else [found.value])) if found else ""

    database = SimpleNamespace(
        fileForInstance=lambda uid: str(by_uid.get(uid, "")), instanceValue=instance_value
    )
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    ct.SetAttribute("DICOM.instanceUIDs", " ".join(by_uid))
    return by_uid


def test_the_extra_files_are_written_only_when_ticked(ui, files, phantom, user, tmp_path):
    extras = {"probability.nrrd", "laa.nrrd", "emphysema.seg.dcm", "emphysema.rtstruct.dcm"}
    click(ui.detectButton)
    user.path = tmp_path / "plain"
    click(ui.exportButton)
    assert not extras & {file.name for file in user.path.iterdir()}
    for box in (ui.exportProbabilityCheck, ui.exportLaaCheck, ui.dicomSegBox, ui.rtstructBox):
        click(box)
    user.path = tmp_path / "all"
    click(ui.exportButton)
    assert extras <= {file.name for file in user.path.iterdir()} and not user.messages
    series = pydicom.dcmread(user.path / "emphysema.seg.dcm").ReferencedSeriesSequence[0]
    assert {each.ReferencedSOPInstanceUID for each in series.ReferencedInstanceSequence} == {*files}
    ui.volumeSelector.setCurrentNode(add_volume(phantom.image, "From a file"))
    settle()
    assert not ui.dicomSegBox.checked and not ui.rtstructBox.checked and not ui.dicomSegBox.enabled


@pytest.mark.parametrize(("mishap", "words"), [("move", "moved"), ("delete", "no longer")])
def test_a_seg_that_would_not_fit_its_images_is_refused(
    ui, ct, files, user, tmp_path, mishap, words
):
    if mishap == "move":
        ct.SetOrigin(40, -25, 10)
    click(ui.detectButton)
    if mishap == "delete":
        next(iter(files.values())).unlink()
    click(ui.dicomSegBox)
    user.path = tmp_path / "out"
    click(ui.exportButton)
    assert words in user.messages.pop() and not user.path.exists()
