"""Ordinary forms of a DICOM study give the image that was written."""

import re
import shutil
import tempfile
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.fileset import FileSet

from EmphysemaSVMLib import EmphysemaSVMError, chest_phantom, detect, read_ct
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.scan import (
    CT_KERNEL_KEY,
    FRAME_KEY,
    SCANNER_KEY,
    SERIES_KEY,
    THICKNESS_KEY,
    Scan,
)
from EmphysemaSVMLib.io.images import series_files
from Testing.io.studies import (
    CODECS,
    assert_same,
    compress,
    enhanced,
    save,
    slices_of,
    write_series,
)

array = sitk.GetArrayFromImage


@pytest.fixture(scope="module")
def detection(phantom):
    """With the thickness that the written headers state."""
    (image := sitk.Image(phantom.image)).SetMetaData(THICKNESS_KEY, "10")
    return detect(image)


@pytest.fixture(scope="module")
def small(phantom):
    return phantom.image[::4, ::2, 8:14]


def figures(detection):
    regions = detection.results["regions"]
    return np.array(
        [
            [regions[side][key] for side in ("right", "left")]
            for key in ("emphysema_percent", "volume_ml")
        ]
    )


def assert_same_result(found, expected):
    assert figures(found)[0] == pytest.approx(figures(expected)[0], abs=0.5)
    assert figures(found)[1] == pytest.approx(figures(expected)[1], rel=0.01)


def test_only_scanner_kernel_and_thickness_are_kept(small, tmp_path):
    write_series(small, tmp_path)
    image = read_ct(tmp_path)
    assert_same(image, small)
    kept = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    assert "." not in kept.pop(FRAME_KEY) + kept.pop(SERIES_KEY), "neither is a UID"
    assert kept == {
        SCANNER_KEY: "Acme Spiral 64",
        CT_KERNEL_KEY: "B30f",
        THICKNESS_KEY: "10",
    }


@pytest.mark.parametrize(
    ("agent", "given"), [("Iohexol, by Dr Quill", True), ("NONE", False), ("", None)]
)
def test_dose_is_kept_and_of_contrast_only_whether_it_was_given(small, tmp_path, agent, given):
    write_series(small, tmp_path, KVP=120, Exposure=85, ContrastBolusAgent=agent)
    image = read_ct(tmp_path)
    facts = Scan.of(image).as_json()
    assert (facts["kvp"], facts["exposure_mas"], facts["contrast"]) == (120, 85, given)
    assert not any("Quill" in image.GetMetaData(key) for key in image.GetMetaDataKeys())


@pytest.mark.parametrize(
    "tags",
    [
        {"PixelRepresentation": 0, "RescaleIntercept": -2048},
        {"PixelRepresentation": 0, "RescaleIntercept": -32768},
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"RescaleSlope": 0.25, "RescaleIntercept": -1024.5},
        {"RescaleSlope": lambda n: (1, 0.5, 0.1)[n % 3], "RescaleIntercept": lambda n: -100 * n},
        {"BitsStored": 12, "HighBit": 11, "RescaleIntercept": 0},
    ],
)
@pytest.mark.parametrize("codec", [None, *CODECS])
def test_rescale_under_each_compression(small, tmp_path, tags, codec):
    image = small[:, :, :3]
    save([compress(one, codec) for one in slices_of(image, **tags)], tmp_path)
    assert_same(read_ct(tmp_path), image)


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian],
)
def test_uncompressed_syntaxes(small, tmp_path, syntax):
    datasets = slices_of(small)
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID = syntax
        if not syntax.is_little_endian:
            dataset.PixelData = np.frombuffer(dataset.PixelData, "i2").byteswap().tobytes()
    save(datasets, tmp_path)
    assert_same(read_ct(tmp_path), small)


def test_files_without_a_preamble(small, tmp_path):
    for index, dataset in enumerate(slices_of(small)):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(index), implicit_vr=True)
    assert_same(read_ct(tmp_path), small)


