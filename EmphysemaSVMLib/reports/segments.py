"""Named, coloured and coded segments, as Slicer stores them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES
from EmphysemaSVMLib.anatomy.bronchi import TRACHEA
from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL, RESULT_TAG, Colour, describe
from EmphysemaSVMLib.detection import Detection

_NORMAL_CONTEXT = (
    "Segmentation category and type - 3D Slicer General Anatomy list"
    "~SCT^123037004^Anatomical Structure"
)
# Slicer's own dictionaries have no code for emphysema, so the extension ships this one.
_EMPHYSEMA_CONTEXT = (
    "Segmentation category and type - EmphysemaSVM~SCT^49755003^Morphologically Altered Structure"
)


def terminology(name: str, label: int) -> str:
    """A class's entry in the form of `vtkSegment.SetTerminology`."""
    tissue = describe(name, label)
    context, region = (
        (_NORMAL_CONTEXT, "^^") if name == NORMAL else (_EMPHYSEMA_CONTEXT, "SCT^39607008^Lung")
    )
    return (
        f"{context}~SCT^{tissue.code}^{tissue.meaning}~^^"
        f"~Anatomic codes - DICOM master list~{region}~^^"
    )


@dataclass(frozen=True)
class Style:
    title: str
    colour: Colour
    terminology: str
    filled: bool = True
    """Else an outline only, so that the lung's texture stays readable."""


def style_of(name: str, label: int) -> Style:
    tissue = describe(name, label)
    return Style(tissue.title, tissue.colour, terminology(name, label), name != NORMAL)


HOLES = Style("Emphysema holes", (190, 20, 20), terminology(EMPHYSEMA, 0))

TRAPPING = {
    1: Style("Normal on both breaths", (0, 158, 115), terminology(NORMAL, 0)),
    2: Style("Air trapping", (240, 228, 66), terminology(NORMAL, 0)),
    3: Style("Emphysema on both breaths", (220, 50, 47), terminology(EMPHYSEMA, 0)),
    4: Style("Unclassified", (148, 103, 189), terminology(NORMAL, 0)),
}
NEW_HOLES = {
    1: Style("New holes", (240, 228, 66), terminology(EMPHYSEMA, 0)),
    2: Style("Enlarged holes", (255, 150, 220), terminology(EMPHYSEMA, 0)),
}
# These are Slicer's own codes for the lobes. The side is added where a code has none.
_LOBE_CODES = {
    "upper": ("45653009", "Upper lobe of lung"),
    "middle": ("72481006", "Middle lobe of right lung"),
    "lower": ("90572001", "Lower lobe of lung"),
}
_SIDE_CODES = {"right": "SCT^24028007^Right", "left": "SCT^7771000^Left"}
_LOBE_COLOURS = ((86, 180, 233), (240, 228, 66), (0, 114, 178), (204, 121, 167), (148, 103, 189))


def lobe_style(name: str, label: int) -> Style:
    code, side = "SCT^39607008^Lung", "^^"
    if name in FIVE_LOBES:
        of, level = name.split("_")
        code, side = (
            "^".join(["SCT", *_LOBE_CODES[level]]),
            "^^" if level == "middle" else _SIDE_CODES[of],
        )
    entry = f"{_NORMAL_CONTEXT}~{code}~{side}~Anatomic codes - DICOM master list~^^~^^"
    return Style(lobe_title(name), _LOBE_COLOURS[(label - 1) % len(_LOBE_COLOURS)], entry, False)


def class_styles(detection: Detection) -> dict[int, Style]:
    return {label: style_of(name, label) for label, name in enumerate(detection.model.classes, 1)}


def lobe_styles(detection: Detection) -> dict[int, Style]:
    """The style of each lobe that has figures, by its label."""
    names = enumerate(detection.anatomy.lobe_names, 1)
    return {k: lobe_style(name, k) for k, name in names if name in detection.findings.lobes}


def bronchus_style(name: str, label: int) -> Style:
    """A lobar bronchus has its lobe's colour."""
    title = name.replace("_", " ").capitalize() + " lobar" * (name in FIVE_LOBES)
    code = "SCT^44567001^Trachea" if label == TRACHEA else "SCT^955009^Bronchus"
    colour = _LOBE_COLOURS[FIVE_LOBES.index(name)] if name in FIVE_LOBES else (200, 200, 200)
    entry = f"{_NORMAL_CONTEXT}~{code}~^^~Anatomic codes - DICOM master list~^^~^^"
    return Style(title + " bronchus" * (label != TRACHEA), colour, entry)


def nrrd_fields(styles: Mapping[int, Style], size: Sequence[int]) -> dict[str, str]:
    """The header fields that make a labelmap a .seg.nrrd, with a style for each label."""
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for index, (label, style) in enumerate(styles.items()):
        segment = {
            "ID": f"Segment_{label}",
            "Name": style.title,
            "Color": " ".join(f"{channel / 255:.6f}" for channel in style.colour),
            "LabelValue": str(label),
            "Layer": "0",
            "Extent": " ".join(f"0 {length - 1}" for length in size),
            "Tags": f"{RESULT_TAG}:1|TerminologyEntry:{style.terminology}|",
        }
        fields |= {f"Segment{index}_{key}": value for key, value in segment.items()}
    return fields
