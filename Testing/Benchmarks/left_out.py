"""Models from the bundled recipe that have each never seen a fifth of the patients and patches."""

from dataclasses import replace
from functools import cached_property

from EmphysemaSVMLib import bundled_model, load_model
from Testing.real_data import readings
from Tools.models import recipe, sources
from Tools.models.examples import gather

FOLDS, BLOCKS = 5, 10


class LeftOut:
    def __init__(self, folder, reuse=False):
        """The models are kept in `folder`, and with `reuse` are taken from there."""
        self._paths, self._reuse = [folder / f"left-out-{k}.esvm" for k in range(FOLDS)], reuse

    @cached_property
    def models(self):
        """They are fitted only if a part of the validation asks for one."""
        if not self._reuse:
            _fit(self._paths)
        return [load_model(path) for path in self._paths]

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