@pytest.mark.parametrize("codec", [None, *CODECS])
def test_enhanced_multiframe_with_a_rescale_for_each_frame(small, tmp_path, codec):
    slices = slices_of(small, RescaleSlope=lambda n: 1 / (1 + n % 2), RescaleIntercept=lambda n: -n)
    [file] = save([enhanced([compress(one, codec) for one in slices[::-1]])], tmp_path)
    assert_same(image := read_ct(file), small)
    assert image.GetMetaData(CT_KERNEL_KEY) == "B30f"
    with series_files(tmp_path) as files:
        assert files == [file]


def test_one_slice_takes_its_thickness(small, tmp_path):
    file = write_series(small, tmp_path, SliceThickness=2.5)[2]
    image = read_ct(file)
    assert image.GetSpacing() == (4, 2, 2.5)
    assert np.array_equal(array(image), array(small)[2:3])


@pytest.fixture
def export(small, tmp_path):
    """A study with everything that a PACS adds to the one series."""
    folder, one = tmp_path / "Ünï 胸部", small[:, :, :1]
    slices = slices_of(small)
    disc = FileSet()
    for dataset in slices:
        disc.add(dataset)
    disc.write(folder)
    save(slices[:2], folder / "again")
    save([compress(slices[3], "jpeg-ls")], folder / "again")
    same_series = {"SeriesInstanceUID": slices[0].SeriesInstanceUID}
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ImagePositionPatient": None}
    for tags in (
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], **same_series},
        {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1], **same_series},
        {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]},
        capture,
        {**capture, "PhotometricInterpretation": "RGB", "BitsAllocated": 8},
        {"SOPClassUID": uid.XRayRadiationDoseSRStorage, "Modality": "SR", "Rows": None},
        {"SOPClassUID": uid.RTStructureSetStorage, "Modality": "RTSTRUCT", "Rows": None},
        {"SOPClassUID": uid.SegmentationStorage, "Modality": "SEG"},
        {"SOPClassUID": uid.PositronEmissionTomographyImageStorage, "Modality": "PT"},
    ):
        write_series(one, folder / "again", **tags)
    (folder / "__MACOSX").mkdir()
    for stray in ("README.txt", "__MACOSX/1.dcm", "again/._1.dcm", ".DS_Store"):
        (folder / stray).write_bytes(b"\0\5\x16\7 not an image")
    return folder


def test_an_export_with_dicomdir_strays_and_duplicates(export, small):
    def contents():
        return {file: file.read_bytes() for file in export.rglob("*") if file.is_file()}

    before = contents()
    assert_same(read_ct(export), small)
    with series_files(export) as files:
        assert [pydicom.dcmread(file).InstanceNumber for file in files] == [1, 2, 3, 4, 5, 6]
    assert contents() == before


def test_a_zip_is_unpacked_privately_and_removed(export, small, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "étude", "zip", export)
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("../../outside", "text")
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    assert_same(read_ct(archive), small)
    with pytest.raises(KeyboardInterrupt), series_files(archive) as files:
        assert len(files) == 6 and all(file.exists() for file in files)
        assert {folder.stat().st_mode & 0o777 for folder in temporary.iterdir()} == {0o700}
        assert not list(tmp_path.rglob("outside"))
        raise KeyboardInterrupt
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    "storage", ["RPI", "RAS", "LIP", "PIR"], ids=["feet first", "prone", "coronal", "sagittal"]
)
def test_storage_direction(phantom, tmp_path, storage):
    image = phantom.image[::16, ::16, :]
    write_series(sitk.DICOMOrient(image, storage), tmp_path)
    found, expected = Scan.of(read_ct(tmp_path)), Scan.of(image)
    assert np.array_equal(found.hu, expected.hu)
    assert found.grid.spacing_mm == pytest.approx(expected.grid.spacing_mm)


def test_gantry_tilt(phantom, detection, tmp_path):
    tilted = sitk.Image(phantom.image)
    cos, sin = np.cos(np.radians(15)), np.sin(np.radians(15))
    tilted.SetDirection((1, 0, 0, 0, cos, 0, 0, -sin, 1))
    tilted.SetSpacing((1, 1, 10 / cos))
    write_series(tilted, tmp_path / "study")
    assert_same(image := read_ct(tmp_path / "study"), tilted)
    assert_same_result(found := detect(image), detection)
    sitk.WriteImage(found.labels, tmp_path / "labels.nrrd")
    assert sitk.ReadImage(tmp_path / "labels.nrrd").GetDirection() == pytest.approx(
        tilted.GetDirection()
    )


