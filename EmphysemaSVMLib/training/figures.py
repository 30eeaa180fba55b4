"""The plots of a training report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from EmphysemaSVMLib.core.errors import require_extra
from EmphysemaSVMLib.training.summary import headline_scores, score_sets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SURFACES = {
    "accuracy": ("Cross-validated accuracy (%)", 100),
    "support_vectors": ("Support vectors", 1),
}
STEMS = (*(f"{name}_contour" for name in _SURFACES), "roc", "confusion_matrix")


def figures(report: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    """Each plot with its file's stem. A model that could not be scored has none."""
    if scores := headline_scores(report):
        surfaces = (_surface(report, name) for name in _SURFACES)
        yield from zip(STEMS, (*surfaces, _roc(report), _confusion(scores)), strict=True)


def _blank(title: str) -> tuple[Figure, Any]:
    require_extra("train", "matplotlib")
    from matplotlib.figure import Figure

    figure = Figure((5.6, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, parse_math=False)
    return figure, axes


def _surface(report: dict[str, Any], name: str) -> Figure:
    """A contour plot over C and the kernel's width, or a line if only one of them varies."""
    title, factor = _SURFACES[name]
    figure, axes = _blank(report["name"])
    width, symbol = ("gamma", "γ") if "gamma" in report else ("sigma", "σ")
    points = [
        row
        for row in report["search"]
        if all(row.get(key) == report.get(key) for key in ("delta", "degree"))
    ]
    cs, widths = (np.unique([row.get(key, 1) for row in points]) for key in ("C", width))
    values = np.reshape(
        [row[name] * factor if row["converged"] else np.nan for row in points], (len(widths), -1)
    )
    if min(values.shape) > 1:
        contours = axes.contourf(np.log2(cs), np.log2(widths), values, 14)
        figure.colorbar(contours, label=title)
        axes.plot(np.log2(report["C"]), np.log2(report[width]), "r*", ms=13, label="chosen")
        axes.set(xlabel="log₂ C", ylabel=f"log₂ {symbol}")
    else:
        along, key, label = (widths, width, symbol) if len(widths) > 1 else (cs, "C", "C")
        axes.plot(np.log2(along), values.ravel(), "o-")
        axes.axvline(np.log2(report[key]), color="red", ls=":", label="chosen")
        axes.set(xlabel=f"log₂ {label}", ylabel=title)
        # A flat line would otherwise be centred in a range that passes 100%.
        if name == "accuracy":
            axes.set_ylim(top=min(axes.get_ylim()[1], 100.5))
    axes.legend(title="blank: did not converge" if np.isnan(values).any() else None)
    return figure


def _roc(report: dict[str, Any]) -> Figure:
    figure, axes = _blank("ROC curve")
    for title, scores in score_sets(report):
        if scores["roc"]:
            label = f"{title.split(';')[0]}: AUC {scores['auc']:.3f}"
            axes.plot(*np.transpose(scores["roc"]), label=label)
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
    axes.legend(loc="lower right", fontsize="small")
    return figure


def _confusion(scores: dict[str, Any]) -> Figure:
    figure, axes = _blank("Confusion matrix (tiles)")
    counts = np.array(scores["confusion_matrix"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, count, ha="center", va="center", color=colour)
    ticks = range(len(counts)), scores["classes"]
    axes.set_xticks(*ticks, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(*ticks, parse_math=False)
    axes.set(xlabel="Found", ylabel="True")
    return figure
