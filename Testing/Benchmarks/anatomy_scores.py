"""How lungs, airways, lobes and fissures hold on real scans, as they are and after changes."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from EmphysemaSVMLib import read_ct
from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, Anatomy
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.mending import mended
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.lobes import completeness
from Testing import odd_lobes
from Testing.Benchmarks.fissure_points import FURTHER_POINTS, POINTS
from Testing.Benchmarks.lobe_scores import distances_mm
from Testing.Benchmarks.perturbations import PERTURBATIONS, as_image
from Testing.Benchmarks.pictures import anatomy_sheet
from Testing.Benchmarks.whole_scans import report
from Testing.real_data import readings

R01, RIDER = "NSCLC-Radiogenomics_R01-001", "RIDER-1129164940"
THIN = (R01, RIDER, "LIDC-IDRI_0293", "LIDC-IDRI_0295", "LIDC-IDRI_0350")
THICK = ("LIDC-IDRI_0006", "QIN-LUNG-CT_LUNG-01-0013", "QIN-LUNG-CT_LSC-0009")
ALL_POINTS = {Path(path).stem: points for path, points in POINTS.items()} | {
    name: [point for points in own.values() for point in points]
    for name, own in FURTHER_POINTS.items()
}
RISES_MM, GAPS = (50, -50), (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Found:
    scan: Scan
    anatomy: Anatomy

    @classmethod
    def of(cls, image):
        return cls(scan := Scan.of(image), anatomy_of(scan))

    @classmethod
    def named(cls, name):
        return cls.of(read_ct(readings()[name].path))

    def distances_mm(self, points):
        return distances_mm(self.anatomy.lobes, self.scan.grid.spacing_mm, points)

    @property
    def volumes(self):
        lobes = self.anatomy.lobes[self.anatomy.box]
        return np.array([np.count_nonzero(lobes == k) for k in range(1, 6)])

    @property
    def complete(self):
        borders = self.anatomy.fissures
        return {name: completeness([own]).completeness_percent for name, own in borders.items()}


def whole_scans(folder):
    """Draws each one's lungs, airways and lobes, and lists what would be flagged."""
    short = []
    for name in readings():
        if not (found := Found.named(name)).scan.grid.contiguous:
            continue
        own = found.anatomy
        anatomy_sheet(found, name).save(folder / f"anatomy-{name}.png")
        odd = own.contradiction, own.odd_size, own.why_no_lobes, own.missing_lobes, own.solid.sides
        print(f"{name}: {[*filter(None, odd)]}, uncertain {own.uncertain_lobes}, {found.complete}")
        if found.scan.grid.spacing_mm[0] <= 1.5 and not {*FIVE_LOBES} <= {*own.bronchi_found}:
            short.append(name)
    report("thin slices without all five lobar bronchi", short, "none", not short)


def without_each_lobe(found, change):
    """For each lobe: whether it alone is missed, and the largest change of another's volume."""
    for lobe, name in enumerate(FIVE_LOBES, 1):
        other = Found.of(change(found, lobe))
        if other.anatomy.lobes is None:
            yield name, False, np.inf
            continue
        # The neighbours of a collapsed lobe have grown, so only the other lung can be compared.
        stretched = [k for k in range(1, 6) if odd_lobes.side_of(k) == odd_lobes.side_of(lobe)]
        moved = np.subtract(stretched if change is odd_lobes.collapsed else [lobe], 1)
        changes = np.delete(abs(other.volumes / found.volumes - 1), moved)
        yield name, other.anatomy.missing_lobes == (name,), round(100 * float(changes.max()), 1)


def missing_lobes():
    for names in (THIN, THICK):
        scans = {name: Found.named(name) for name in names}
        for change in (odd_lobes.airless, odd_lobes.collapsed):
            rows = [(n, *row) for n, own in scans.items() for row in without_each_lobe(own, change)]
            what = f"{change.__name__} lobes, {'thin' if names is THIN else 'thick'} slices"
            missed = [(name, lobe) for name, lobe, named, _ in rows if not named]
            share = 100 - 100 * len(missed) / len(rows)
            report(f"{what}, % named", f"{share:.0f}; not {missed}", 90, share >= 90)
            moved = [(name, lobe, percent) for name, lobe, _, percent in rows if percent > 5]
            report(f"{what}, another lobe moved by over 5%", moved, "none", not moved)


