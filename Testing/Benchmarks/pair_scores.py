"""How well two scans are registered, and what is measured between them."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib import detect, pair, read_ct, write_pair
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.pairs.registration import register
from Testing import breaths
from Testing.Benchmarks import interfaces
from Testing.Benchmarks.whole_scans import report
from Testing.real_data import CLEAN_SCANS, FURTHER, readings

# The registration's settings were chosen on simulated breaths of four other patients.
LESS_VOLUME = {
    CLEAN_SCANS[0]: 0.35, "QIN-LUNG-CT_LUNG-01-0013": 0.45, "RIDER-1129164940": 0.25,
    "LIDC-IDRI_0028": 0.4, "LIDC-IDRI_0350": 0.3,
}  # fmt: skip


def errors_mm(found, landmarks):
    """Through the exported field, as another program would apply it."""
    field = sitk.DisplacementFieldTransform(sitk.Image(found.displacement))
    return np.linalg.norm([field.TransformPoint(at) for at in landmarks[0]] - landmarks[1], axis=1)


def laid_over(found, image, method=sitk.sitkLinear):
    field = sitk.DisplacementFieldTransform(sitk.Image(found.displacement))
    moved = sitk.Resample(image, found.first.lungs, field, method, outputPixelType=sitk.sitkFloat32)
    return found.first.scan.grid.orient(sitk.GetArrayFromImage(moved))


def true_trapping(first, breath):
    """By lobe, the percent of trapped air under the true deformation."""
    grid, lobes = first.scan.grid, first.anatomy.lobes
    places = np.argwhere(lobes[:, ::3, ::3]) * (1, 3, 3)
    places = places[np.random.default_rng(0).integers(len(places), size=60_000)]
    out_hu = breath.at(Grid.of(breath.image).to_array(breath.image), places, grid.spacing_mm)
    trapped = (first.scan.hu[*places.T] >= -950) & (out_hu < -856)
    return {
        name: 100 * trapped[lobes[*places.T] == k].mean()
        for k, name in enumerate(first.anatomy.lobe_names, 1)
    }


def simulated_breaths(models, folder):
    errors, apart = [], []
    for seed, (name, less) in enumerate(LESS_VOLUME.items()):
        first = detect(read_ct(readings()[name].path))
        trapped = breaths.lobules(first, 0.2, seed) | (first.anatomy.lobes == seed + 1)
        breath = breaths.breathed(first, less, seed, trapped)
        found = pair(first, breath.image, expiration=True)
        write_pair(found, folder / f"breaths-{name}", overwrite=True)
        errors.append(errors_mm(found, breath.landmarks(first)))
        ours = {lobe: own["air_trapping_percent"] for lobe, own in found.results["lobes"].items()}
        apart += [abs(ours[k] - due) for k, due in true_trapping(first, breath).items()]
        print(
            f"{name}: {1 - found.inflation:.0%} less, {errors[-1].mean():.2f} mm, {ours}",
            flush=True,
        )
    mean, near = np.mean(errors), 100 * np.mean(np.less(errors, 3))
    figure = f"{mean:.2f} mm, {near:.1f}% within 3 mm"
    report("simulated breaths out", figure, "1 mm, 95%", mean <= 1 and near >= 95)
    report("points of trapped air, worst lobe", f"{max(apart):.1f}", 5, max(apart) <= 5)


def real_follow_up():
    """Both scans, and their landmarks."""
    folder = FURTHER / "follow-up"
    images = [read_ct(folder / f"3DCT_lung_{name}.mha") for name in ("baseline", "followup")]
    files = (folder / f"CT_3D_lung_{name}_point_set_corrected.txt" for name in ("fixed", "moving"))
    return images, np.array([np.loadtxt(file, skiprows=2) for file in files])


def real_pairs(models, folder):
    images, landmarks = real_follow_up()
    write_pair(found := pair(*images), folder / "follow-up", overwrite=True)
    errors = errors_mm(found, landmarks)
    figure = f"{errors.mean():.2f} mm, at most {errors.max():.1f}; {found.results['fit']}"
    report("real follow-up", figure, "1.2 mm", errors.mean() <= 1.2)
    found = pair(*(read_ct(FURTHER / "breathing" / phase) for phase in ("00", "50")))
    write_pair(found, folder / "breathing", overwrite=True)
    own, other = found.first.anatomy.sides > 0, laid_over(found, found.second.lungs > 0) > 0.5
    dice = 2 * (own & other).sum() / (own.sum() + other.sum())
    masses = [
        found.results["regions"][side]["mass_g"]["change_percent"] for side in ("right", "left")
    ]
    met = dice >= 0.96 and max(map(abs, masses)) <= 5
    report(
        "quiet breathing",
        f"Dice {dice:.3f}, mass {masses}%; {found.results['fit']}",
        "0.96, 5%",
        met,
    )


def elastix_seconds(images, folder):
    """With its default affine and B-spline maps, four levels and a grid of 10 mm."""
    import itk

    for index, image in enumerate(images):
        sitk.WriteImage(sitk.Cast(image, sitk.sitkFloat32), folder / f"{index}.nrrd")
    maps = itk.ParameterObject.New()
    maps.AddParameterMap(maps.GetDefaultParameterMap("affine", 4))
    maps.AddParameterMap(maps.GetDefaultParameterMap("bspline", 4, 10.0))
    fixed, moving = (itk.imread(str(folder / f"{index}.nrrd"), itk.F) for index in range(2))
    return interfaces.timed(itk.elastix_registration_method, fixed, moving, parameter_object=maps)[
        0
    ]


def pair_speed(models, folder):
    first = detect(image := read_ct(study := readings()[CLEAN_SCANS[0]].path))
    out = breaths.breathed(first, 0.3).image
    with tempfile.TemporaryDirectory() as scratch:
        sitk.WriteImage(out, second := Path(scratch, "out.nrrd"))
        for extra in (["--expiration"], []):
            seconds, peak_mb = interfaces.command(
                "pair", study, second, "--out", scratch, "--overwrite", *extra
            )
            figure = f"{seconds:.1f} s, {peak_mb / 1024:.2f} GB"
            report(
                f"304 slices to every result {extra}",
                figure,
                "20 s, 2 GB",
                seconds <= 20 and peak_mb <= 2048,
            )
        for name, images in (("real follow-up", real_follow_up()[0]), ("304 slices", (image, out))):
            one, other = map(detect, images)
            ours = interfaces.timed(register, (one.scan, other.scan), (one.anatomy, other.anatomy))[
                0
            ]
            if find_spec("itk") is None:
                print(f"Registering {name}: {ours:.1f} s. itk-elastix is not installed.")
                continue
            theirs = elastix_seconds(images, Path(scratch))
            report(
                f"registering {name}",
                f"{ours:.1f} s, elastix {theirs:.0f} s",
                "10×",
                theirs >= 10 * ours,
            )
