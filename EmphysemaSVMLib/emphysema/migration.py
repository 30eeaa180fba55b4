"""Bringing the header of an earlier model file up to today's format."""

from dataclasses import asdict

from EmphysemaSVMLib.emphysema.method import Drawing
from EmphysemaSVMLib.io.archive import Header
from EmphysemaSVMLib.texture.texture import Lesions

# Format 1 stored only the user's choices. These were in the code then, and must never change.
_VERSION_1 = {
    "tissue": {
        "dense_hu": -700, "wall_hu": -550, "min_share": 0.15, "lowest_hu": -1010,
        "noise_floor_hu": 40, "floor_hu": -5000,
    },
    "scales": {
        "small_mm": 1.1, "large_mm": 2.2, "background_mm": 5, "centre_mm": 5.5, "vessel_cap": 0.2,
        "min_support": 0.6,
    },
    "harmonising": {
        "slab_mm": 3, "target_blur_mm2": 1.3, "usual_blur_mm2": 0.25, "max_blur_mm2": 0.9,
        "enhanced_below_mm2": 0.4, "reference_noise_hu": 5, "noise_power_seen": 0.4,
        "thickness_exponent": 0.22, "floor_hu": -1100,
        "contrast": {
            "parenchyma_hu": -700, "background_mm": 4, "neighbourhood_mm": 8, "vessel_hu": 15,
            "least_power_kept": 0.1, "beyond_noise": 5,
        },
    },
    "voting": {
        "margin_mm": 5, "reach_mm": [2, 5, 5], "subtype_reach_mm": [4, 6, 6], "wholeness_power": 6,
        "sure": 0.002, "no_subtype_below": 0.005,
        "lift_at_noise_hu": [4.5, 11], "lift": 0, "blotchy_at_hu": [7, 20],
    },
    "rim": {"max_depth_mm": 10, "rim_mm": 8, "airy_hu": 50, "steepness": 4},
}  # fmt: skip

# Holes are drawn for these models too, but with no SVM for spots they add nothing to the labels.
_ADDED = {"lesions": asdict(Lesions()), "drawing": asdict(Drawing())}


def migrated(header: Header) -> Header:
    if header["format_version"] == 1:
        return header | {"method": header["settings"] | _VERSION_1 | _ADDED}
    return header
