"""The planes that the bundled models learn from: patches, and clean and diseased slices."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from EmphysemaSVMLib.anatomy.sides import RIGHT
from EmphysemaSVMLib.core.arrays import Ints, Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.emphysema.method import Method, Voting
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.io.images import read_ct
from EmphysemaSVMLib.scanner.harmonising import Harmoniser
from EmphysemaSVMLib.training.regions import Region, Segment, Study, evenly
from EmphysemaSVMLib.training.tiling import crop_plane, tile_starts
from Testing.real_data import DATA, Patch, clean_stacks, patches
from Tools.models import augmenting, labels
from Tools.models.lesions import with_lesions

PATCH, CLEAN, DISEASED = "patch", "clean", "diseased"
SINGLE, CLUSTERED = "single simulated", "clustered simulated"
# The lift is fitted to give noisy copies of the diseased scans their plain scores back.
METHOD = Method(voting=Voting(lift=1.45))

# Density is what tells the grades apart, and panlobular from severe centrilobular.
_WHEN_DEFLATED = {"CL1": "CL", "CL2": "CL", "CL3": "CL", "PL": EMPHYSEMA}
_VARIED_SHARE = 0.55
_CLEAN_SLICES = 14
_VISIBLE_LOSS = 0.17
_VISIBLE_OVER_NOISE = 3.5
_CENTRAL_MM = 4.5  # a patch is centred on its lesion


@dataclass(frozen=True)
class Example:
    plane: Plane
    source: str
    subject: str
    """A patient, or a block of patches. A varied copy stays with its original."""
    name: str
    """A patch label, CL for an unknown grade, or emphysema of no subtype. Clean lung is NT."""
    starts: tuple[Ints, Ints]
    """Of the tiles that have this name."""
    spots: Mask
    """The spots that do."""
    original: bool = False
    """An unchanged patch, and so fit to be scored."""


def gather(seed: int) -> list[Example]:
    examples = [each for k, patch in enumerate(patches()) for each in _patch(patch, (seed, 0, k))]
    clean = [*clean_stacks().values(), *(DATA / name for name in labels.CLEAN_VOLUMES)]
    tasks = [(_clean, path) for path in clean] + [(_diseased, DATA / n) for n in labels.DISEASED]
    found = in_threads(
        lambda k: list(tasks[k][0](tasks[k][1], np.random.default_rng((seed, 1, k)))),
        range(len(tasks)),
    )
    return examples + [example for own in found for example in own]


def _whole(region: Region, source: str, subject: str, name: str) -> Example:
    """Every tile of what is painted has the label. Of diseased lung, so do its deepest spots."""
    (crop,) = region.crops
    plane, painted = crop_plane(crop, region, METHOD)
    starts = tile_starts(plane, painted, METHOD, METHOD.tile_px // 3, False, source == PATCH)
    spots = plane.spots
    chosen = painted[spots.rows, spots.columns]
    if name != "NT":
        chosen &= _visible(plane, region)
        if source == PATCH:
            middle = (len(plane.hu) - 1) / 2
            chosen &= (
                np.hypot(spots.rows - middle, spots.columns - middle) * plane.pixel_mm < _CENTRAL_MM
            )
            chosen &= (spots.loss == spots.loss.max(where=chosen, initial=0)) & (name != "PL")
        elif chosen.any():
            chosen &= spots.loss >= np.median(spots.loss[chosen])
    return Example(plane, source, subject, name, starts, chosen)


def _visible(plane: Plane, region: Region) -> Mask:
    depth = plane.spots.rim - plane.spots.floor
    return (plane.spots.loss > 0.15) & (
        depth > _VISIBLE_OVER_NOISE * (region.measured.noise_hu or 0)
    )


def _patch(patch: Patch, seed: tuple[int, ...]) -> Iterator[Example]:
    """Every class and variation also comes with noise, so that noise is evidence of nothing."""
    rng, region = np.random.default_rng(seed), Study(patch.image).whole(patch.name)
    yield replace(_whole(region, PATCH, str(patch.block), patch.name), original=True)
    for deflate, noise in ((False, True), (True, False), (True, True)):
        if rng.random() < _VARIED_SHARE:
            varied = (
                augmenting.deflated(region, rng)
                if deflate
                else augmenting.miscalibrated(region, rng)
            )
            if patch.name != "PS" and rng.random() < 0.4:
                varied = augmenting.walled(varied, rng)
            varied = augmenting.noisy(varied, rng) if noise else varied
            name = _WHEN_DEFLATED.get(patch.name, patch.name) if deflate else patch.name
            example = _whole(varied, PATCH, str(patch.block), name)
            # Noise can drown a faint hole, and the patch is then an example of nothing.
            if patch.name != "CL1" or example.spots.any():
                yield example


def _clean(path: Path, rng: Generator) -> Iterator[Example]:
    study = Study(read_ct(path))
    if path.stem == labels.UNSURE_RIGHT_LUNG:
        study.lungs[study.lungs == RIGHT] = 0
    whole = study.whole("NT")
    for index in evenly(len(whole.crops), _CLEAN_SLICES):
        plain = replace(whole, crops=(whole.crops[index],))
        breaths = [
            plain,
            augmenting.miscalibrated(
                augmenting.inflated(plain, rng.uniform(-905, -865)), rng, (-16, 4)
            ),
            augmenting.mottled(plain, rng.uniform(-900, -870)),
            augmenting.shaded(augmenting.inflated(plain, rng.uniform(-880, -820)), rng),
        ]
        for region in breaths:
            yield _whole(region, CLEAN, path.stem, "NT")
        for region in (plain, *breaths[:2]):
            yield _whole(augmenting.noisy(region, rng), CLEAN, path.stem, "NT")
        for region in breaths[:2]:
            yield _whole(augmenting.moved(region, rng), CLEAN, path.stem, "NT")
        for region in (plain, *breaths[:3]):
            yield _simulated(region, path.stem, False, rng)
        for region in breaths[:2]:
            yield _simulated(region, path.stem, True, rng)


def _simulated(region: Region, subject: str, clustered: bool, rng: Generator) -> Example:
    """A tile for each lesion that can be seen, off centre as far as detection's tiles can be."""
    region, loss = with_lesions(region, clustered, rng)
    region = augmenting.noisy(region, rng) if rng.random() < 0.3 else region
    plane, _ = crop_plane(region.crops[0], region, METHOD)
    spots, pixel_mm = plane.spots, plane.pixel_mm
    seen = Harmoniser(loss.shape, region.spacing_mm, pixel_mm, region.measured, METHOD.harmonising)
    taken = seen.smoothed(loss)[spots.rows, spots.columns]
    chosen = (taken > _VISIBLE_LOSS) & (
        taken * spots.rim > _VISIBLE_OVER_NOISE * (region.measured.noise_hu or 0)
    )
    rows, columns = (
        at[chosen] - METHOD.tile_px // 2 + rng.integers(-3, 5, chosen.sum())
        for at in (spots.rows, spots.columns)
    )
    return Example(
        plane, CLUSTERED if clustered else SINGLE, subject, EMPHYSEMA, (rows, columns), chosen
    )


def _diseased(path: Path, rng: Generator) -> Iterator[Example]:
    study = Study(read_ct(path))
    painted = np.zeros(study.lungs.shape, np.uint8)
    rows, columns = np.indices(painted.shape[1:])
    for index, row, column, radius in labels.DISEASED[path.relative_to(DATA).as_posix()]:
        painted[index - 1 : index + 2] |= np.hypot(rows - row, columns - column) <= radius
    for whole in study.painted([Segment("", EMPHYSEMA, study.scan.grid.to_image(painted))]).regions:
        for crop in whole.crops:
            region = replace(whole, crops=(crop,))
            for varied in (
                region,
                augmenting.miscalibrated(region, rng),
                *(augmenting.noisy(region, rng) for _ in range(4)),
            ):
                yield _whole(varied, DISEASED, path.stem, EMPHYSEMA)
