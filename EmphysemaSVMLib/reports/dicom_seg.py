"""The segments as DICOM SEG: the one output that names the patient, as the standard requires."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import NORMAL, describe
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.io.dicom.quiet import quiet

# They may be empty but not absent, and anonymisers often remove them.
_COPIED = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID",
    "StudyDate", "StudyTime", "ReferringPhysicianName",
)  # fmt: skip


@quiet()  # highdicom's warnings quote the patient's name
def write_dicom_seg(detection: Detection, sources: Sequence[Path], path: Path) -> None:
    """One binary frame per segment and source image, each referring to that image."""
    images = [pydicom.dcmread(source, stop_before_pixels=True, force=True) for source in sources]
    for image in images:
        image.decode()
        for keyword in _COPIED:
            image.setdefault(keyword, "")
    try:
        segmentation = hd.seg.Segmentation(
            source_images=images,
            pixel_array=np.array([f for image in images for f in _frames(detection.labels, image)]),
            segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
            segment_descriptions=[
                _segment(*pair) for pair in enumerate(detection.model.classes, 1)
            ],
            series_instance_uid=hd.UID(),
            series_number=900,
            sop_instance_uid=hd.UID(),
            instance_number=1,
            manufacturer="EmphysemaSVM",
            manufacturer_model_name="EmphysemaSVM",
            software_versions=__version__,
            device_serial_number=detection.model.fingerprint,
            series_description="EmphysemaSVM (research use only)",
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise EmphysemaSVMError(
            f"DICOM SEG cannot refer to these images, as their headers are incomplete or invalid "
            f"({type(error).__name__} in highdicom). Leave the DICOM SEG out."
        ) from error
    segmentation.SpecificCharacterSet = "ISO_IR 192"  # highdicom 0.27 would drop the source's
    # In memory first, since pydicom would put a traceback into a full disk's message.
    segmentation.save_as(content := io.BytesIO())
    path.write_bytes(content.getbuffer())


def _frames(labels: sitk.Image, image: pydicom.Dataset) -> Iterator[Array]:
    """The labels on each of the image's own planes, found by position."""
    multi = "PerFrameFunctionalGroupsSequence" in image
    for number in range(1, image.NumberOfFrames + 1) if multi else [None]:
        affine = hd.spatial.PixelToReferenceTransformer.for_image(image, number).affine[:3]
        spacing = np.linalg.norm(affine[:, :3], axis=0)
        frame = sitk.Resample(
            labels, (image.Columns, image.Rows, 1), sitk.Transform(), sitk.sitkNearestNeighbor,
            affine[:, 3].tolist(), spacing.tolist(), (affine[:, :3] / spacing).ravel().tolist(),
        )  # fmt: skip
        yield sitk.GetArrayFromImage(frame)[0]


def _segment(label: int, name: str) -> hd.seg.SegmentDescription:
    tissue, sct = describe(name, label), codes.SCT
    return hd.seg.SegmentDescription(
        segment_number=label,
        segment_label=tissue.title[:64],
        segmented_property_category=(
            sct.AnatomicalStructure if name == NORMAL else sct.MorphologicallyAbnormalStructure
        ),
        segmented_property_type=Code(tissue.code, "SCT", tissue.meaning),
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "EmphysemaSVM", codes.DCM.ArtificialIntelligence, __version__
        ),
        anatomic_regions=[sct.Lung],
        display_color=hd.color.CIELabColor.from_rgb(*tissue.colour),
    )
