"""Labelled tiles to a tuned model and its report."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA, MAX_CLASSES, NORMAL, is_certain
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_extra, require_type
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.model import Model, bundled_model
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.svm.fitting import Samples, TrainingPart
from EmphysemaSVMLib.svm.grids import ParameterGrid, Point, powers
from EmphysemaSVMLib.svm.search import NO_FOLD, Outcome, tune
from EmphysemaSVMLib.texture.features import features, fitted_window
from EmphysemaSVMLib.training.evaluation import score_tiles, subtypes_in
from EmphysemaSVMLib.training.plan import Plan, plan
from EmphysemaSVMLib.training.recipe import Recipe, checked_recipe
from EmphysemaSVMLib.training.refining import changes, is_local, loss_warning, refined
from EmphysemaSVMLib.training.regions import Region, checked_regions
from EmphysemaSVMLib.training.tiling import LabelledTiles, label_tiles


@dataclass(frozen=True)
class Training:
    model: Model
    report: dict[str, Any]
    """The content of training.json: the model's card, and the outcome at each grid point."""
    held_out: Floats | None
    """(tile, channel): P(emphysema), then P(class | emphysema), by SVMs that never saw the tile."""


def train(
    regions: Sequence[Region],
    recipe: Recipe | None = None,
    *,
    base: Model | None = None,
    name: str = "Custom model",
    progress: Progress = silent,
) -> Training:
    """Tune and fit a model. To refine, `base` defaults to the bundled model of the SVM kernel."""
    require_extra("train", "sklearn")
    require_type("The base", base, Model | None, "a Model")
    recipe = checked_recipe(recipe) or (
        Recipe(base.method, base.detector.kernel.name) if base else Recipe()
    )
    check_classes(regions, recipe.refine)
    base = (base or bundled_model(recipe.kernel)) if recipe.refine else None
    # A method that was left at its defaults asks for nothing, so the base's own is used.
    if base and (
        recipe.kernel != base.detector.kernel.name
        or recipe.method.choices() not in (base.method.choices(), Method().choices())
    ):
        raise EmphysemaSVMError(
            f'Refining "{base.name}" needs its own features, tiles and SVM kernel. '
            "To change those, train from scratch (refine=False)."
        )
    recipe = recipe.changed(method=base.method) if base else recipe
    labelled = label_tiles(regions, recipe, part(progress, 0, 0.1), base=base)
    return train_tiles(labelled, recipe, base, name, part(progress, 0.1, 1))


def train_tiles(
    labelled: LabelledTiles,
    recipe: Recipe,
    base: Model | None = None,
    name: str = "Custom model",
    progress: Progress = silent,
    classes: tuple[str, ...] | None = None,
) -> Training:
    """Tiles whose class is not among the model's `classes` count as emphysema of no subtype."""
    layout = plan(labelled, recipe, refining=base is not None)
    classes = classes or (base.classes if base else labelled.class_names)
    method_for = fitted_window(labelled.tiles, labelled.method)
    computed = lru_cache(8)(lambda method: features(labelled.tiles, method))

    def features_for(rows: Mask) -> Floats:
        return computed(method_for(rows))

    subtypes = subtypes_in(classes, labelled)
    diseased = np.array([name != NORMAL for name in labelled.class_names], int)[labelled.classes]
    training, outcomes = layout.folds != NO_FOLD, list[Outcome]()
    if base and is_local(recipe):
        fitted, held_out = refined(
            base,
            labelled.in_scans(features_for(training)),
            diseased,
            subtypes,
            layout,
            recipe,
            progress,
        )
        detector, subtyper = fitted.detector, fitted.subtyper
        if held_out is not None:  # Nothing is searched, so the plots have only this one point.
            right = float(np.mean((held_out[training, 0] > 0.5) == diseased[training]))
            outcomes = [
                Outcome(
                    Point(detector.kernel, detector.c), right, len(detector.support_vectors), True
                )
            ]
    else:
        targets = diseased, subtypes, len(classes) - 1
        detector, subtyper, outcomes, held_out = _tuned(
            features_for, *targets, labelled.weights, layout, recipe, base, progress
        )

    notes = list(layout.notes)
    if stalled := sum(not outcome.converged for outcome in outcomes):
        notes.append(
            f"{stalled} of {len(outcomes)} grid points did not converge and were left out."
        )
    if unknown := [n for n in labelled.class_names if n not in (*classes, EMPHYSEMA)]:
        notes.append(f"The model has no class {', '.join(unknown)}: counted as emphysema.")
    card = {
        "version": __version__,
        "use": "Research use only; not for diagnosis.",
        "refines": base and base.summary(),
        "credits": (base or bundled_model()).card.get("credits", [])
        if base or labelled.spotter
        else [],
        "recipe": {key: value for key, value in asdict(recipe).items() if key != "method"},
        "tiles": dict(
            zip(labelled.class_names, np.bincount(labelled.classes).tolist(), strict=True)
        ),
        "grouped_by": labelled.group_kind,
        **_scores(labelled, classes, held_out, layout, recipe.seed),
        "notes": notes,
    }
    method = method_for(training)
    model = Model(name, method, classes, detector, subtyper, card, labelled.spotter)
    if base:
        card = card | {
            "changes": changes(base, model, labelled.in_scans(features_for(training)), diseased)
        }
        model = replace(model, card=card, reference=base.reference)
        if warning := loss_warning(card):
            logging.getLogger(__name__).warning(warning)
    report = {**model.summary(), "settings": method.choices(), **card}
    return Training(model, report | {"search": [_row(outcome) for outcome in outcomes]}, held_out)


