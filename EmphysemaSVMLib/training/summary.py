"""Scores and model cards as plain text."""

from collections.abc import Iterator
from typing import Any

from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_type
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.reports.table import as_text
from EmphysemaSVMLib.svm.scores import SCORES
from EmphysemaSVMLib.training.refining import loss_warning

_SYMBOLS = {"C": "C", "sigma": "σ", "gamma": "γ", "delta": "δ", "degree": "degree"}


def headline_scores(card: dict[str, Any]) -> Any:
    """The scores of the test set if there is one, else of cross-validation, else None."""
    return card.get("test") or card.get("cross_validation")


def score_lines(scores: dict[str, Any]) -> Iterator[str]:
    for name in SCORES:
        if scores[name] is not None:
            title, form = ("AUC", "{:.3f}") if name == "auc" else (name.capitalize(), "{:.1%}")
            ends = " to ".join(map(form.format, scores["intervals"].get(name, ())))
            yield f"{title} {form.format(scores[name])}" + (f" (95% CI {ends})" if ends else "")


def scores_text(scores: dict[str, Any]) -> str:
    rows = [[n, *row] for n, row in zip(scores["classes"], scores["confusion_matrix"], strict=True)]
    return "\n".join(
        [*score_lines(scores), "", as_text(["True \\ found", *scores["classes"]], rows)]
    )


def parameters_text(model: Model) -> str:
    summary = model.summary()
    values = ", ".join(
        f"{_SYMBOLS[key]} = {summary[key]:.4g}" for key in _SYMBOLS if key in summary
    )
    return f"SVM kernel {summary['kernel']}, {values}; {summary['support_vectors']} support vectors"


def score_sets(card: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each set of scores on the card, under a title that says how far to trust it."""
    if scores := card.get("cross_validation"):
        caveat = "" if scores["tuning_nested"] else "; optimistic, as tuning saw these folds"
        title = f"{scores['folds']}-fold cross-validation over {scores['groups']}"
        yield f"{title} {card['grouped_by']}s{caveat}", scores
    if scores := card.get("test"):
        yield f"Test set of {scores['groups']} {card['grouped_by']}s", scores


def card_text(model: Model) -> str:
    require_type("The model", model, Model, "a Model")
    try:
        return _card_text(model)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise EmphysemaSVMError(f'The card of the model "{model.name}" is damaged.') from error


def _card_text(model: Model) -> str:
    card, method = model.card, model.method
    assert method.window_hu is not None
    lines = [
        f"{model.name} ({model.fingerprint})",
        *filter(None, [loss_warning(card)]),
        f"Classes: {', '.join(model.classes)}",
        parameters_text(model),
        f"Features: {', '.join(method.numbered_sets)}; {method.grey_levels} grey levels from "
        f"{method.window_hu[0]:.0f} to {method.window_hu[1]:.0f} HU",
        f"Tiles: {method.tile_px} pixels of {method.pixel_mm:.3g} mm, "
        + ("harmonised" if method.harmonise else "not harmonised"),
        "Trained on: "
        + ", ".join(f"{n} {name} tiles" for name, n in card.get("tiles", {}).items()),
    ]
    if card.get("refines"):
        lines.append(f"Refines: {card['refines']['name']} ({card['refines']['fingerprint']})")
    if changes := card.get("changes"):
        rows = [[n.replace("_", " ").capitalize(), *own.values()] for n, own in changes.items()]
        lines += ["", as_text(["Called emphysema", "Tiles", "Before (%)", "After (%)"], rows)]
    for title, scores in score_sets(card):
        lines += ["", title, scores_text(scores)]
    notes = [*card.get("notes", ()), *card.get("credits", ())]
    return "\n".join([*lines, "", *notes, "Research use only; not for diagnosis."])
