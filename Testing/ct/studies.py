"""Writing an image as the DICOM files of a made-up patient."""

from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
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
