"""What is unusual about a scan, in a way that bears on its figures."""

from collections.abc import Iterator
from dataclasses import dataclass

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, MIRRORED, NARROW, Anatomy
from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.densitometry import percentile_hu
from EmphysemaSVMLib.measures.regions import Tally
from EmphysemaSVMLib.scanner.air import BODY, ROOM
from EmphysemaSVMLib.scanner.harmonising import AIR_HU, Measured

_SMALL_LUNG_SHARE = 0.2
_THICK_MM = 5.5
# Slices this far apart may be thick. Closer is ordinary, and further is thin slices with gaps.
_MAYBE_THICK_MM = (6.5, 10.5)
# This limit is for the noise after harmonising, which is 2 to 6 HU in ordinary scans.
_NOISY_HU = 7.0
_SHALLOW_ABOVE_HU = -800


@dataclass(frozen=True)
class Flag:
    code: str
    message: str


def flags_of(scan: Scan, anatomy: Anatomy, measured: Measured, by_side: Tally) -> tuple[Flag, ...]:
    of_the_image = _of_the_image(scan, measured, by_side)
    return (*_of_the_header(scan, anatomy), *_of_the_chest(scan, anatomy, by_side), *of_the_image)


def _of_the_header(scan: Scan, anatomy: Anatomy) -> Iterator[Flag]:
    spacing = " × ".join(f"{mm:.3g}" for mm in scan.grid.spacing)
    if anatomy.odd_size:
        yield Flag(
            "spacing",
            f"The lungs are {anatomy.odd_size}, unlike an adult's. Either the spacing of {spacing} "
            "mm is wrong, and every figure with it, or the patient is a child.",
        )
    elif scan.grid.is_bare:
        yield Flag(
            "spacing",
            f"The image has a spacing of {spacing} mm and no position, as when it is saved from "
            "a bare array. Restore both from the original CT.",
        )
    if anatomy.contradiction == MIRRORED:
        yield Flag(
            "orientation",
            "The chest is mirrored: either the file has right and left swapped, or the patient has "
            "situs inversus. Only the figures for both lungs together are given.",
        )
    elif anatomy.contradiction == NARROW:
        yield Flag(
            "orientation",
            "A few slices in so narrow a field cannot show which lung is which. Only the figures "
            "for all the lung in view are given.",
        )
    elif anatomy.contradiction:
        yield Flag(
            "orientation",
            f"The anatomy contradicts the file's orientation: {anatomy.contradiction}. Only the "
            "figures for both lungs together are given. Mend the header to get the rest.",
        )
    elif not scan.acquisition.oriented:
        yield Flag(
            "orientation",
            "The file states no orientation. The patient's right is taken to be the image's left.",
        )


def _of_the_chest(scan: Scan, anatomy: Anatomy, by_side: Tally) -> Iterator[Flag]:
    if anatomy.cut_ends or anatomy.cut_sides:
        thirds = ", and thirds are not given" if anatomy.cut_ends and len(scan.hu) > 1 else ""
        yield Flag(
            "lungs_cut_off",
            f"The lungs go on beyond the {anatomy.cut_by}. The figures are of the part in view"
            f"{thirds}.",
        )
    if anatomy.pleural_gas_ml:
        yield Flag(
            "possible_pneumothorax",
            f"About {anatomy.pleural_gas_ml:.0f} mL of gas lies between lung and chest wall, and "
            "was not counted as lung. If it is a bulla, give a lung mask that includes it.",
        )
    voxels = by_side.voxels.sum(axis=0)
    if voxels.min() < _SMALL_LUNG_SHARE * voxels.sum():
        side = "One" if anatomy.contradiction else f"The {SIDES[voxels.argmin()]}"
        yield Flag(
            "one_lung",
            f"{side} lung is missing, collapsed, out of view or outside the mask: it has "
            f"{voxels.min() / voxels.sum():.0%} of the volume.",
        )
    if sides := anatomy.solid and anatomy.solid.sides:
        lung = (
            "each"
            if len(sides) > 1
            else "one"
            if anatomy.contradiction
            else f"the {SIDES[sides[0] - 1]}"
        )
        yield Flag(
            "solid_lung",
            f"Part of {lung} lung is solid, or fluid lies against it. "
            "That part is in none of the figures.",
        )
    if missing := anatomy.missing_lobes:
        yield Flag("lobe_missing", f"Airless or resected, and given no volume: {_lobes(missing)}.")
    if uncertain := anatomy.uncertain_lobes:
        yield Flag(
            "lobes_uncertain",
            f"A border is mostly a guess, which leaves {_lobes(uncertain)} uncertain.",
        )


def _lobes(names: tuple[str, ...]) -> str:
    if len(names) == len(FIVE_LOBES):
        return "every lobe"
    *others, last = (name.replace("_", " ") for name in names)
    return f"the {', '.join(others)} and {last} lobes" if others else f"the {last} lobe"


def _of_the_image(scan: Scan, measured: Measured, by_side: Tally) -> Iterator[Flag]:
    stated_mm, apart_mm = scan.acquisition.thickness_mm, scan.grid.spacing_mm[0]
    hidden = "Thick slices hide small holes, so mild emphysema may be missed."
    if stated_mm and stated_mm > _THICK_MM:
        yield Flag("thick_slices", f"The slices are {stated_mm:g} mm thick. {hidden}")
    elif not stated_mm and _MAYBE_THICK_MM[0] < apart_mm < _MAYBE_THICK_MM[1]:
        yield Flag("thick_slices", f"The slices may be {apart_mm:g} mm thick. {hidden}")
    if measured.noise_hu and measured.noise_hu > _NOISY_HU:
        yield Flag(
            "noisy",
            f"The image is noisy ({measured.noise_hu:.0f} HU after smoothing). Faint holes may be "
            "missed, and LAA-950 on the original image is too high.",
        )
    air_hu = measured.air_hu or AIR_HU
    if measured.air_from not in (ROOM, BODY):
        yield Flag(
            "air_uncertain",
            "Too little air and fat are in view to check the scanner's calibration, so air is "
            f"taken to be {air_hu:.0f} HU.",
        )
    median_hu = (percentile_hu(by_side.histograms["both"], 50) or air_hu) * AIR_HU / air_hu
    if scan.expiration:
        yield Flag(
            "expiration",
            "This is a breath out. The model is made for a breath in, and trapped air can look "
            "like emphysema.",
        )
    elif median_hu > _SHALLOW_ABOVE_HU:
        yield Flag(
            "shallow_breath",
            f"The lungs are dense (median {median_hu:.0f} HU), as at a shallow breath. LAA-950 "
            "and Perc15 then understate emphysema, and trapped air can look like it.",
        )