def test_a_missing_slice_is_filled_by_a_real_neighbour(phantom, detection, tmp_path):
    write_series(phantom.image, tmp_path)[11].unlink()
    image = read_ct(tmp_path)
    assert Grid.of(image) == Grid.of(phantom.image)
    slices = [*range(11), 10, *range(12, 24)]
    assert np.array_equal(array(image), array(phantom.image)[slices])
    marked, sides = array(detection.labels)[slices] > 1, array(detection.lungs)[slices]
    percents, volumes = figures(detect(image))
    assert percents == pytest.approx([100 * marked[sides == k].mean() for k in (1, 2)], abs=0.5)
    assert volumes == pytest.approx(figures(detection)[1], rel=0.01)


def test_uneven_slices_give_true_volumes(tmp_path):
    fine = chest_phantom(shape=(96, 128, 160), spacing_mm=(2.5, 2, 2))
    slices = slices_of(fine.image)
    save(slices[:48] + slices[49::2], tmp_path)
    image = read_ct(tmp_path)
    assert image.GetSpacing() == (2, 2, 2.5)
    source = {plane.tobytes(): index for index, plane in enumerate(array(fine.image))}
    lungs = fine.lungs[[source[plane.tobytes()] for plane in array(image)]]  # all are real slices
    for side in (1, 2):
        found = np.sum(lungs == side) * Grid.of(image).voxel_ml
        assert found == pytest.approx(np.sum(fine.lungs == side) * 0.01, rel=0.015)


def test_rounded_positions_are_still_even(small, tmp_path):
    write_series(small, tmp_path, ImagePositionPatient=lambda n: [0, 0, round(0.625 * n, 1)])
    assert np.array_equal(array(read_ct(tmp_path)), array(small))


def padded(image, value):
    """With `value` outside the round field of view."""
    hu = sitk.GetArrayFromImage(image).astype(np.int32)
    rows, columns = np.ogrid[-128:128, -160:160]
    hu[(np.hypot(rows, columns) > 165) & (hu < -900)] = value
    return Grid.of(image).to_image(hu)


@pytest.mark.parametrize("padding", [-2000, -2048, -3024])
def test_padding(phantom, detection, tmp_path, padding):
    write_series(padded(phantom.image, padding), tmp_path)
    image = read_ct(tmp_path)
    assert array(image).min() == padding
    assert_same_result(detect(image), detection)


def test_padding_stored_as_a_high_unsigned_value(phantom, tmp_path):
    image = phantom.image[:, :, 10:12]
    datasets = slices_of(padded(image, 63536 - 2048), PixelRepresentation=0, RescaleIntercept=-2048)
    for dataset in datasets:
        dataset.add_new("PixelPaddingValue", "US", 63536)
    save(datasets, tmp_path)
    assert_same(read_ct(tmp_path), padded(image, -2048))


def test_progress_rises_to_one(small, tmp_path):
    write_series(small, tmp_path)
    seen = []
    read_ct(tmp_path, progress=lambda fraction, step: seen.append(fraction))
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1)


def test_a_real_scan_reads_as_itk_reads_it(data):
    folder = data / "scans" / "Lung-PET-CT-Dx_A0001_B"
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert_same(read_ct(folder), expected)


def test_two_real_reconstructions_are_listed_and_picked(data, tmp_path):
    for kernel in "BL":
        shutil.copytree(data / "scans" / f"Lung-PET-CT-Dx_A0001_{kernel}", tmp_path / kernel)
    with pytest.raises(EmphysemaSVMError, match="2 CT series") as refusal:
        read_ct(tmp_path)
    [name] = re.findall(r"(\S+) \(64 slices, 5 mm, CT kernel L\)", str(refusal.value))
    with series_files(tmp_path, name) as files:
        assert set(files) == set((tmp_path / "L").iterdir())
