"""The segments as DICOM SEG, which names the patient, as the standard requires."""

import io
from collections.abc import Sequence
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.io.dicom.contours import MAKER
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.reports.dicom_sources import Plane, by_series, images_of, item
from EmphysemaSVMLib.reports.segments import Style, class_styles, lobe_styles


@quiet()  # highdicom's warnings quote the patient's name.
def write_dicom_seg(detection: Detection, planes: Sequence[Plane], path: Path) -> None:
    """The model's classes and then the lobes, with a binary frame for each source image."""
    anatomy = detection.anatomy
    layers = [(detection.emphysema.labels, class_styles(detection), bool(detection.uncorrected))]
    if anatomy.lobes is not None:
        layers.append(
            (anatomy.lobes, lobe_styles(detection), bool(anatomy.mended or not anatomy.chest))
        )
    styles = [(style, by_user) for _, own, by_user in layers for style in own.values()]
    shape = len(styles), len(planes), planes[0].image.Rows, planes[0].image.Columns
    masks = np.zeros(shape, bool)
    for index, plane in enumerate(planes):
        frames = [(plane.of(labels), own) for labels, own, _ in layers]
        for segment, mask in enumerate(frame == label for frame, own in frames for label in own):
            if mask.any():  # Pages that are never written take no memory.
                masks[segment, index] = mask
    series, images = list(by_series(planes)), images_of(planes)
    for image in images:  # highdicom takes one series, so the true ones are put back below.
        image.SeriesInstanceUID = series[0][0]
    segmentation = hd.seg.Segmentation(
        source_images=images,
        pixel_array=np.moveaxis(masks, 0, 3),
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_segment(k, *each) for k, each in enumerate(styles, 1)],
        series_instance_uid=hd.UID(),
        series_number=900,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=__version__,
        device_serial_number=detection.model.fingerprint,
        series_description="EmphysemaSVM (research use only)",
    )
    segmentation.ReferencedSeriesSequence = [
        item(SeriesInstanceUID=uid, ReferencedInstanceSequence=own) for uid, own in series
    ]
    segmentation.SpecificCharacterSet = "ISO_IR 192"  # highdicom 0.27 would drop the source's.
    # It goes to memory first, since pydicom would put a traceback into a full disk's message.
    segmentation.save_as(content := io.BytesIO())
    path.write_bytes(content.getbuffer())


def _segment(number: int, style: Style, by_user: bool) -> hd.seg.SegmentDescription:
    category, kind, side = (
        Code(value, scheme, meaning) if value else None
        for scheme, value, meaning in (own.split("^") for own in style.terminology.split("~")[1:4])
    )
    types = hd.seg.SegmentAlgorithmTypeValues
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=style.title.replace("\\", "/")[:64],
        segmented_property_category=category or codes.SCT.AnatomicalStructure,
        segmented_property_type=kind or codes.SCT.Lung,
        algorithm_type=types.SEMIAUTOMATIC if by_user else types.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            MAKER, codes.DCM.ArtificialIntelligence, __version__
        ),
        anatomic_regions=[codes.SCT.Lung],
        display_color=hd.color.CIELabColor.from_rgb(*style.colour),
    )
    if side:
        modifiers = [hd.sr.CodedConcept.from_code(side)]
        description.SegmentedPropertyTypeCodeSequence[
            0
        ].SegmentedPropertyTypeModifierCodeSequence = modifiers
    return description
