"""Opening a CT or a label image from disk."""

from pathlib import Path

import SimpleITK as sitk

from EmphysemaSVMLib.ct.volume import check_layout
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.files import explained

_MODALITY = "0008|0060"


def read_ct(path: str | Path) -> sitk.Image:
    """Read a DICOM folder, or a NRRD, NIfTI or MetaImage file."""
    path = Path(path)
    with explained("read", path):
        is_folder = path.is_dir() and list(path.iterdir()) is not None
    return _read_series(path) if is_folder else read_image(path)


def read_image(path: Path, layered: bool = False) -> sitk.Image:
    """Read one image file. Only a `layered` one (a segmentation) may have several components."""
    with explained("read", path):
        path.open("rb").close()
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_layout(reader.GetSize(), 1 if layered else reader.GetNumberOfComponents())
        return reader.Execute()
    except RuntimeError as error:
        raise EmphysemaSVMError(
            f"Cannot read {path}: it is truncated, damaged, or not NRRD, NIfTI, MetaImage or DICOM."
        ) from error


def _read_series(folder: Path) -> sitk.Image:
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    reader = sitk.ImageSeriesReader()
    series = reader.GetGDCMSeriesIDs(str(folder))
    if len(series) != 1:
        raise EmphysemaSVMError(f"{folder} holds {len(series)} DICOM series; it must hold one.")
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    reader.MetaDataDictionaryArrayUpdateOn()
    try:
        image = reader.Execute()
    except RuntimeError as error:
        raise EmphysemaSVMError(f"Cannot read {folder}: a DICOM file is damaged.") from error
    if (modality := reader.GetMetaData(0, _MODALITY).strip()) != "CT":
        raise EmphysemaSVMError(f"{folder} is not a CT: its modality is {modality}.")
    return image
