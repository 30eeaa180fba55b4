"""The reference values of the Image Biomarker Standardisation Initiative ("2D, averaged")."""

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib.texture import glrlm, sgldm

EXPECTED = {
    sgldm: {
        "angular_second_moment": 0.368,
        "entropy": 2.05,
        "inverse_difference_moment": 0.619,
        "correlation": -0.0121,
        "variance": 2.69,
        "contrast": 5.28,
    },
    glrlm: {
        "short_run_emphasis": 0.641,
        "long_run_emphasis": 3.78,
        "grey_level_non_uniformity": 5.20,
        "run_length_non_uniformity": 6.12,
        "run_percentage": 0.627,
        "low_grey_level_run_emphasis": 0.604,
        "high_grey_level_run_emphasis": 9.82,
        "short_run_low_grey_level_emphasis": 0.294,
        "short_run_high_grey_level_emphasis": 8.57,
        "long_run_low_grey_level_emphasis": 3.14,
        "long_run_high_grey_level_emphasis": 17.4,
    },
}


@pytest.mark.parametrize("module", EXPECTED, ids=["sgldm", "glrlm"])
def test_phantom_matches_to_three_significant_figures(data, module):
    phantom, mask = (
        sitk.GetArrayFromImage(sitk.ReadImage(data / "ibsi" / f"{name}.nii.gz"))
        for name in ("phantom", "mask")
    )
    slices = np.where(mask, phantom, 0).astype(np.uint8)
    means = module.compute(slices, 6)[:, 0].mean(axis=(0, 1))
    rounded = [float(f"{mean:.3g}") for mean in means]
    assert dict(zip(module.MEASURES, rounded, strict=True)) == EXPECTED[module]
