"""Models from the bundled recipe that have each never seen a fifth of the patients and patches."""

from dataclasses import replace

from EmphysemaSVMLib import bundled_model, load_model
from Testing.real_data import readings
from Tools.models import recipe, sources
from Tools.models.examples import gather

FOLDS, BLOCKS = 5, 10


class LeftOut:
    def __init__(self, folder, reuse=False):
        """The models are kept in `folder`, and with `reuse` are taken from there."""
        paths = [folder / f"left-out-{fold}.esvm" for fold in range(FOLDS)]
        if not reuse:
            _fit(paths)
        self.models = [load_model(path) for path in paths]

    def __getitem__(self, subject):
        """A patient in no fold gets the bundled model, which never saw it."""
        return next((m for m in self.models if subject in m.card["without"]), bundled_model())


def _fit(paths):
    regions, scans = sources.regions(), readings()
    examples = gather(regions, recipe.SEED)
    # Dealt out in this order, each fold loses a like share of clean and of diseased scans.
    subjects = sorted(
        {region.subject for region in regions},
        key=lambda name: (scans[name].reading if name in scans else "single slice", name),
    )
    folds = [
        [*map(str, range(fold, BLOCKS, FOLDS)), *subjects[fold::FOLDS]] for fold in range(FOLDS)
    ]
    for path, without, (model,) in zip(
        paths, folds, recipe.fit_each(examples, folds, ["rbf"]), strict=True
    ):
        replace(model, card={"without": without}).save(path)
