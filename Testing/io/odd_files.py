"""A real CT at half its resolution, and ways to save it and its masks as other tools do."""

import struct

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import detect, read_ct

VOXEL_OFFSET, SLOPE, FORM_CODES, SFORM, EXTENSION = 108, 112, 252, 280, 348  # in a NIfTI-1 header
TOTAL_SEGMENTATOR_LOBES = {
    10: "lung_upper_lobe_left",
    11: "lung_lower_lobe_left",
    12: "lung_upper_lobe_right",
    13: "lung_middle_lobe_right",
    14: "lung_lower_lobe_right",
}


class Chest:
    """Arrays run from base to apex, front to back, and right to left."""

    def __init__(self, image):
        self.image = sitk.DICOMOrient(image, "LPS")
        self.hu = sitk.GetArrayFromImage(self.image)
        self.found = detect(self.image)
        self.lungs = sitk.GetArrayFromImage(self.found.lungs)
        self.figures = self.found.results["regions"]["both"]

    @classmethod
    def halved(cls, path):
        return cls(read_ct(path)[::2, ::2, ::2])

    def as_image(self, array):
        image = sitk.GetImageFromArray(np.ascontiguousarray(array))
        image.CopyInformation(self.image)
        return image

    def save(self, array, file):
        sitk.WriteImage(self.as_image(array), file)
        return file

    def lobes(self):
        """Numbered like TotalSegmentator's. Flat cuts stand in for fissures."""
        height = np.arange(len(self.hu))[:, None, None]
        low, high = np.quantile(np.flatnonzero(self.lungs.any(axis=(1, 2))), [0.35, 0.55])
        right, left, upper = self.lungs == 1, self.lungs == 2, height >= high
        parts = [left & upper, left, right & upper, right & (height >= low), right]
        return np.select(parts, list(TOTAL_SEGMENTATOR_LOBES)).astype(np.uint8)

    def trachea(self):
        air = (self.hu < -900) & ~ndimage.binary_dilation(self.lungs > 0)
        central = np.zeros_like(air)
        central[:, 70:170, 100:156] = True
        pieces, _ = ndimage.label(air & central)
        return pieces == np.bincount(pieces.ravel())[1:].argmax() + 1

    def organ(self, *box):
        inside = np.zeros(self.hu.shape, bool)
        inside[box] = True
        return inside & (self.lungs == 0) & (self.hu > -200)

    def heart(self):
        return self.organ(*np.s_[12:32, 60:140, 100:180])

    def liver(self):
        return self.organ(*np.s_[:12, 60:180, 30:128])


def patch(file, offset, layout, *values):
    data = bytearray(file.read_bytes())
    struct.pack_into(layout, data, offset, *values)
    file.write_bytes(data)
    return file


def name_labels(file, names):
    """Add a Caret label table as a header extension, where TotalSegmentator keeps its names."""
    rows = "".join(
        f'<Label Key="{key}" Red="1" Alpha="1"><![CDATA[{name}]]></Label>\n'
        for key, name in names.items()
    )
    table = f"<VolumeInformation><LabelTable>{rows}</LabelTable></VolumeInformation>"
    text = f"<CaretExtension>{table}</CaretExtension>".encode()
    text += b" " * (-(len(text) + 8) % 16)
    data, extension = file.read_bytes(), struct.pack("<2i", len(text) + 8, 0) + text
    file.write_bytes(data[:EXTENSION] + b"\1\0\0\0" + extension + data[EXTENSION + 4 :])
    return patch(file, VOXEL_OFFSET, "<f", EXTENSION + 4 + len(extension))
