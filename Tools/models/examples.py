"""The tiles that the bundled models learn from: the patches and the clean slices, varied."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.regions import Region, Study, evenly
from EmphysemaSVMLib.training.tiling import region_tiles
from Testing.real_data import Patch, clean_stacks, patches
from Tools.models import augmenting

# Density is what tells the grades apart, and panlobular from severe centrilobular.
_WHEN_DEFLATED = {"CL1": "CL", "CL2": "CL", "CL3": "CL", "PL": EMPHYSEMA}

_VARIED_SHARE = 0.55
_VARIED_WEIGHT = 0.7
_MILD_WEIGHT = 2.0
_LESIONS_PER_PATIENT = 100
_POOL_PER_VERSION = 1000


@dataclass(frozen=True)
class Examples:
    """One row per tile."""

    hu: Floats
    mask: Mask
    names: Array
    """A patch label, CL for an unknown grade, or emphysema of no subtype. Clean lung is NT."""
    folds: Ints
    """A patch's block, or a patient's number. A varied copy stays with its original."""
    weights: Floats
    original: Mask
    """An unchanged patch, and so fit to be scored."""

    @property
    def tiles(self) -> Tiles:
        return Tiles(self.hu, self.mask)

    def __getitem__(self, which: Array) -> "Examples":
        return Examples(*(getattr(self, field.name)[which] for field in fields(self)))

    @staticmethod
    def join(parts: "list[Examples]") -> "Examples":
        return Examples(
            *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(Examples))
        )


def gather(seed: int) -> tuple[Examples, Examples]:
    """The examples that are always used, and the pool of clean tiles to draw from."""
    labelled = [
        part for index, patch in enumerate(patches()) for part in _varied(patch, (seed, index))
    ]
    stacks = [Study(sitk.ReadImage(path)).whole("NT") for path in clean_stacks().values()]
    pools = in_threads(lambda k: _clean(stacks[k], k, (seed, 0, k)), range(len(stacks)))
    labelled += [_lesions(stack, k, (seed, 1, k)) for k, stack in enumerate(stacks)]
    return Examples.join(labelled), Examples.join(pools)


def _examples(
    region: Region, name: str, fold: int, weight: float, original: bool = False
) -> Examples:
    tiles = region_tiles(region, Method())
    columns = (np.full(len(tiles), value) for value in (name, fold, weight, original))
    return Examples(tiles.hu, tiles.mask, *columns)


def _varied(patch: Patch, seed: tuple[int, ...]) -> Iterator[Examples]:
    """Every class and variation also comes with noise, so that noise is evidence of nothing."""
    rng, region = np.random.default_rng(seed), Study(patch.image).whole(patch.name)
    weight = _MILD_WEIGHT if patch.name == "CL1" else 1.0
    yield _examples(region, patch.name, patch.block, weight, original=True)
    for deflate, noise in ((False, True), (True, False), (True, True)):
        if rng.random() < _VARIED_SHARE:
            varied = augmenting.deflated(region, rng) if deflate else region
            if patch.name != "PS" and rng.random() < 0.4:
                varied = augmenting.walled(varied, rng)
            varied = augmenting.noisy(varied, rng) if noise else varied
            name = _WHEN_DEFLATED.get(patch.name, patch.name) if deflate else patch.name
            yield _examples(varied, name, patch.block, weight * _VARIED_WEIGHT)


def _clean(stack: Region, fold: int, seed: tuple[int, ...]) -> Examples:
    rng, parts = np.random.default_rng(seed), []
    shaded = augmenting.shaded(augmenting.inflated(stack, -875), rng)
    inflated, mottled = augmenting.inflated(stack, -900), augmenting.mottled(stack, -900)
    for version in (stack, inflated, shaded, mottled):
        noisy = [augmenting.noisy(replace(version, crops=(c,)), rng) for c in version.crops[1::2]]
        for regions, count in (([version], _POOL_PER_VERSION), (noisy, _POOL_PER_VERSION // 6)):
            found = Examples.join([_examples(region, "NT", fold, 1.0) for region in regions])
            parts.append(found[evenly(len(found.hu), count)])
    return Examples.join(parts)


def _lesions(stack: Region, fold: int, seed: tuple[int, ...]) -> Examples:
    """Without these, only the patches' scanners would ever show emphysema."""
    rng, parts = np.random.default_rng(seed), []
    for _ in range(_LESIONS_PER_PATIENT):
        lesion = augmenting.with_holes(stack, rng)
        lesion = augmenting.noisy(lesion, rng) if rng.random() < 0.45 else lesion
        parts.append(_examples(lesion, EMPHYSEMA, fold, 0.5))
    return Examples.join(parts)
