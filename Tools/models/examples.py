"""The planes that the bundled models learn from: patches and slices, and variations of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import Harmoniser
from EmphysemaSVMLib.training.regions import Region, Study
from EmphysemaSVMLib.training.tiling import crop_plane, tile_starts
from Testing.real_data import Patch, patches
from Tools.models import augmenting, labels
from Tools.models.lesions import with_lesions, with_rows

PATCH, CLEAN, DISEASED, DARKER = "patch", "clean", "diseased", "diseased and darker"
SINGLE, CLUSTERED, EVEN = "single simulated", "clustered simulated", "even simulated"
PLEURAL, ROWS = "diseased at the pleura", "simulated rows of cysts"
METHOD = Method(("density", "holes", "lesions"))  # Run lengths add nothing to these.

_VARIED_SHARE, _NOISY_SHARE = 0.55, 0.3
_AIR_ERROR_HU = 14
# These are the median tissue, in HU above air, of lung at a full breath and of panlobular disease.
_INFLATED_BELOW, _PANLOBULAR_TISSUE = 200, (15, 55)
_VISIBLE_LOSS = 0.17
_VISIBLE_OVER_NOISE = 3.5
_CENTRAL_MM = 4.5  # A patch is centred on its lesion.


@dataclass(frozen=True)
class Example:
    plane: Plane
    source: str
    subject: str
    """A patient, or a block of patches. A varied copy stays with its original."""
    name: str
    """A patch label, CL for an unknown grade, or emphysema of no subtype. Clean lung is NT."""
    starts: tuple[Ints, Ints]
    """The first rows and columns of the tiles that have this label."""
    spots: Mask
    """The spots that have this label."""
    original: bool = False
    """Whether it is an unchanged patch, and so fit to be scored."""


def gather(regions: Sequence[Region], seed: int) -> list[Example]:
    examples = [each for k, patch in enumerate(patches()) for each in _patch(patch, (seed, 0, k))]

    def varied(k: int) -> list[Example]:
        vary = _clean if regions[k].tissue_class == NORMAL else _diseased
        return list(vary(regions[k], np.random.default_rng((seed, 1, k))))

    return examples + [each for own in in_threads(varied, range(len(regions))) for each in own]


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
        # Denser copies of disease would teach that lung is healthier for losing tissue.
        if rng.random() < _VARIED_SHARE and (patch.name in ("NT", "PS") or not deflate):
            if deflate:
                varied = augmenting.deflated(region, rng)
            elif patch.name.startswith("CL"):
                varied = augmenting.thinned(region, rng.uniform(0.6, 1))
            else:
                varied = augmenting.miscalibrated(region, rng, (-6, 28))
            if patch.name != "PS" and rng.random() < 0.4:
                varied = augmenting.walled(varied, rng)
            varied = augmenting.noisy(varied, rng) if noise else varied
            example = _whole(varied, PATCH, str(patch.block), patch.name)
            # Noise can drown a faint hole, and the patch is then an example of nothing.
            if patch.name != "CL1" or example.spots.any():
                yield example


def _slice(region: Region, source: str, name: str, rng: Generator) -> Example:
    """No air value is exact, so a few HU either way must not decide what the lung is."""
    off = augmenting.miscalibrated(region, rng, (-_AIR_ERROR_HU, _AIR_ERROR_HU))
    return _whole(off, source, region.subject, name)


def _clean(plain: Region, rng: Generator) -> Iterator[Example]:
    deep = augmenting.inflated(plain, rng.uniform(-905, -865))
    breaths = [
        plain,
        augmenting.miscalibrated(deep, rng, (-16, 4)),
        augmenting.mottled(plain, rng.uniform(-900, -870)),
        augmenting.shaded(augmenting.inflated(plain, rng.uniform(-880, -820)), rng),
    ]
    spoilt = [
        spoil(region, rng)
        for spoil in (augmenting.noisy, augmenting.moved)
        for region in (plain, *breaths[:2])
    ]
    yield from (_slice(region, CLEAN, "NT", rng) for region in breaths + spoilt)
    yield from (_simulated(*with_lesions(own, False, rng), SINGLE, rng) for own in breaths[:3])
    yield _simulated(*with_lesions(breaths[rng.integers(2)], True, rng), CLUSTERED, rng)
    if (tissue := augmenting.median_hu(plain) + 1000) < _INFLATED_BELOW:
        even = augmenting.thinned(plain, rng.uniform(*_PANLOBULAR_TISSUE) / tissue)
        even = augmenting.noisy(even, rng) if rng.random() < 2 * _NOISY_SHARE else even
        example = _slice(even, EVEN, "PL", rng)
        # The spots of evenly thinned lung are not holes.
        yield replace(example, spots=np.zeros_like(example.spots))
    # Among its neighbours and their walls, a cyst stands out far less than one by itself.
    yield _simulated(*with_rows(breaths[rng.integers(2)], rng), ROWS, rng)


def _simulated(region: Region, loss: Floats, source: str, rng: Generator) -> Example:
    """A tile for each lesion that can be seen, off centre as far as detection's tiles can be."""
    region = augmenting.noisy(region, rng) if rng.random() < _NOISY_SHARE else region
    plane, _ = crop_plane(region.crops[0], region, METHOD)
    spots, pixel_mm = plane.spots, plane.pixel_mm
    seen = Harmoniser(loss.shape, region.spacing_mm, pixel_mm, region.measured, METHOD.scanner)
    taken = seen.smoothed(loss)[spots.rows, spots.columns]
    chosen = (taken > _VISIBLE_LOSS) & (
        taken * spots.rim > _VISIBLE_OVER_NOISE * (region.measured.noise_hu or 0)
    )
    rows, columns = (
        at[chosen] - METHOD.tile_px // 2 + rng.integers(-3, 5, chosen.sum())
        for at in (spots.rows, spots.columns)
    )
    return Example(plane, source, region.subject, EMPHYSEMA, (rows, columns), chosen)


def _diseased(region: Region, rng: Generator) -> Iterator[Example]:
    name = {labels.PANLOBULAR: "PL", labels.BULLOUS: EMPHYSEMA}.get(region.subject, "CL")
    for varied in (region, *(augmenting.noisy(region, rng) for _ in range(2))):
        yield _slice(varied, DISEASED, name, rng)
    # Lung that loses more tissue is no healthier, though its holes stand out less.
    for kept in (rng.uniform(0.8, 0.95), rng.uniform(0.6, 0.8), rng.uniform(0.4, 0.6)):
        yield _slice(augmenting.thinned(region, kept), DARKER, name, rng)
    # Most discs were drawn deep in the lung, which would teach that the chest wall means health.
    for varied in (region, augmenting.thinned(region, rng.uniform(0.5, 1))):
        yield _slice(augmenting.at_the_pleura(varied, rng), PLEURAL, name, rng)