def _tuned(
    features_for: Callable[[Mask], Floats], diseased: Ints, subtypes: Ints, n_subtypes: int,
    weights: Floats, layout: Plan, recipe: Recipe, base: Model | None, progress: Progress,
) -> tuple[Classifier, Classifier | None, list[Outcome], Floats | None]:  # fmt: skip
    """Both SVMs, fitted whole. With a `base`, its support vectors join the examples."""
    if base and base.detector.refinement:
        raise EmphysemaSVMError(
            f'"{base.name}" is refined already, and new SVM parameters would lose that. '
            "Refine the model that it came from, with all of the examples."
        )
    shares = (recipe.normal_weight, 1.0) if recipe.balance else None
    stages = [
        Samples(features_for, diseased, 2, weights, shares,
                base.detector if base else None)
    ]  # fmt: skip
    if n_subtypes > 1:
        equal = (1.0,) * n_subtypes if recipe.balance else None
        stages.append(
            Samples(features_for, subtypes, n_subtypes, weights, equal,
                    base.subtyper if base else None)
        )  # fmt: skip
    ends = np.linspace(0, 1, len(stages) + 1)
    fitted = [
        _fit(samples, layout, recipe, part(progress, *ends[index : index + 2]))
        for index, samples in enumerate(stages)
    ]
    (detector, outcomes, emphysema), *rest = fitted
    subtyper, _, subtype = rest[0] if rest else (None, [], np.ones((len(subtypes), 1)))
    held_out = np.column_stack([emphysema[:, 1], subtype]) if layout.n_folds else None
    return detector, subtyper, outcomes, held_out


def check_classes(regions: Sequence[Region], refining: bool = False) -> None:
    """A correction may be of one class: a healthy scan has no emphysema to paint."""
    names = list(dict.fromkeys(region.tissue_class for region in checked_regions(regions)))
    if len(names) == 1 and not refining:
        other = EMPHYSEMA if names[0] == NORMAL else "normal lung"
        raise EmphysemaSVMError(
            f'There is only one class, "{names[0]}". Paint or list some {other} as well.'
        )
    sure = refining and all(map(is_certain, names))
    if names and NORMAL not in names and not sure:
        raise EmphysemaSVMError(
            f"None of the classes ({', '.join(names[:8])}) is normal lung. "
            'Name one "normal", or assign it with classes={"NAME": "normal"}.'
        )
    if len(names) > MAX_CLASSES:
        raise EmphysemaSVMError(f"There are {len(names)} classes; the limit is {MAX_CLASSES}.")


def _fit(
    samples: Samples, layout: Plan, recipe: Recipe, progress: Progress
) -> tuple[Classifier, list[Outcome], Floats]:
    """The classifier, the search's outcomes, and held-out probabilities if there are folds."""
    base, training = samples.base, layout.folds != NO_FOLD
    if base and (samples.classes[training] < 0).all():
        return base, [], base.probabilities(samples.features(training))
    grid = _grid(recipe, base)
    if not layout.searches:
        grid = grid.middle()
    if base and not layout.n_folds:
        (point,) = grid.points()
        whole = TrainingPart(samples, training)
        return whole.classifier(point.kernel, point.c, base.calibration), [], np.empty((0, 2))
    tuned = tune(samples, layout.folds, grid, layout.nested, progress)
    return tuned.classifier, tuned.outcomes, tuned.probabilities


def _grid(recipe: Recipe, base: Classifier | None) -> ParameterGrid:
    """Refining keeps the kernel as it is. C then prices the user's tiles alone, above the rest."""
    if base is None or recipe.search == "paper":
        return recipe.grid()
    usual = float(np.median(base.support_costs))
    kernel = {name: [value] for name, value in base.kernel.parameters.items()}
    return recipe.grid(c=[usual * factor for factor in powers(2, 4, 1)], **kernel)


def _scores(
    labelled: LabelledTiles,
    classes: Sequence[str],
    held_out: Floats | None,
    layout: Plan,
    seed: int,
) -> dict[str, Any]:
    if held_out is None:
        return {"cross_validation": None, "test": None}
    test = layout.folds == NO_FOLD
    how = {"folds": layout.n_folds, "tuning_nested": layout.nested or not layout.searches}
    return {
        "cross_validation": score_tiles(labelled, classes, held_out, ~test, seed) | how,
        "test": score_tiles(labelled, classes, held_out, test, seed) if test.any() else None,
    }


def _row(outcome: Outcome) -> dict[str, Any]:
    return {
        "C": outcome.point.c,
        **outcome.point.kernel.parameters,
        "accuracy": outcome.accuracy,
        "support_vectors": outcome.support_vectors,
        "converged": outcome.converged,
    }
