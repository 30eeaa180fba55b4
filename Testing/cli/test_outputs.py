import hashlib
import json
from contextlib import contextmanager

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, detect, write_results
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.reports.dicom_seg import write_dicom_seg
from EmphysemaSVMLib.reports.dicom_sources import source_planes
from EmphysemaSVMLib.reports.export import write_image
from Testing.io.studies import write_series

IDENTITY = {"PatientName": "Zebedee^Quux", "PatientBirthDate": "19370412", "StudyDate": "20110923"}


@pytest.fixture(scope="module")
def study(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    tags = {"Manufacturer": "Acme", "ConvolutionKernel": "B45f", "SeriesDescription": "Zebedee"}
    return folder, write_series(phantom.image, folder, **IDENTITY, **tags)


def digests(files):
    return [hashlib.sha256(file.read_bytes()).digest() for file in files]


def test_no_output_identifies_the_patient_and_no_input_changes(cli, study, tmp_path):
    (folder, files), before = study, digests(study[1])
    status, *printed = cli("detect", folder, "--out", tmp_path, "--nifti")
    outputs = [file.name.encode() + file.read_bytes() for file in tmp_path.iterdir()]
    outputs += [str(sitk.ReadImage(file)).encode() for file in tmp_path.glob("*.nii.gz")]
    for secret in ("Zebedee", "19370412", "20110923"):
        assert not any(
            secret.encode() in output for output in (*outputs, *map(str.encode, printed))
        )
    assert status == 0 and digests(files) == before and len(list(folder.iterdir())) == len(files)
    image = json.loads((tmp_path / "results.json").read_text())["image"]
    assert "Acme" in image["scanner"] and image["ct_kernel"] == "B45f"


def test_dicom_seg_reads_back_on_its_source_images(cli, study, tmp_path):
    folder, files = study
    assert cli("detect", folder, "--out", tmp_path, "--dicom-seg")[0] == 0
    segmentation = hd.seg.segread(tmp_path / "emphysema.seg.dcm")
    sources = sorted(map(pydicom.dcmread, files), key=lambda image: image.ImagePositionPatient[2])
    labels = segmentation.get_pixels_by_source_instance(
        [image.SOPInstanceUID for image in sources],
        combine_segments=True,
        assert_missing_frames_are_empty=True,
    )
    assert np.array_equal(labels, sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "labels.nrrd")))
    assert segmentation.get_segment_description(4).segmented_property_type.value == "31898008"
    assert segmentation.StudyInstanceUID == sources[0].StudyInstanceUID


def test_dicom_seg_of_a_real_feet_first_scan(cli, data, tmp_path):
    assert (
        cli("detect", data / "scans" / "LIDC-IDRI_0006", "--out", tmp_path, "--dicom-seg")[0] == 0
    )
    volume = hd.seg.segread(tmp_path / "emphysema.seg.dcm").get_volume(
        segment_numbers=[1, 2, 3, 4], combine_segments=True
    )
    labels = sitk.ReadImage(tmp_path / "labels.nrrd")
    found = np.argwhere(volume.array > 1)
    assert len(found) == np.count_nonzero(sitk.GetArrayViewFromImage(labels) > 1)
    for voxel, point in zip(
        found[::5000], volume.map_indices_to_reference(found[::5000]), strict=True
    ):
        assert labels[labels.TransformPhysicalPointToIndex(point)] == volume.array[*voxel]


def test_dicom_seg_needs_dicom(cli, phantom_file, tmp_path):
    status, _, error = cli("detect", phantom_file, "--out", tmp_path / "out", "--dicom-seg")
    assert status == 1 and "DICOM" in error and not (tmp_path / "out").exists()


def test_nifti_holds_the_same_labels_and_does_not_outlive_its_run(detection, tmp_path):
    write_results(detection, tmp_path, nifti=True)
    nifti = sitk.ReadImage(tmp_path / "labels.nii.gz")
    assert Grid.of(nifti) == detection.scan.grid
    assert np.array_equal(sitk.GetArrayViewFromImage(nifti), detection.emphysema.labels)
    write_results(detection.with_sensitivity(0.9), tmp_path, overwrite=True)
    assert not list(tmp_path.glob("*.nii.gz"))


def test_a_tilted_grid_is_never_written_askew(phantom, tmp_path):
    tilted = sitk.Image(phantom.image)
    tilted.SetDirection((1, 0, 0, 0, 0.96, 0, 0, 0.28, 1))
    with pytest.raises(EmphysemaSVMError, match="tilted"):
        write_results(detect(tilted), tmp_path, nifti=True)


def test_an_input_is_never_overwritten(cli, phantom_file, detection, tmp_path):
    write_results(detection, tmp_path)
    mask = ["--lung-mask", tmp_path / "lungs.nrrd"]
    status, _, error = cli("detect", phantom_file, "--out", tmp_path, "--overwrite", *mask)
    assert status == 1 and "would replace the input" in error


def test_writing_dicom_seg_does_not_show_the_patients_name(cli, phantom, tmp_path, recwarn):
    write_series(phantom.image, tmp_path / "study", PatientName="Zebedee")
    status, *printed = cli("detect", tmp_path / "study", "--out", tmp_path / "out", "--dicom-seg")
    assert status == 0 and "Zebedee" not in str([*printed, *(w.message for w in recwarn)])


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize("size", [0, 2000])
def test_a_nifti_file_that_was_cut_short_is_noticed(detection, tmp_path, size):
    with pytest.raises(OSError, match="disk may be full"), room_for(size):
        write_image(detection.labels, tmp_path / "labels.nii.gz")


def test_a_dicom_seg_that_does_not_fit_fails_in_the_systems_words(study, detection, tmp_path):
    with pytest.raises(OSError, match=r"^\[Errno \d+\] File too large$"), room_for(100_000):
        write_dicom_seg(
            detection, source_planes(study[1], detection.scan.grid), tmp_path / "seg.dcm"
        )


def test_names_and_paths_beyond_ascii(cli, phantom, tmp_path):
    folder, name = tmp_path / "患者 é", "山田^太郎"
    write_series(phantom.image, folder, SpecificCharacterSet="ISO_IR 192", PatientName=name)
    assert cli("detect", folder, "--out", out := tmp_path / "結果", "--dicom-seg")[0] == 0
    assert pydicom.dcmread(out / "emphysema.seg.dcm").PatientName == name