def fissure_points():
    apart = {"earlier scans": [], "further scans": [], "further scans, warped": []}
    for name, points in ALL_POINTS.items():
        found, further = Found.named(name), name in FURTHER_POINTS
        apart["further scans" if further else "earlier scans"] += [*found.distances_mm(points)]
        for rise_mm in RISES_MM if further else ():
            image, moved = odd_lobes.warped(found, rise_mm, points)
            apart["further scans, warped"] += [*Found.of(image).distances_mm(moved)]
    for what, own in apart.items():
        near = 100 * np.mean(np.less_equal(own, 5))
        figure = f"{near:.1f} of {len(own)}, median {np.median(own):.1f} mm"
        report(f"% of points within 5 mm, {what}", figure, 95, near >= 95)


def spoilt(found):
    yield "40 HU of noise", PERTURBATIONS["noise"](as_image(found, found.scan.hu))
    yield "a blur 2 mm wide", odd_lobes.blurred(found, 2 / 2.355)
    yield "a blur with a σ of 2 mm", odd_lobes.blurred(found, 2)
    yield "5 mm slices on its own grid", odd_lobes.thick_on_a_thin_grid(found)


def gaps(found, fissure="left_oblique"):
    """For each gap, the completeness and what it should be."""
    for share in GAPS:
        image, left = odd_lobes.with_gap(found, fissure, share)
        yield Found.of(image).complete[fissure], round(left, 1)


def complete_fissures():
    for name in THIN:
        found = Found.named(name)
        print(f"{name}: {found.complete}")
        for what, image in spoilt(found):
            pairs = [(found.complete[k], own) for k, own in Found.of(image).complete.items()]
            met = len(pairs) == len(found.complete) and all(
                b is None or (a is not None and abs(a - b) <= 10) for a, b in pairs
            )
            report(f"with {what}", [b for _, b in pairs], "within 10 points, or empty", met)
        if name in THIN[:3]:
            pairs = [*gaps(found)]
            met = all(got is not None and abs(got - due) <= 8 for got, due in pairs)
            report(f"gaps of {GAPS}, found and due", pairs, "within 8 points", met)


def three_points():
    """The warp hides some fissures. Three points of each such one are given."""
    for name, fissures in FURTHER_POINTS.items():
        found = Found.named(name)
        for rise_mm in RISES_MM:
            image, moved = odd_lobes.warped(found, rise_mm, ALL_POINTS[name])
            warped, ends = Found.of(image), np.cumsum([len(own) for own in fissures.values()])
            for fissure, points in zip(fissures, np.split(moved, ends[:-1]), strict=True):
                if len(points) > 3 and (before := np.median(warped.distances_mm(points))) > 5:
                    given = _far_apart(points * warped.scan.grid.spacing_mm)
                    lps_mm = {fissure: [warped.scan.grid.point_of(at) for at in points[given]]}
                    start = time.perf_counter()
                    own = Found(warped.scan, mended(warped.anatomy, lps_mm))
                    seconds, after = time.perf_counter() - start, own.distances_mm(points)
                    after = np.median(np.delete(after, given))
                    figure = f"the others from {before:.0f} mm to {after:.1f}, in {seconds:.1f} s"
                    met = after < 2 and seconds < 2
                    report(f"three points on {name}'s {fissure}", figure, "2 mm, 2 s", met)


def _far_apart(places_mm):
    chosen = [int(np.linalg.norm(places_mm - places_mm.mean(axis=0), axis=1).argmax())]
    for _ in range(2):
        apart = np.linalg.norm(places_mm[:, None] - places_mm[chosen], axis=2)
        chosen.append(int(apart.min(axis=1).argmax()))
    return chosen
