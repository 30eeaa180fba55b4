"""How a scan's figures were made: its harmonising, its model and a paragraph to cite."""

from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.html import Markup, table, tag
from EmphysemaSVMLib.reports.table import Cell
from EmphysemaSVMLib.scanner.slabs import SLAB_MM

_PAPER = "Vasconcelos et al., IMAGAPP 2011, doi:10.5220/0003379301340139"
_KERNELS = {"rbf": "an RBF", "linear": "a linear", "polynomial": "a polynomial"}


def harmonising(detection: Detection) -> Markup:
    measured, applied = detection.emphysema.measured, detection.emphysema.adjustments
    if not measured:
        return tag("p", "None: this model was trained without it.")

    def seen(value: float | None, form: str) -> str:
        return "could not be measured" if value is None else form.format(value)

    method = detection.model.method
    slabs = "none"
    if applied.contrast_gain > 1:
        slabs = f"contrast × {applied.contrast_gain:.2f}"
    elif len(detection.scan.hu) > 1 and detection.scan.grid.spacing_mm[0] < SLAB_MM:
        slabs = f"averaged to {SLAB_MM:g} mm"
    pixels = " × ".join(f"{step:.3g}" for step in detection.scan.grid.spacing)
    smoothing = f"σ = {applied.smoothing_mm:.2f} mm"
    removed = f"{applied.noise_removed_hu:.1f} HU removed"
    rows = [
        [
            "Air",
            seen(measured.air_hu, f"{{:.0f}} HU, {measured.air_from}"),
            f"HU × {applied.hu_scale:.3f}",
        ],
        ["CT kernel blur", seen(measured.blur_mm2, "{:.2f} mm²"), smoothing],
        ["Noise", seen(measured.noise_hu, "{:.1f} HU"), removed],
        ["Slice thickness", seen(measured.thickness_mm, "{:g} mm"), slabs],
        ["Voxel size", f"{pixels} mm", f"pixels of {method.pixel_mm:.3g} mm"],
    ]
    return table(["", "Measured", "Applied"], rows, class_="words")


def facts(detection: Detection) -> list[list[Cell]]:
    acquisition, model, found = detection.scan.acquisition, detection.model, detection.emphysema
    svm = model.detector.parameters | {"support vectors": len(model.detector.support_vectors)}
    parameters = (f"{k} {v if isinstance(v, str) else format(v, '.4g')}" for k, v in svm.items())
    return [
        ["Scanner", acquisition.scanner],
        ["CT kernel", acquisition.ct_kernel],
        ["Model", f"{model.name} ({model.fingerprint})"],
        ["SVM", ", ".join(parameters)],
        ["Settings", f"sensitivity {found.sensitivity:g}, overlap {found.overlap:g}"],
    ]


def methods(detection: Detection) -> str:
    """A paragraph to cite, true of this run's model and settings."""
    model, method, found = detection.model, detection.model.method, detection.emphysema
    lungs = "given by a mask" if detection.anatomy.from_user else "segmented automatically"
    spots = (
        "A further support vector machine judged each dark spot by the rings around it. Its odds "
        "were among the tiles' features, and a spot was counted too where both it and the tiles "
        "on it were above the same threshold. "
    ) * bool(model.spotter)
    if detection.anatomy.chest:
        lungs += ", and divided into lobes by a shape model, the fissures and the lobar bronchi"
        lungs += ", through points that the user placed" * bool(detection.anatomy.mended)
    origin = {
        "refined": " The model was refined by the user, on examples that they painted.",
        "trained": " The model was trained by the user, on their own examples.",
    }.get(model.origin, "")
    edited = " The labels were then corrected by the user." * bool(detection.findings.correction)
    harmonised = "harmonised for air value, CT kernel, noise and slice thickness, and "
    return (
        f"Emphysema was quantified with EmphysemaSVM {__version__} (model "
        f"{model.fingerprint}), after {_PAPER}. The lungs were {lungs}. Axial images were "
        f"{harmonised if method.harmonise else ''}resampled to {method.pixel_mm:.3g} mm. "
        f"Tiles of {method.tile_px} × {method.tile_px} pixels, overlapping by "
        f"{found.overlap:.0%}, were described by texture features "
        f"({', '.join(method.numbered_sets)}) and classified by a support vector machine with "
        f"{_KERNELS[model.detector.kernel.name]} kernel. Calibrated probabilities were averaged "
        "over neighbouring tiles and interpolated to each lung voxel, and voxels above "
        f"{1 - found.sensitivity:.2f} were counted as emphysema. {spots}"
        "LAA-950, LAA-920, LAA-910 and Perc15 "
        "were computed on the original Hounsfield units."
        f"{origin}{edited}"
    )
