"""An ambiguous or damaged study is refused in one line that names the cause, not the patient."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
from pydicom import encaps, uid

from EmphysemaSVMLib import EmphysemaSVMError, read_ct
from EmphysemaSVMLib.io.dicom import finding
from EmphysemaSVMLib.io.images import series_files
from Testing.io.studies import CODECS, SECRETS, assert_same, compress, save, slices_of, write_series


@pytest.fixture(scope="module")
def small(phantom):
    return phantom.image[::4, ::4, 8:14]


@pytest.fixture
def refused(capfd):
    def check(path, cause, series=None):
        with pytest.raises(EmphysemaSVMError, match=cause) as refusal:
            read_ct(path, series)
        message = str(refusal.value)
        assert "\n" not in message and not any(secret in message for secret in SECRETS)
        assert capfd.readouterr() == ("", "")
        return message

    return check


def test_several_series_are_listed_and_can_be_picked(small, tmp_path, refused):
    write_series(small, tmp_path)
    write_series(
        small[:, :, :4],
        tmp_path,
        SeriesNumber=10,
        ConvolutionKernel="B70f",
        SeriesInstanceUID="1.2.3",
    )
    listing = "2 (6 slices, 10 mm, CT kernel B30f); 10 (4 slices, 10 mm, CT kernel B70f)"
    assert listing in refused(tmp_path, "holds 2 CT series.*series=")
    assert listing in refused(tmp_path, "no CT series 7", "7")
    assert [read_ct(tmp_path, name).GetDepth() for name in ("2", "010", "1.2.3")] == [6, 4, 4]


def test_series_that_share_a_number_are_listed_without_their_uids(small, tmp_path, refused):
    write_series(small, tmp_path, SeriesInstanceUID="1.2.20190823.1")
    write_series(small[:, :, :4], tmp_path, SeriesInstanceUID="1.2.20190823.2")
    refused(tmp_path, r"2-1 \(6 slices.*2-2 \(4 slices", "2")
    assert read_ct(tmp_path, "2-2").GetDepth() == 4


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"Modality": "MR", "SOPClassUID": uid.MRImageStorage}, "not a CT.*modality is MR"),
        ({"Modality": "PT"}, "not a CT.*modality is PT"),
        ({"BitsAllocated": 8}, "8-bit"),
        ({"PhotometricInterpretation": "RGB"}, "colour"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "localizer"),
        ({"RescaleType": "MGML"}, "not Hounsfield"),
        ({"PixelSpacing": None}, "no spacing"),
        ({"PixelSpacing": [0, 0]}, "no spacing"),
        ({"ImagePositionPatient": None}, "no spacing"),
        ({"ImagePositionPatient": lambda n: [0, 0, n // 2]}, "4D or holds several acquisitions"),
        ({"ImagePositionPatient": lambda n: [0, 0, n + 80 * (n > 2)]}, "gap of 81 mm"),
        ({"ImagePositionPatient": lambda n: [50 * (n == 2), 0, n]}, "not in line"),
        ({"ImageOrientationPatient": lambda n: [1, 0, 0, 0, 1, 0.1 * (n == 5)]}, "not parallel"),
        ({"ImageOrientationPatient": [0] * 6}, "orientation is damaged"),
        ({"PixelSpacing": lambda n: [1 + n % 2, 1]}, "differ in size or pixel spacing"),
        ({"Rows": 65535, "Columns": 65535}, "the limit is"),
        ({"NumberOfFrames": 10**9}, "the limit is"),
    ],
)
def test_headers(small, tmp_path, refused, tags, cause):
    write_series(small, tmp_path, **tags)
    refused(tmp_path, cause)


def test_an_offset_with_no_intercept(small, tmp_path, refused):
    write_series(small + 1024, tmp_path, PixelRepresentation=0, RescaleIntercept=None)
    refused(tmp_path, "not a CT in Hounsfield units.*rescale intercept")


def test_one_slice_with_no_thickness(small, tmp_path, refused):
    refused(write_series(small, tmp_path, SliceThickness=None)[0], "no spacing")


@pytest.mark.parametrize("codec", [None, "jpeg-ls"])
def test_a_slice_cut_short_anywhere_is_never_dropped(small, tmp_path, refused, codec):
    last = save([compress(one, codec) for one in slices_of(small[:, :, :2])], tmp_path)[-1]
    whole = last.read_bytes()
    last = last.rename(tmp_path / "Zebedee.dcm")
    for length in (*range(0, 1400, 7), len(whole) // 2, len(whole) - 9):
        last.write_bytes(whole[:length])
        refused(tmp_path, f"{length:,} bytes is truncated or damaged")


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("kept", [0.02, 0.5])
def test_a_broken_code_stream_in_a_whole_file(small, tmp_path, refused, codec, kept):
    slices = [compress(one, codec) for one in slices_of(small[:, :, :2])]
    code = encaps.get_frame(slices[1].PixelData, 0, number_of_frames=1)
    slices[1].PixelData = encaps.encapsulate([code[: int(len(code) * kept)]])
    save(slices, tmp_path)
    refused(tmp_path, "truncated or damaged")


def test_jpeg_damage_that_the_codec_only_warns_of(small, tmp_path, refused):
    file = save([compress(one, "jpeg") for one in slices_of(small[:, :, :2])], tmp_path)[1]
    whole = file.read_bytes()
    file.write_bytes(whole[:2000] + bytes(200) + whole[2200:])
    refused(tmp_path, "JPEG data is truncated or damaged")


def test_damage_in_another_series_does_not_matter(small, tmp_path):
    write_series(small, tmp_path)
    other = write_series(small, tmp_path, SeriesNumber=3)[0]
    other.write_bytes(other.read_bytes()[:-100])
    assert_same(read_ct(tmp_path, "2"), small)


def test_a_series_cut_short_throughout_still_counts(small, tmp_path, refused):
    write_series(small, tmp_path / "whole")
    for file in write_series(small, tmp_path / "cut", SeriesNumber=3):
        file.write_bytes(file.read_bytes()[:-100])
    refused(tmp_path, "truncated or damaged")
    assert_same(read_ct(tmp_path, "2"), small)


def test_what_is_not_dicom(tmp_path, refused, phantom_file):
    (tmp_path / "notes.txt").write_text("text")
    refused(tmp_path, "no DICOM files")
    with pytest.raises(EmphysemaSVMError, match="is not DICOM"), series_files(phantom_file):
        pass


@pytest.mark.parametrize("locked", ["file", "folder"])
def test_no_permission(small, tmp_path, refused, monkeypatch, locked):
    file = write_series(small, tmp_path / "Zebedee")[3]
    owner, name = (Path, "open") if locked == "file" else (os, "scandir")
    real = getattr(owner, name)

    def deny(path, *rest, **named):
        if path in (file, str(file.parent)):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, *rest, **named)

    monkeypatch.setattr(owner, name, deny)
    refused(tmp_path, "Permission denied")


def test_zips(small, tmp_path, refused, monkeypatch):
    write_series(small, tmp_path / "study" / "Zebedee")
    archive = Path(shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study"))
    whole = archive.read_bytes()
    for broken in (whole[:-200], whole[:2000] + bytes(50) + whole[2050:]):
        archive.write_bytes(broken)
        refused(archive, "zip is truncated or damaged")
    for field, value, cause in (
        ("file_size", 17 * 2**30, "the limit is 16 GiB"),
        ("flag_bits", 1, "password"),
        ("compress_type", zipfile.ZIP_BZIP2, "unusual zip compression"),
    ):
        with zipfile.ZipFile(archive, "w") as opened:
            opened.writestr("Zebedee", "text")
            setattr(opened.getinfo("Zebedee"), field, value)
        refused(archive, cause)
    archive.write_bytes(whole)
    monkeypatch.setattr(finding, "MAX_FILES", 5)
    refused(archive, "more files than the limit")
    refused(tmp_path / "study", "more files than the limit")
