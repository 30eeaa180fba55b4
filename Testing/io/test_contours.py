"""RTSTRUCT and DICOM SEG, in and out. scikit-image and highdicom stand for other programs."""

import json

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.sr.codedict import codes
from pydicom.tag import Tag
from skimage.draw import polygon2mask
from skimage.measure import find_contours

from EmphysemaSVMLib import (
    EmphysemaSVMError,
    chest_phantom,
    detect,
    read_ct,
    read_labels,
    read_lung_mask,
    read_manifest,
    write_results,
)  # fmt: skip
from EmphysemaSVMLib.core.grid import Grid, on_grid
from EmphysemaSVMLib.core.polygons import filled, outlines
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.reports.dicom_sources import item
from Testing.io.studies import enhanced, save, slices_of, write_series

array = sitk.GetArrayFromImage


@pytest.fixture(scope="module")
def chest():
    return chest_phantom((48, 129, 161), (5, 2, 1.95))


@pytest.fixture(scope="module")
def found(chest):
    return detect(chest.image)


@pytest.fixture(scope="module")
def study(chest, tmp_path_factory):
    return write_series(chest.image, tmp_path_factory.mktemp("study"))


def headers(files):
    return [pydicom.dcmread(file) for file in files]


def write_rtstruct(masks, files, path):
    """A separate contour for each piece and each hole, on the slices of these files."""
    images, rois, contours = headers(files), [], []
    for number, (name, mask) in enumerate(masks.items(), 1):
        frame = images[0].FrameOfReferenceUID
        rois.append(item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame))
        own = []
        for image, plane in zip(images, mask, strict=True):
            across, down = np.reshape(image.ImageOrientationPatient, (2, 3))
            steps = np.array([down, across]) * np.array(image.PixelSpacing)[:, None]
            for points in find_contours(np.pad(plane, 1), 0.5):
                mm = ((points - 1) @ steps + image.ImagePositionPatient).round(2)
                own.append(item(ContourGeometricType="CLOSED_PLANAR", ContourData=[*mm.ravel()]))
        contours.append(item(ReferencedROINumber=number, ContourSequence=own))
    series = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=images[0].SeriesInstanceUID)])
    file = item(
        SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID=uid.generate_uid(),
        ReferencedFrameOfReferenceSequence=[item(RTReferencedStudySequence=[series])],
        StructureSetROISequence=rois, ROIContourSequence=contours, RTROIObservationsSequence=[],
        Modality="RTSTRUCT",
    )  # fmt: skip
    file.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


def write_seg(masks, files, path, kind="BINARY"):
    lung = codes.SCT.Lung
    descriptions = [
        hd.seg.SegmentDescription(k, name, lung, lung, "MANUAL") for k, name in enumerate(masks, 1)
    ]
    stacked = np.stack([*masks.values()], axis=3)
    identity = hd.UID(), 5, hd.UID(), 1, "Other", "Other", "1", "1"
    hd.seg.Segmentation(headers(files), stacked, kind, descriptions, *identity).save_as(path)
    return path


def read_rtstruct(path, image):
    """Each contour is filled by itself, so a hole must be part of its outline."""
    file, masks = pydicom.dcmread(path), {}
    for roi, own in zip(file.StructureSetROISequence, file.ROIContourSequence, strict=True):
        masks[roi.ROIName] = mask = np.zeros(image.GetSize()[::-1], bool)
        for contour in own.get("ContourSequence", ()):
            points = np.reshape(contour.ContourData, (-1, 3))
            at = np.array([image.TransformPhysicalPointToContinuousIndex(p) for p in points])
            mask[round(at[0, 2])] |= polygon2mask(mask.shape[1:], at[:, 1::-1] + 0.01)
    return masks


@given(arrays(bool, (7, 9)))
def test_outlines_give_back_their_pixels(mask):
    polygons = outlines(mask)
    assert bool(polygons) == mask.any()
    assert not polygons or np.array_equal(filled(polygons, mask.shape), mask)


def test_an_outline_through_the_outermost_pixels_includes_them():
    assert filled([np.array([(1, 1), (1, 4), (3, 4), (3, 1.0)])], (5, 6)).sum() == 12


