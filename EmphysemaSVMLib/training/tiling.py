"""Labelled regions to labelled tiles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import KNOWN
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.progress import Progress, in_threads, silent
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.model import Model, bundled_model
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import Harmoniser
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.texture import tiles
from EmphysemaSVMLib.texture.parenchyma import MIN_SHARE
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.regions import Crop, Region, checked_regions, evenly, fair_shares

_TILES_PER_WIDTH = 3
_FEW_TILES = 30


@dataclass(frozen=True)
class LabelledTiles:
    tiles: Tiles
    method: Method
    class_names: tuple[str, ...]
    classes: Ints
    groups: Ints
    """Each tile's subject or, with one subject, its region. No group is ever split."""
    regions: Ints
    weights: Floats
    group_kind: str = "subject"
    spotter: Classifier | None = None
    likeness: Floats | None = None
    """The `Measured.likeness` of each tile's scan."""

    def in_scans(self, features: Floats) -> Floats:
        """The features, with the columns by which a correction recognises like scans."""
        return features if self.likeness is None else np.hstack([features, self.likeness])


def label_tiles(
    regions: Sequence[Region],
    recipe: Recipe,
    progress: Progress = silent,
    limit: bool = True,
    base: Model | None = None,
) -> LabelledTiles:
    """With `limit`, the recipe's `max_tiles` are shared evenly among classes, then regions.

    Spots are judged by the SVM of `base`, or else by that of the bundled model.
    """
    if not checked_regions(regions):
        raise EmphysemaSVMError("There are no examples. Add labelled segments or images.")
    method = recipe.method
    if method.pixel_mm is None:
        method = replace(method, pixel_mm=float(np.median([r.spacing_mm for r in regions])))

    spotter = (base or bundled_model()).spotter if method.judges_spots else None

    def cut(region: Region) -> Tiles:
        found = region_tiles(region, method, spotter, recipe.tiles_inside)
        if len(found) < _FEW_TILES and not recipe.tiles_inside:
            # Detection's tiles can fall anywhere on a small dab, so learn it at more offsets.
            found = region_tiles(region, method, spotter, per_width=3 * _TILES_PER_WIDTH)
        return found[evenly(len(found), recipe.max_tiles)] if limit else found

    parts = in_threads(cut, regions, progress, "Cutting tiles")
    used = dict.fromkeys(region.tissue_class for region in regions)
    names = (*(name for name in KNOWN if name in used), *sorted(used.keys() - KNOWN.keys()))
    classes = np.array([names.index(region.tissue_class) for region in regions])
    counts = np.array([len(part) for part in parts])
    per_class = np.bincount(classes, counts).astype(int)
    if not per_class.all():
        raise EmphysemaSVMError(
            f'The examples of "{names[per_class.argmin()]}" hold no aerated lung to tile.'
        )
    for index, share in enumerate(fair_shares(per_class, recipe.max_tiles) if limit else ()):
        counts[classes == index] = fair_shares(counts[classes == index], share)
    kept = Tiles.join([p[evenly(len(p), n)] for p, n in zip(parts, counts.tolist(), strict=True)])
    region = np.repeat(np.arange(len(regions)), counts)
    # "S01" and "s01" are one person; taking them for two would leak across folds.
    subjects: dict[str, int] = {}
    subject = [subjects.setdefault(r.subject.casefold(), len(subjects)) for r in regions]
    groups, kind = np.array(subject)[region], "subject"
    if len(subjects) == 1:
        groups, kind = region, "region"
    likeness = np.array([each.measured.likeness() for each in regions])[region]
    return LabelledTiles(
        kept,
        method,
        names,
        classes[region],
        groups,
        region,
        np.ones(len(kept)),
        kind,
        spotter,
        likeness,
    )


def region_tiles(
    region: Region,
    method: Method,
    spotter: Classifier | None = None,
    inside: bool = False,
    per_width: int = _TILES_PER_WIDTH,
) -> Tiles:
    stride, parts = max(method.tile_px // per_width, 1), []
    for crop in region.crops:
        plane, painted = crop_plane(crop, region, method, inside)
        starts = tile_starts(plane, painted, method, stride, inside, bool(crop.painted.all()))
        parts.append(plane.judged(spotter).tiles(*starts, method))
    return Tiles.join(parts)


def crop_plane(
    crop: Crop, region: Region, method: Method, inside: bool = False
) -> tuple[Plane, Mask]:
    """The plane, and what is painted on it."""
    assert method.pixel_mm is not None
    hu, measured = (crop.slab, region.measured) if method.harmonise else (crop.hu, None)
    harmoniser = Harmoniser(hu.shape, region.spacing_mm, method.pixel_mm, measured, method.scanner)
    plane = Plane.of(hu, crop.lungs, harmoniser, method)
    if inside:
        plane = replace(plane, counted=plane.counted & harmoniser.mask(crop.painted))
    return plane, harmoniser.mask(crop.painted, keep_specks=True)


def tile_starts(
    plane: Plane, painted: Mask, method: Method, stride: int, inside: bool, is_patch: bool
) -> tuple[Ints, Ints]:
    size = method.tile_px
    # A patch's label speaks of the patch as a whole: its tiles neither overhang nor overlap.
    reach, stride = (size, size) if inside or is_patch else (1, stride)
    rows, columns = (_starts(span, size, stride, reach) for span in bounding_box(painted, (0, 0)))
    chosen = painted[np.ix_(*(np.minimum(first + size // 2, n - 1) for first, n in
                              zip((rows, columns), painted.shape, strict=True)))]  # fmt: skip
    if not chosen.any():
        (rows, columns), chosen = _innermost(painted) - size // 2, np.ones((1, 1), bool)
    # Measured against the image, so that a patch smaller than a tile still counts.
    area = min(size, plane.hu.shape[0]) * min(size, plane.hu.shape[1]) / size**2
    share = tiles.means(plane.counted, rows, columns, size)
    row, column = np.nonzero(chosen & (share > 0 if inside else share / area >= MIN_SHARE))
    return rows[row], columns[column]


def _starts(span: slice, size: int, stride: int, reach: int) -> Ints:
    """Tiles centred on `span`, as many as keep their middle `reach` pixels within it."""
    count = max((span.stop - span.start - reach) // stride, 0) + 1
    return (span.start + span.stop - size - (count - 1) * stride) // 2 + np.arange(count) * stride


def _innermost(mask: Mask) -> Ints:
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    return np.array(np.unravel_index(depth.argmax(), mask.shape))[:, None]
