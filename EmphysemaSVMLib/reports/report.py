"""One scan's report page."""

from PIL import Image

from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.charts import chart
from EmphysemaSVMLib.reports.fissure_picture import fissure_picture
from EmphysemaSVMLib.reports.html import Markup, page, picture, table, tag
from EmphysemaSVMLib.reports.overlay import lobe_views
from EmphysemaSVMLib.reports.profiles import PLOTS
from EmphysemaSVMLib.reports.table import (
    Cell,
    bullae_table,
    completeness_table,
    differences_table,
    grade_sentence,
    headline,
    holes_table,
    lobe_sentences,
    regional_table,
    remarks,
    subtype_table,
)
from EmphysemaSVMLib.scanner.slabs import SLAB_MM

_PAPER = "Vasconcelos et al., IMAGAPP 2011, doi:10.5220/0003379301340139"
_KERNELS = {"rbf": "an RBF", "linear": "a linear", "polynomial": "a polynomial"}


def report(detection: Detection, overview: Image.Image, id: str = "") -> Markup:
    findings = detection.findings
    shares = subtype_table(findings)
    subtypes = [tag("h2", "Subtypes"), table(*shares, class_="figures")] if shares else []
    bullae = [tag("h2", "Bullae over 1 cm"), table(*bullae_table(findings), class_="figures")]
    bullae = bullae if findings.bullae else []
    return page(
        "EmphysemaSVM report",
        tag("h1", f"Emphysema report: {id}" if id else "Emphysema report"),
        tag("p", tag("strong", grade_sentence(findings)), class_="lead"),
        tag("p", findings.grade.note, class_="note"),
        tag("p", headline(findings), class_="lead"),
        *(tag("p", remark, class_="remark") for remark in remarks(findings)),
        picture(overview, "Axial and coronal views of the CT with the emphysema outlined"),
        tag("h2", "Regions"),
        table(*regional_table(findings), class_="figures"),
        tag(
            "p",
            "Emphysema (%) is the share of lung with an emphysematous pattern, lesions and the "
            "tissue between them. Holes (%) is the lesions alone. Neither is LAA-950. "
            "For research, not diagnosis.",
            class_="note",
        ),
        *_lobes(detection),
        *subtypes,
        tag("h2", "Holes, by diameter"),
        table(*holes_table(findings), class_="figures"),
        *bullae,
        tag("h2", "Distribution"),
        tag("div", *(chart(plot, detection) for plot in PLOTS.values()), class_="pair"),
        tag("h2", "Harmonising"),
        _harmonising(detection),
        tag("h2", "Scan and model"),
        table([], _facts(detection), class_="words"),
        tag("h2", "Methods"),
        tag("p", methods(detection)),
        *(tag("p", credit, class_="note") for credit in detection.model.card.get("credits", ())),
    )


def _lobes(detection: Detection) -> list[Markup]:
    findings = detection.findings
    parts = [tag("h2", "Lobes"), tag("p", " ".join(lobe_sentences(findings)) or "From the mask.")]
    if findings.lobes:
        parts.append(
            picture(lobe_views(detection), "Sagittal views, with the lobes' borders in yellow")
        )
    if findings.fissures:
        about = "Each border between lobes, coloured by whether its fissure is seen"
        parts.append(picture(fissure_picture(detection.anatomy.fissures), about))
        parts.append(table(*completeness_table(findings), class_="figures"))
    header, rows = differences_table(findings)
    return parts + [table(header, rows, class_="figures")] * bool(rows)


def _harmonising(detection: Detection) -> Markup:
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


def _facts(detection: Detection) -> list[list[Cell]]:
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
        "LAA-950, LAA-910 and Perc15 "
        "were computed on the original Hounsfield units."
        f"{origin}{edited}"
    )
