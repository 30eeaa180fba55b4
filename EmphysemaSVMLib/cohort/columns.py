"""What each column of a batch's tables means, and its unit."""

from EmphysemaSVMLib.measures.holes import SIZES_MM

Meaning = tuple[str, str]
"""A unit, and a sentence."""

IDENTITY: dict[str, Meaning] = {
    "id": ("", "The scan's ID, as text"),
    "status": ("", "ok, failed or pending"),
    "reason": ("", "Why the scan failed"),
    "flags": ("", "Codes of what limits the figures, joined by semicolons"),
    "subject": ("", "The subject, from the manifest"),
    "visit": ("", "The visit, from the manifest"),
    "phase": ("", "inspiration or expiration, from the manifest"),
}
ACQUISITION: dict[str, Meaning] = {
    "series": ("", "The DICOM series that was read, as --series names it"),
    "scanner": ("", "Manufacturer and model"),
    "ct_kernel": ("", "Reconstruction kernel"),
    "thickness_mm": ("mm", "Slice thickness that the file states"),
    "slice_interval_mm": ("mm", "Distance from one slice to the next"),
    "pixel_mm": ("mm", "Longer side of a pixel in the axial plane"),
    "kvp": ("kV", "Peak tube voltage"),
    "exposure_mas": ("mAs", "Exposure of the middle slice"),
    "contrast": ("", "Whether the header names a contrast agent; empty if it does not say"),
}
SETTINGS: dict[str, Meaning] = {
    "model_fingerprint": ("", "Identifies the model"),
    "sensitivity": ("", "A voxel is emphysema where its probability exceeds 1 minus this"),
    "overlap": ("fraction", "Overlap of neighbouring tiles"),
    "lung_mask": ("", "Where the lungs came from: user or automatic"),
    "version": ("", "Of EmphysemaSVM"),
}
CORRECTION: dict[str, Meaning] = {
    "corrected": ("", "Whether the figures are of corrected labels"),
    "corrected_added_ml": ("mL", "Emphysema that the correction added"),
    "corrected_removed_ml": ("mL", "Emphysema that the correction removed"),
    "corrected_changed_ml": ("mL", "Lung whose label the correction changed"),
    "corrected_lung_removed_ml": ("mL", "Lung that the correction left out"),
    "corrected_emphysema_percent_before": ("%", "Emphysema in both lungs, as the model found it"),
}
GRADE: dict[str, Meaning] = {
    "grade_centrilobular": ("", "After the Fleischner scale; not validated against readers"),
    "grade_paraseptal": ("", "none, mild or substantial; not validated against readers"),
    "grade_panlobular": ("", "none, mild, moderate or severe; not validated against readers"),
    "grade_predominance": ("", "upper, lower or diffuse"),
    "grade_why_no_grade": ("", "Why the grades are empty"),
}
REGION: dict[str, Meaning] = {
    "kind": ("", "lung, third, lobe or lobes_joined. Thirds and lobes share names"),
    "region": ("", "Which one; both is the two lungs together"),
}
CHANGE: dict[str, Meaning] = {
    "baseline_visit": ("", "The subject's first visit"),
    "baseline_id": ("", "The ID of the first visit's scan"),
    "figure": ("", "What is compared; each has its own row in this dictionary"),
    "baseline": ("the figure's", "At the first visit"),
    "value": ("the figure's", "At this visit"),
    "change": ("the figure's", "value minus baseline; for a percentage, in points"),
    "limit": ("the figure's", "Repeatability limit, simulated on altered copies of scans"),
    "verdict": ("", "increase, decrease, within_limit, or collapsed_or_gone"),
    "why_no_verdict": ("", "Why the change is not judged"),
    "change_percent": ("%", "The change as a share of the baseline; empty for percentages"),
    "years": ("years", "Time since the first visit, if the visits' names tell it"),
    "change_per_year": ("the figure's a year", "The change divided by that time"),
    "images": ("", "alike or unlike in noise, blur, thickness and gaps; unlike has wider limits"),
    "differs": ("", "Columns of cohort.csv in which the two visits' scanning or handling differ"),
    "visit_flags": ("", "The flags of either visit, and of their pair"),
}
_MEASURED: dict[str, Meaning] = {
    "measured_air_hu": ("HU", "The value of air in the image"),
    "measured_air_from": ("", "Where that air was found"),
    "measured_blur_mm2": ("mm^2", "Blur of the image's edges"),
    "measured_noise_hu": ("HU", "Noise, as a standard deviation"),
    "measured_coarse_noise_hu": ("HU", "The same at twice the scale"),
    "measured_grain_hu": ("HU", "Harmonised Perc15 minus Perc15, which fine noise raises"),
    "measured_lung_hu": ("HU", "Median of the lungs, on the slices sampled"),
    "measured_thickness_mm": ("mm", "Slice thickness: as stated, or else the slices' spacing"),
}
_FIGURES: dict[str, Meaning] = {
    "volume_ml": ("mL", "Volume"),
    "emphysema_ml": ("mL", "Lung with an emphysematous pattern"),
    "emphysema_percent": ("%", "Share of the region with an emphysematous pattern"),
    "holes_percent": ("%", "Share of the region in the holes themselves"),
    "holes_count": ("count", "Holes"),
    **{f"holes_{s}": ("count", f"Holes {s.replace('_', ' ')} wide") for s in SIZES_MM},
    "laa950_percent": ("%", "Voxels below -950 HU"),
    "laa920_percent": ("%", "Voxels below -920 HU"),
    "laa910_percent": ("%", "Voxels below -910 HU"),
    "perc15_hu": ("HU", "15th percentile"),
    "mean_hu": ("HU", "Mean"),
    "mass_g": ("g", "Mass, with the blood in the small vessels"),
    "perc15_g_per_l": ("g/L", "15th percentile of density: HU plus 1000"),
    "harmonised_laa950_percent": ("%", "Voxels below -950 HU in the harmonised image"),
    "harmonised_perc15_hu": ("HU", "15th percentile of the harmonised image"),
    "adjusted_perc15_g_per_l": ("g/L", "15th percentile of density at the first visit's volume"),
    "adjusted_harmonised_perc15_g_per_l": (
        "g/L",
        "15th percentile of the harmonised image's density at the first visit's volume",
    ),
    "adjusted_density_g_per_l": ("g/L", "Mean density at the first visit's volume"),
    "holes_ml": ("mL", "The holes themselves"),
    "laa950_ml": ("mL", "Voxels below -950 HU"),
    "new_holes_ml": ("mL", "Holes where the first visit had none"),
    "enlarged_holes_ml": ("mL", "What the first visit's holes have grown by"),
    "new_holes_percent": ("%", "Share of the region that has become hole, less what has closed"),
    "air_trapping_percent": (
        "%",
        "-950 HU or above on breathing in, below -856 HU on breathing out",
    ),
    "prm_normal_percent": (
        "%",
        "-950 HU or above on breathing in, -856 HU or above on breathing out",
    ),
    "prm_emphysema_percent": ("%", "Below -950 HU on breathing in, and -856 HU on breathing out"),
    "prm_unclassified_percent": (
        "%",
        "Below -950 HU on breathing in, but not -856 HU on breathing out",
    ),
    "laa856_percent": ("%", "Voxels below -856 HU on breathing out"),
    "mean_density_ratio": ("ratio", "Mean HU on breathing out over that on breathing in"),
    "expiration_volume_ml": ("mL", "Volume on breathing out"),
    "volume_change_ml": ("mL", "Volume on breathing out minus that on breathing in"),
    "volume_change_percent": ("%", "Change of volume on breathing out"),
    "neighbour": ("", "The lobe that this one is compared with"),
    "emphysema_difference": ("points", "Emphysema percentage minus the neighbour's"),
    **{
        f"laa{hu}_difference": ("points", f"LAA-{hu} minus the neighbour's")
        for hu in (950, 920, 910)
    },
    "visible_percent": ("%", "Share of the border that rests on a fissure seen in the image"),
    "absent_percent": ("%", "Share of the border that has no fissure, since vessels cross it"),
    "cannot_tell_percent": ("%", "Share of the border where the image cannot tell"),
    "completeness_percent": (
        "%",
        "Visible share of what can be told; not validated against readers",
    ),
    "why_no_completeness": ("", "Why the completeness is empty"),
    "estimated": ("", "Whether the border is mostly a guess"),
    "note": ("", "A caution about the completeness"),
    "uncertain": ("", "Whether one of the lobe's borders is mostly a guess"),
}
_FIXED = IDENTITY | ACQUISITION | SETTINGS | CORRECTION | GRADE | REGION | CHANGE | _MEASURED
_THEIRS = "manifest_"
_OUR_STARTS = (
    "both_", "right_", "left_", "lobe_", "fissure_", "measured_", "grade_", "corrected_", _THEIRS,
)  # fmt: skip


def carried(name: str) -> str:
    """What a manifest's column is called in cohort.csv, whichever scans are finished."""
    taken = name in IDENTITY | ACQUISITION | SETTINGS | CORRECTION or name.startswith(_OUR_STARTS)
    return _THEIRS + name if taken else name


def meaning(column: str) -> Meaning:
    """A figure's name may follow those of its region and its subtype."""
    if known := (_FIXED | _FIGURES).get(column):
        return known
    name = column.rstrip("_")
    for figure in sorted(_FIGURES, key=len, reverse=True):
        if name.endswith(f"_{figure}"):
            unit, text = _FIGURES[figure]
            return unit, f"{text} ({name.removesuffix(figure).replace('_', ' ').strip()})"
    return "", ""
