"""Every timing of docs/performance.md, beside the peers: python -m Testing.Benchmarks.speed

Needs Linux, the real data, and the `test` and `peers` extras.
"""

import argparse
import os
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


def fresh(measure, path, repeats=1, cores=None):
    """In a new process, so that nothing is cached and the peak memory is its own."""
    allowed, runs = os.sched_getaffinity(0), []
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        for _ in range(repeats):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                runs.append(pool.submit(measure, path).result())
    finally:
        os.sched_setaffinity(0, allowed)
    return {
        key: value if isinstance(value, dict) else float(np.median([run[key] for run in runs]))
        for key, value in runs[0].items()
    }


def check(what, value, low=0, high=np.inf):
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
        "3,040 slices": sitk.Expand(usual, (1, 1, 10), sitk.sitkNearestNeighbor),
    }
    made["3,040 slices"].SetSpacing(usual.GetSpacing())  # as much work again for every slice
    for index, image in enumerate(made.values()):
        sitk.WriteImage(image, folder / f"{index}.nrrd")
    single, wide, long = ((name, folder / f"{k}.nrrd") for k, name in enumerate(made))
    return dict(
        [
            single,
            ("64 slices", SHORT),
            ("133 slices, emphysema", DISEASED),
            ("304 slices", USUAL),
            wide,
            long,
        ]
    )


def detection():
    measures = interfaces.library, interfaces.command_line, interfaces.slicer_logic
    with tempfile.TemporaryDirectory() as folder:
        times = {}
        for name, path in scans(Path(folder)).items():
            repeats = 3 if path == USUAL else 1
            times[name] = {k: v for m in measures for k, v in fresh(m, path, repeats).items()}
    columns = [
        "read",
        "detect",
        "command",
        "logic",
        "slider",
        "rethreshold",
        "corrected",
        "measure",
    ]
    rows = [[name, *(t[key] for key in columns), round(t["peak_mb"])] for name, t in times.items()]
    print(as_text(["Seconds", *columns, "peak MB"], rows, "{:.2f}"))
    usual, long = times["304 slices"], times["3,040 slices"]
    print(as_text(["Step", "seconds"], list(usual["steps"].items()), "{:.2f}"))
    gaussian = fresh(interfaces.yardstick, USUAL, 3)["gaussian"]
    check(f"detect() over a Gaussian ({gaussian:.2f} s)", usual["detect"] / gaussian, high=1.4)
    check("the command over that Gaussian", usual["command"] / gaussian, high=2)
    check("Slicer logic over detect()", usual["logic"] / usual["detect"], high=1.3)
    check("peak GB", usual["peak_mb"] / 1024, high=1)
    check("peak GB at 1024×1024", times["1024×1024×304"]["peak_mb"] / 1024, high=2.5)
    check("measuring a correction in Slicer, seconds", usual["measure"], high=1)
    check("ten times the slices, time", long["detect"] / usual["detect"], high=11)
    check("ten times the slices, memory", long["peak_mb"] / usual["peak_mb"], high=10)
    one_core = fresh(interfaces.library, USUAL, 3, cores=1)["detect"]
    check("two cores against one", one_core / usual["detect"], low=1.7)
    check("slider, seconds", max(times[n]["slider"] for n in list(times)[:4]), high=0.2)
    check("--help, seconds", np.median([interfaces.command("--help") for _ in range(5)]), high=0.3)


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
    from Testing.Benchmarks import decision_speed

    result = decision_speed.run(SHORT)
    print(f"{result['tiles']} tiles; {result['agreement']:.2%} of the decisions agree")
    rows = [[side, *result[side]] for side in ("ours", "peers")]
    print(as_text(["Seconds", "features", "SVM"], rows, "{:.2f}"))
    check("tiles to decisions over the peers", sum(result["peers"]) / sum(result["ours"]), low=10)


def retraining():
    times = fresh(interfaces.retraining, DISEASED)
    print(f"Adding the study {times['add']:.1f} s, training {times['train']:.1f} s")
    check("retraining from segments, seconds", sum(times.values()), high=5)


def batch():
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            seconds = interfaces.command("batch", DATA / "scans", "--out", folder, "--jobs", jobs)
        print(f"Six DICOM scans with --jobs {jobs}: {seconds:.1f} s", flush=True)


def search():
    from Testing.Benchmarks import search_speed

    result = search_speed.run()
    print(*(f"{name}: {value:.4g}" for name, value in result.items()), sep="\n")
    check("grid search over GridSearchCV", result["speed_up"], low=5)


PARTS = {part.__name__: part for part in (texture, decisions, detection, retraining, batch, search)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    for name in parser.parse_args().only:
        print(f"\n== {name}", flush=True)
        PARTS[name]()
