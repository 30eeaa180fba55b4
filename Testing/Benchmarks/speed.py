"""Every timing of docs/performance.md, beside the peers: python -m Testing.Benchmarks.speed

Needs Linux, the real data, and the `test` and `peers` extras.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib import read_ct
from EmphysemaSVMLib.reports.table import as_text
from Testing.Benchmarks import interfaces
from Testing.real_data import CLEAN_SCANS, DATA, EMPHYSEMA_SCANS

USUAL, SHORT, DISEASED = (DATA / "scans" / n for n in (*CLEAN_SCANS[:2], EMPHYSEMA_SCANS[0]))


def fresh(measure, path):
    """In a new process, so that nothing is cached and the peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, path).result()


def check(what, value, low=0, high=np.inf):
    if value is None:
        print(f"       {what}: not measured, since a peer is not installed")
        return
    target = f"≥ {low}" if low else f"≤ {high}"
    print(
        f"{'met   ' if low <= value <= high else 'MISSED'} {what}: {value:.2f} ({target})",
        flush=True,
    )


def scans(folder):
    usual = read_ct(USUAL)
    made = {
        "1 slice": usual[:, :, 150:151],
        "1024×1024×304": sitk.Expand(usual, (2, 2, 1)),
        "1,330 slices": sitk.Expand(usual, (1, 1, 5), sitk.sitkNearestNeighbor)[:, :, 95:1425],
        "3,040 slices": sitk.Expand(usual, (1, 1, 10), sitk.sitkNearestNeighbor),
    }
    files = {}
    for index, (name, image) in enumerate(made.items()):
        sitk.WriteImage(image, files.setdefault(name, folder / f"{index}.nrrd"))
    return {"64 slices": SHORT, "133 slices, emphysema": DISEASED, "304 slices": USUAL} | files


def usual():
    """The figures of R01-001, as medians of five runs that take turns with the yardstick."""
    measures = interfaces.yardstick, interfaces.library, interfaces.command_line
    runs = [{k: v for m in measures for k, v in fresh(m, USUAL).items()} for _ in range(5)]
    print(as_text(["Step", "seconds"], list(runs[0].pop("steps").items()), "{:.2f}"))
    median = {key: float(np.median([run[key] for run in runs])) for key in runs[0]}
    print(as_text(["Median", ""], list(median.items()), "{:.2f}"))
    check("detect() over a Gaussian", median["detect"] / median["gaussian"], high=1.1)
    check("the command over a Gaussian", median["command"] / median["gaussian"], high=1.8)
    check("the command's peak GB", median["command_mb"] / 1024, high=0.8)
    check(
        "--help, seconds", np.median([interfaces.command("--help")[0] for _ in range(5)]), high=0.3
    )


def detection():
    measures = interfaces.library, interfaces.command_line, interfaces.slicer_logic
    with tempfile.TemporaryDirectory() as folder:
        times = {
            name: {k: v for m in measures for k, v in fresh(m, path).items() if k != "steps"}
            for name, path in scans(Path(folder)).items()
        }
    print(
        as_text(["", *times["1 slice"]], [[k, *own.values()] for k, own in times.items()], "{:.2f}")
    )
    check("peak GB at 1,330 slices", times["1,330 slices"]["command_mb"] / 1024, high=2.5)


def features():
    """Two scans, mending and DICOM exports, through each interface that has them."""
    with tempfile.TemporaryDirectory() as folder:
        for name, path in scans(Path(folder)).items():
            measures = interfaces.paired, interfaces.paired_by_logic, interfaces.exports
            times = {k: round(v, 2) for m in measures for k, v in fresh(m, path).items()}
            print(name, times, flush=True)


def texture():
    from Testing.Benchmarks import texture_speed

    results = texture_speed.run()
    print(texture_speed.table(results))
    for (name, size), timings in results.items():
        if target := {"SGLDM": 10, "GLRLM": 10}.get(name):
            check(
                f"{name} at {size} px over the fastest peer",
                texture_speed.speed_up(timings),
                target,
            )


def decisions():
    from Testing.Benchmarks import decision_speed, peers

    if not all(map(peers.is_installed, ("scikit-image", "Nyxus"))):
        check("tiles to decisions over the peers", None)
        return
    result = decision_speed.run(SHORT)
    print(f"{result['tiles']} tiles; {result['agreement']:.2%} of the decisions agree")
    rows = [[side, *result[side]] for side in ("ours", "peers")]
    print(as_text(["Seconds", "features", "SVM"], rows, "{:.2f}"))
    check("tiles to decisions over the peers", sum(result["peers"]) / sum(result["ours"]), low=10)


def retraining():
    times = fresh(interfaces.retraining, DISEASED)
    print(f"Adding the study {times['add']:.1f} s, training {times['train']:.1f} s")
    check("retraining from segments, seconds", sum(times.values()), high=4)


def batch():
    studies = sorted((DATA / "scans").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        apart = sum(interfaces.command("detect", s, "--out", out / s.name)[0] for s in studies)
        print(f"{len(studies)} DICOM scans one by one: {apart:.1f} s")
        for jobs in (1, 2):
            arguments = "batch", DATA / "scans", "--out", out / str(jobs), "--jobs", jobs
            seconds = interfaces.command(*arguments)[0]
            check(f"--jobs {jobs} ({seconds:.1f} s) over one by one", apart / seconds, low=1.3)


def search():
    from Testing.Benchmarks import search_speed

    result = search_speed.run()
    print(*(f"{name}: {value:.4g}" for name, value in result.items()), sep="\n")
    check("grid search over GridSearchCV", result["speed_up"], low=5)


PARTS = {
    part.__name__: part
    for part in (usual, detection, features, texture, decisions, retraining, batch, search)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    for name in parser.parse_args().only:
        print(f"\n== {name}", flush=True)
        PARTS[name]()
