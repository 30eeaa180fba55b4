"""One scan's report page."""

from typing import TYPE_CHECKING, Any

from PIL import Image

from EmphysemaSVMLib.results.charts import chart
from EmphysemaSVMLib.results.html import Markup, page, picture, table, tag
from EmphysemaSVMLib.results.profiles import PLOTS
from EmphysemaSVMLib.results.table import Cell, headline, regional_table, subtype_table

if TYPE_CHECKING:
    from EmphysemaSVMLib.detection import Detection

_PAPER = "Vasconcelos et al., IMAGAPP 2011, doi:10.5220/0003379301340139"
_KERNELS = {"rbf": "an RBF", "linear": "a linear", "polynomial": "a polynomial"}


def report(detection: "Detection", overview: Image.Image) -> Markup:
    results = detection.results
    header, rows = subtype_table(results)
    subtypes = (
        [tag("h2", "Subtypes"), table(header, rows, class_="figures")] if len(header) > 1 else []
    )
    return page(
        "EmphysemaSVM report",
        tag("h1", "Emphysema report"),
        tag("p", headline(results), class_="lead"),
        picture(overview, "Axial and coronal views of the CT with the emphysema outlined"),
        tag("h2", "Regions"),
        table(*regional_table(results), class_="figures"),
        tag(
            "p",
            "Emphysema (%) is the share of lung with an emphysematous pattern, lesions and the "
            "tissue between them. It is not LAA-950. For research, not diagnosis.",
            class_="note",
        ),
        *subtypes,
        tag("h2", "Distribution"),
        tag("div", *(chart(plot, detection) for plot in PLOTS.values()), class_="pair"),
        tag("h2", "Harmonising"),
        _harmonising(results),
        tag("h2", "Scan and model"),
        table([], _facts(results), class_="words"),
        tag("h2", "Methods"),
        tag("p", methods(results)),
        *(tag("p", credit, class_="note") for credit in detection.model.card.get("credits", ())),
    )


def _harmonising(results: dict[str, Any]) -> Markup:
    if not results["harmonising"]:
        return tag("p", "None: this model was trained without it.")
    measured, applied = results["harmonising"]["measured"], results["harmonising"]["applied"]

    def seen(key: str, form: str) -> str:
        return "could not be measured" if measured[key] is None else form.format(measured[key])

    slabs = (
        f"slabs of at least {applied['slab_mm']:g} mm, contrast × {applied['contrast_gain']:.2f}"
    )
    pixels = " × ".join(f"{step:.3g}" for step in results["image"]["spacing_mm"])
    rows = [
        ["Air", seen("air_hu", "{:.0f} HU"), f"HU × {applied['hu_scale']:.3f}"],
        ["CT kernel blur", seen("blur_mm2", "{:.2f} mm²"), f"σ = {applied['smoothing_mm']:.2f} mm"],
        ["Noise", seen("noise_hu", "{:.1f} HU"), f"{applied['noise_removed_hu']:.1f} HU removed"],
        ["Slice thickness", seen("thickness_mm", "{:g} mm"), slabs],
        ["Voxel size", f"{pixels} mm", f"pixels of {applied['pixel_mm']:.3g} mm"],
    ]
    return table(["", "Measured", "Applied"], rows, class_="words")


def _facts(results: dict[str, Any]) -> list[list[Cell]]:
    image, model, settings = results["image"], results["model"], results["settings"]
    keys = ("kernel", "C", "sigma", "gamma", "delta", "degree", "support_vectors")
    parameters = (
        f"{key.replace('_', ' ')} {value if isinstance(value, str) else format(value, '.4g')}"
        for key in keys
        if (value := model.get(key)) is not None
    )
    return [
        ["Scanner", image["scanner"]],
        ["CT kernel", image["ct_kernel"]],
        ["Model", f"{model['name']} ({model['fingerprint']})"],
        ["SVM", ", ".join(parameters)],
        ["Settings", f"sensitivity {settings['sensitivity']:g}, overlap {settings['overlap']:g}"],
    ]


def methods(results: dict[str, Any]) -> str:
    """A paragraph to cite, true of this run's model and settings."""
    model, settings = results["model"], results["settings"]
    lungs = "segmented automatically" if settings["lung_mask"] == "automatic" else "given by a mask"
    harmonised = "harmonised for air value, CT kernel, noise and slice thickness, and "
    return (
        f"Emphysema was quantified with EmphysemaSVM {results['version']} (model "
        f"{model['fingerprint']}), after {_PAPER}. The lungs were {lungs}. Axial images were "
        f"{harmonised if settings['harmonise'] else ''}resampled to {settings['pixel_mm']:.3g} mm. "
        f"Tiles of {settings['tile_px']} × {settings['tile_px']} pixels, overlapping by "
        f"{settings['overlap']:.0%}, were described by texture features "
        f"({', '.join(settings['feature_sets'])}) and classified by a support vector machine with "
        f"{_KERNELS[model['kernel']]} kernel. Calibrated probabilities were averaged over "
        "neighbouring tiles and interpolated to each lung voxel, and voxels above "
        f"{1 - settings['sensitivity']:.2f} were counted as emphysema. LAA-950, LAA-910 and Perc15 "
        "were computed on the original Hounsfield units."
    )