@pytest.mark.parametrize("write", [write_rtstruct, write_seg])
@pytest.mark.parametrize("orientation", ["LPS", "RAI", "LIP", "PIR"])
def test_contours_with_holes_in_any_orientation(chest, tmp_path, write, orientation):
    turned = sitk.DICOMOrient(chest.image, orientation)
    truth = (chest.lungs > 0) & (array(chest.image) < -700)
    files = write_series(turned, tmp_path / "ct")
    labels = read_labels(write({"Lung": Grid.of(turned).stored(truth)}, files, tmp_path / "c.dcm"))
    for image in (read_ct(tmp_path / "ct"), chest.image):
        scan = Scan.of(image)
        assert np.array_equal(on_grid(labels.segment(1, scan), scan.grid), truth)


@pytest.mark.parametrize("kind", ["FRACTIONAL", "LABELMAP"])
def test_other_kinds_of_seg(chest, study, tmp_path, kind):
    masks = {"Right": chest.lungs == 1, "Left": chest.lungs == 2}
    labels = read_labels(write_seg(masks, study, tmp_path / "s.dcm", kind))
    assert labels.names == {1: "Right", 2: "Left"}
    assert np.array_equal(array(labels.segment(2, Scan.of(chest.image))), masks["Left"])


@pytest.mark.parametrize("write", [write_rtstruct, write_seg])
def test_a_planning_study_as_a_mask_and_as_labels(cli, chest, tmp_path, write):
    """Its contours tell which of two series is meant, and one slice is missing."""
    kept = np.arange(48) != 30
    files = [*np.array(write_series(chest.image, tmp_path / "ct", SeriesNumber=7))[kept]]
    next(file for file in (tmp_path / "ct").iterdir() if file not in files).unlink()
    write_series(chest.image + 50, tmp_path / "ct")
    masks = {
        "BODY": (array(chest.image) > -300) | (chest.lungs > 0), "Pulmon D": chest.lungs == 1,
        "Pulmon I": chest.lungs == 2, "Emphysema": chest.emphysema,
    }  # fmt: skip
    contours = write({k: own[kept] for k, own in masks.items()}, files, tmp_path / "ct" / "c.dcm")
    given = "--lung-mask", contours, "--labels", contours, "--out", tmp_path / "out"
    assert cli("measure", tmp_path / "ct", *given)[0] == 0
    results = json.loads((tmp_path / "out/results.json").read_text())
    both, voxel_ml = results["regions"]["both"], Grid.of(chest.image).voxel_ml
    assert results["image"]["series"] == "7" and results["left_out"] == ["BODY"]
    assert both["volume_ml"] == pytest.approx((chest.lungs > 0).sum() * voxel_ml, rel=0.002)
    assert both["emphysema_ml"] == pytest.approx(chest.emphysema.sum() * voxel_ml, rel=0.01)


def test_contours_of_thicker_slices_fill_a_thinner_reconstruction(chest, study, tmp_path):
    path = write_rtstruct({"Lungs": chest.lungs > 0}, study, tmp_path / "rs.dcm")
    thin = Scan.of(sitk.Expand(chest.image, (1, 1, 4)))
    assert array(read_labels(path).segment(1, thin)).sum() == 4 * (chest.lungs > 0).sum()


def test_training_reads_contours_from_a_folder_of_their_own(chest, study, tmp_path):
    (tmp_path / "rs").mkdir()
    write_rtstruct({"healthy": chest.lungs == 2, "CLE": chest.emphysema}, study, tmp_path / "rs/1")
    (tmp_path / "m.csv").write_text(f"image,subject,labels\n{study[0].parent},a,rs")
    regions = read_manifest(tmp_path / "m.csv").regions
    assert {region.tissue_class for region in regions} == {"normal", "centrilobular"}


@pytest.mark.parametrize("write", [write_rtstruct, write_seg])
def test_contours_of_another_image_or_cut_short_are_refused(chest, study, tmp_path, write):
    path = write({"Lungs": chest.lungs > 0}, study, tmp_path / "c.dcm")
    write_series(chest.image, tmp_path / "other")
    with pytest.raises(EmphysemaSVMError, match="drawn on another image"):
        detect(read_ct(tmp_path / "other"), lung_mask=read_lung_mask(path))
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(EmphysemaSVMError, match="truncated"):
        read_lung_mask(path)
    with pytest.raises(EmphysemaSVMError, match="neither an RTSTRUCT nor a SEG"):
        read_lung_mask(study[0])


