"""Rebuild the bundled models. From the repository root: python -m Tools.models.rebuild"""

import sys
from dataclasses import replace

from EmphysemaSVMLib.emphysema.model import bundled_path
from EmphysemaSVMLib.svm.kernels import PARAMETERS
from EmphysemaSVMLib.training.summary import card_text
from Tools.models import examples, recipe

_NOTES = [
    "The scores are for the 1,337 unchanged patches in block folds; README.md beside the bundled "
    "models gives those on whole scans. The tile counts include varied copies.",
]
_CREDITS = [
    "Patches and their labels: the Chest Imaging Platform, Brigham and Women's Hospital, under "
    "https://github.com/acil-bwh/ChestImagingPlatform/blob/develop/License.txt",
    "Clean slices (model-labelled): eight patients from The Cancer Imaging Archive, CC BY 3.0 and "
    "4.0. README.md beside the bundled models lists the collections.",
]


def main(kernels: list[str]) -> None:
    labelled, pool = examples.gather(recipe.SEED)
    for kernel in kernels:
        how = recipe.recipe(kernel)
        model = recipe.fit(labelled, pool, how)
        # Scores on hard and varied tiles would mean little to a reader.
        scores = recipe.held_out(labelled, pool, how).scores()
        card = model.card | {
            "cross_validation": scores | {"folds": scores["groups"], "tuning_nested": True},
            "grouped_by": "block",
            "notes": _NOTES,
            "credits": _CREDITS,
        }
        model = replace(model, name=f"Bundled {kernel} model", card=card)
        model.save(bundled_path(kernel))
        print(card_text(model), end="\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARAMETERS))
