"""Writing an image as the DICOM files of a made-up patient."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import encaps, uid
from pydicom.valuerep import format_number_as_ds

PRIVATE = {
    "PatientName": "Zebedee^Quillon",
    "PatientID": "MRN7734190",
    "PatientBirthDate": "19470311",
    "StudyDate": "20190823",
    "SeriesDescription": "Chest of Zebedee",
}
SECRETS = ("Zebedee", "Quillon", "MRN7734190", "19470311", "20190823")
"""What no output may hold."""


def decimals(values):
    return [format_number_as_ds(float(value)) for value in values]


def slices_of(image, **tags):
    """A dataset for each slice.

    A tag's value may be a function of the slice's index, and None leaves the tag out. The pixels
    are stored to suit RescaleSlope, RescaleIntercept and PixelRepresentation.
    """
    direction = np.reshape(image.GetDirection(), (3, 3))
    common = {
        **PRIVATE,
        "SOPClassUID": uid.CTImageStorage,
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "FrameOfReferenceUID": uid.generate_uid(),
        "PatientSex": "O",
        "StudyTime": "101500",
        "StudyID": "1",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "SeriesNumber": 2,
        "Manufacturer": "Acme",
        "ManufacturerModelName": "Spiral 64",
        "ConvolutionKernel": "B30f",
        "SliceThickness": decimals(image.GetSpacing())[2],
        "PixelSpacing": decimals(image.GetSpacing()[1::-1]),
        "ImageOrientationPatient": decimals(direction.T[:2].ravel()),
        "Rows": image.GetHeight(),
        "Columns": image.GetWidth(),
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    datasets = []
    for index, hu in enumerate(sitk.GetArrayViewFromImage(image)):
        own = {
            "SOPInstanceUID": uid.generate_uid(),
            "InstanceNumber": index + 1,
            "ImagePositionPatient": decimals(image.TransformIndexToPhysicalPoint((0, 0, index))),
        }
        dataset = pydicom.Dataset()
        dataset.file_meta = pydicom.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        for keyword, value in (common | own | tags).items():
            if (value := value(index) if callable(value) else value) is not None:
                setattr(dataset, keyword, value)
        stored = (hu - float(dataset.get("RescaleIntercept", 0))) / dataset.get("RescaleSlope", 1)
        if "PixelData" not in dataset:
            dtype = np.dtype("<i2" if dataset.PixelRepresentation else "<u2")
            stored = np.rint(stored).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            dataset.PixelData = stored.astype(dtype).tobytes()
        datasets.append(dataset)
    return datasets


def save(datasets, folder) -> list[Path]:
    """Named by UID: several series can share a folder, and names say nothing of the order."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{dataset.SOPInstanceUID}.dcm" for dataset in datasets]
    for dataset, file in zip(datasets, files, strict=True):
        dataset.save_as(file, enforce_file_format=True)
    return files


def write_series(image, folder, **tags) -> list[Path]:
    """One file for each slice, in the image's order. `tags` are as for `slices_of`."""
    return save(slices_of(image, **tags), folder)


CODECS = {
    "jpeg": uid.JPEGLosslessSV1,
    "jpeg-ls": uid.JPEGLSLossless,
    "jpeg-2000": uid.JPEG2000Lossless,
    "rle": uid.RLELossless,
}
_GDCM_CODECS = {"jpeg": "JPEG", "jpeg-2000": "JPEG2000"}


def compress(dataset, codec):
    """In place, with one of CODECS or with none."""
    if codec in _GDCM_CODECS:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "slice.dcm")
            image = sitk.GetImageFromArray(dataset.pixel_array)
            sitk.WriteImage(image, file, True, compressor=_GDCM_CODECS[codec])
            written = pydicom.dcmread(file)
        assert written.file_meta.TransferSyntaxUID == CODECS[codec]
        dataset.file_meta.TransferSyntaxUID = CODECS[codec]
        dataset["PixelData"] = written["PixelData"]
    elif codec:
        dataset.compress(CODECS[codec], generate_instance_uid=False)
    return dataset


def enhanced(slices):
    """One enhanced multi-frame dataset, made by taking `slices` apart."""

    def groups(source, **keywords):
        item = pydicom.Dataset()
        for sequence, moved in keywords.items():
            inner = pydicom.Dataset()
            for keyword in moved:
                inner.add(source[keyword])
                del source[keyword]
            setattr(item, sequence, [inner])
        return item

    whole = slices[0]
    whole.SOPClassUID, whole.NumberOfFrames = uid.EnhancedCTImageStorage, len(slices)
    whole.SharedFunctionalGroupsSequence = [
        groups(
            whole,
            PixelMeasuresSequence=["PixelSpacing", "SliceThickness"],
            PlaneOrientationSequence=["ImageOrientationPatient"],
            CTReconstructionSequence=["ConvolutionKernel"],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        groups(
            one,
            PlanePositionSequence=["ImagePositionPatient"],
            PixelValueTransformationSequence=["RescaleSlope", "RescaleIntercept"],
        )
        for one in slices
    ]
    if whole.file_meta.TransferSyntaxUID.is_encapsulated:
        frames = [encaps.get_frame(one.PixelData, 0, number_of_frames=1) for one in slices]
        whole.PixelData = encaps.encapsulate(frames, has_bot=False)
    else:
        whole.PixelData = b"".join(one.PixelData for one in slices)
    return whole


def assert_same(image, expected):
    """In values and in geometry."""
    assert np.array_equal(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(expected))
    for geometry in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(image, geometry)() == pytest.approx(getattr(expected, geometry)(), abs=1e-4)