def test_what_we_write_is_read_by_others_and_by_us(cli, chest, study, found, tmp_path):
    assert cli("detect", study[0].parent, "--out", tmp_path, "--rtstruct", "--dicom-seg")[0] == 0
    masks = read_rtstruct(tmp_path / "emphysema.rtstruct.dcm", chest.image)
    lungs, lobes, labels = map(array, (found.lungs, found.lobes, found.labels))
    expected = {"Lung_R": lungs == 1, "Lung_L": lungs == 2, "Emphysema": labels > 1}
    expected |= {
        f"Lung_{n}": lobes == k for k, n in enumerate(["RUL", "RML", "RLL", "LUL", "LLL"], 1)
    }
    assert masks.keys() == expected.keys()
    assert all(np.array_equal(masks[name], expected[name]) for name in masks)
    seg = hd.seg.segread(tmp_path / "emphysema.seg.dcm")
    uids = [file.stem for file in study]
    options = {"combine_segments": True, "relabel": True, "assert_missing_frames_are_empty": True}
    assert np.array_equal(
        seg.get_pixels_by_source_instance(uids, [5, 6, 7, 8, 9], **options), lobes
    )
    assert {each.SegmentAlgorithmType for each in seg.SegmentSequence} == {"AUTOMATIC"}
    for path in tmp_path.glob("*.dcm"):
        again = detect(chest.image, lung_mask=read_lung_mask(path)).corrected(read_labels(path))
        assert again.percent == found.percent and np.array_equal(array(again.lobes), lobes)
        assert not again.findings.correction.ignored_segments


def test_a_corrected_seg_is_semiautomatic(study, found, tmp_path):
    write_results(found.corrected(found.labels), tmp_path, dicom_sources=study, rtstruct=True)
    kinds = [
        s.SegmentAlgorithmType
        for s in pydicom.dcmread(tmp_path / "emphysema.seg.dcm").SegmentSequence
    ]
    assert kinds == ["SEMIAUTOMATIC"] * 4 + ["AUTOMATIC"] * 5
    rois = pydicom.dcmread(tmp_path / "emphysema.rtstruct.dcm").StructureSetROISequence
    assert rois[-1].ROIGenerationAlgorithm == "SEMIAUTOMATIC"


@pytest.mark.filterwarnings("ignore")
def test_malformed_tags_that_are_only_copied_cost_nothing(chest, found, tmp_path):
    odd = {
        "PatientSex": ("CS", "male"), "PatientBirthDate": ("DA", "1947-03-11"),
        "StudyDate": ("DA", "20190231"), "StudyTime": ("TM", "10:15:00"),
        "PatientAge": ("AS", "72"), "PatientWeight": ("DS", "72,5"), "StudyID": ("SH", "1" * 30),
        "PatientName": ("PN", "A^B^C^D^E^F^G"), "AccessionNumber": ("SH", "1\\2"),
    }  # fmt: skip
    slices = slices_of(
        chest.image, SliceThickness=None, FrameOfReferenceUID=None,
        SeriesInstanceUID=lambda index: f"2.25.{index + 1}",
    )  # fmt: skip
    files = save(slices, tmp_path / "ct")
    for file in files:
        image = pydicom.dcmread(file)
        for keyword, (kind, text) in odd.items():
            value = text.encode() + b" " * (len(text) % 2)
            image[keyword] = RawDataElement(Tag(keyword), kind, len(value), value, 0, False, True)
        image.save_as(file)
    write_results(found, tmp_path, dicom_sources=files, rtstruct=True)
    for name in ("seg", "rtstruct"):
        own = pydicom.dcmread(tmp_path / f"emphysema.{name}.dcm")
        assert (own.PatientSex, own.PatientBirthDate, own.StudyTime) == ("M", "19470311", "101500")
        assert not own.StudyDate and "PatientWeight" not in own and len(own.StudyID) == 16
    assert len(pydicom.dcmread(tmp_path / "emphysema.seg.dcm").ReferencedSeriesSequence) == 48


def test_an_enhanced_image_is_referred_to_by_frame(chest, found, tmp_path):
    files = save([enhanced(slices_of(chest.image))], tmp_path / "ct")
    write_results(found, tmp_path, dicom_sources=files, rtstruct=True)
    for path in tmp_path.glob("*.dcm"):
        assert found.corrected(read_labels(path)).percent == found.percent
