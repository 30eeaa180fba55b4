"""Opening model files of formats 1 and 2, which held constants where today's hold versions."""

import hashlib
from collections.abc import Iterable
from typing import Any

from EmphysemaSVMLib.io.archive import Header
from EmphysemaSVMLib.svm.classifier import Classifier

_CHOICES = (
    "feature_sets", "tile_px", "pixel_mm", "grey_levels", "window_hu", "average_directions",
    "parenchyma_only",
)  # fmt: skip


def _released(harmonising: int, lift: float) -> dict[str, Any]:
    """The constants that a release wrote. They are in its fingerprints, and must never change."""
    floor_hu, exponent, lift_at_hu = {
        1: (-5000, 0.22, [4.5, 11]), 2: (-1000, 0.17, [6.5, 10.8]),
    }[harmonising]  # fmt: skip
    return {
        "tissue": {
            "dense_hu": -700, "wall_hu": -550, "min_share": 0.15, "floor_hu": floor_hu,
            "lowest_hu": -1010, "noise_floor_hu": 40,
        },
        "scales": {
            "small_mm": 1.1, "large_mm": 2.2, "background_mm": 5, "centre_mm": 5.5,
            "vessel_cap": 0.2, "min_support": 0.6,
        },
        "lesions": {
            "dense": 380, "wall": 650, "noise_floor": 50, "usual_noise_hu": [3.5, 3.15],
            "smoothing_mm": 0.9, "background_mm": 7, "rings_mm": [2.2, 3.3, 4.4, 6, 8, 10.5],
            "vessels_mm": [3, 9], "least_depth": 8, "least_loss": 0.08, "even_loss": 0.4,
            "odds_per_loss": 25, "ignored_below": -4, "gather_mm": [3.5, 7],
        },
        "harmonising": {
            "slab_mm": 3, "target_blur_mm2": 1.3, "usual_blur_mm2": 0.25, "max_blur_mm2": 0.9,
            "enhanced_below_mm2": 0.4, "reference_noise_hu": 5, "noise_power_seen": 0.4,
            "thickness_exponent": exponent, "floor_hu": -1100,
            "contrast": {
                "parenchyma_hu": -700, "background_mm": 4, "neighbourhood_mm": 8, "vessel_hu": 15,
                "least_power_kept": 0.1, "beyond_noise": 5,
            },
        },
        "voting": {
            "margin_mm": 5, "reach_mm": [2, 5, 5], "subtype_reach_mm": [4, 6, 6],
            "wholeness_power": 6, "sure": 0.002, "no_subtype_below": 0.005,
            "lift_at_noise_hu": lift_at_hu, "lift": lift, "blotchy_at_hu": [7, 20],
        },
        "rim": {"max_depth_mm": 10, "rim_mm": 8, "airy_hu": 50, "steepness": 4},
        "drawing": {
            "drawn_above": -1.5, "empty_hu": -955, "void_hu": -968, "void_radius_mm": 3.3,
            "wall_mm": 2.2, "alone_penalty": 1, "lead_over_tile": 2, "touching_mm": 3.5,
            "cyst_loss": 0.35, "cyst_radius_mm": 9, "bulla_hu": -972, "deeper_mm": 10,
            "deeper_holes": 0.06, "generalised_share": 0.4, "even_share": 0.9,
        },
    }  # fmt: skip


def method_of(header: Header) -> dict[str, Any]:
    """The method of an earlier file, as today's format stores it."""
    if header["format_version"] == 1:
        stored = header["settings"] | _released(1, 0)
    else:
        stored = header["method"]
    lift = stored["voting"]["lift"]
    version = next((n for n in (1, 2) if stored | _released(n, lift) == stored), None)
    if version is None:
        raise ValueError("its method has constants that no release used")
    return {name: stored[name] for name in (*_CHOICES, "harmonise")} | {
        "feature_sets": [f"{name}/1" for name in stored["feature_sets"]],
        "harmonising": version,
        "vote_mm": stored["voting"]["reach_mm"][1],
        "noise_lift": lift,
    }


def released_fingerprint(
    method: dict[str, Any], classes: tuple[str, ...], svms: Iterable[Classifier]
) -> str:
    """What release 0.2.0 called the model: it hashed the way that Python prints its method."""
    choices = method | {"feature_sets": [name.split("/")[0] for name in method["feature_sets"]]}
    printed = [
        f"{name}={tuple(value) if isinstance(value := choices[name], list) else value!r}"
        for name in _CHOICES
    ]
    groups = _released(method["harmonising"], method["noise_lift"])
    constants = [_printed(*group) for group in groups.items()]
    constants.insert(3, f"harmonise={method['harmonise']}")
    digest = hashlib.sha256(f"(Method({', '.join(printed + constants)}), {classes!r})".encode())
    for svm in svms:
        digest.update(repr({key: str(value) for key, value in svm.parameters.items()}).encode())
        for array in svm.arrays.values():
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _printed(name: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{name}={name.capitalize()}({', '.join(map(_printed, value, value.values()))})"
    return f"{name}={tuple(map(float, value)) if isinstance(value, list) else float(value)}"
