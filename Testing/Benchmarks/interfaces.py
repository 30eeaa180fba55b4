"""Timings of one scan through each interface. Each function is meant for a fresh process."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import EmphysemaSVMLib as esvm
from EmphysemaSVMLib.analysis import detect
from Testing.real_data import ROOT


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def peak_mb(status=None):
    """From Linux's own count: ru_maxrss would carry over from the parent process."""
    status = status or Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def command(*arguments):
    """Its seconds, and the peak memory in MB of its own process."""
    script = (
        "import atexit, sys; from EmphysemaSVMLib.cli.main import main;"
        "atexit.register(lambda: print(open('/proc/self/status').read())); sys.exit(main())"
    )
    run = [sys.executable, "-c", script, *map(str, arguments)]
    seconds, done = timed(subprocess.run, run, check=True, capture_output=True, text=True, cwd=ROOT)
    return seconds, peak_mb(done.stdout)


def library(path):
    reading, image = timed(esvm.read_ct, path)
    steps, last = Counter(), [time.perf_counter()]

    def clock(fraction, step):
        # A report with a new step's name comes when that step starts or has just begun.
        now = time.perf_counter()
        steps[last[-1] if len(last) > 1 else step] += now - last[0]
        last[:] = now, step

    seconds, found = timed(detect, image, progress=clock)
    steps["Every figure"] = timed(lambda: found.results)[0]
    with tempfile.TemporaryDirectory() as folder:
        steps["Writing"] = timed(esvm.write_results, found, folder)[0]
    return {
        "read": reading,
        "detect": seconds,
        "peak_mb": peak_mb(),
        "rethreshold": timed(lambda: found.with_sensitivity(0.7).results)[0],
        "corrected": timed(lambda labels: found.corrected(labels).results, found.labels)[0],
        "steps": dict(steps),
    }


def yardstick(path):
    image = esvm.read_ct(path)
    volume = sitk.GetArrayViewFromImage(image).astype(np.float32)
    return {"gaussian": timed(ndimage.gaussian_filter, volume, 1)[0]}


def command_line(path):
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = command("detect", path, "--out", folder)
    return {"command": seconds, "command_mb": peak}


def slicer_logic(path):
    import slicer

    from EmphysemaSVMLib.scene import views
    from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
    from Testing.scene.headless import add_volume, new_scene

    with tempfile.TemporaryDirectory() as folder, new_scene(folder) as scene:
        for orientation in ("Axial", "Coronal", "Sagittal"):
            slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
            scene.AddNewNodeByClass("vtkMRMLSliceNode").SetOrientation(orientation)
        volume = add_volume(esvm.read_ct(path))
        import EmphysemaSVMLib.scene.lung_segments  # noqa: F401  (the panel has it loaded)

        logic = EmphysemaSVMLogic()
        seconds, outputs = timed(logic.detect, volume)
        views.jump_to_worst(outputs)
        assert len(list(views.visible_planes(outputs))) == 3
        return {
            "logic": seconds,
            "slider": max(timed(views.preview, outputs, value)[0] for value in (0.6, 0.8, 0.3)),
            "measure": timed(logic.measure, volume)[0],
        }


def retraining(path):
    """Six dabs of each class, where the bundled model finds it, added and trained on."""
    from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
    from Testing.scene.headless import add_volume, new_scene, paint
    from Testing.training.examples import discs

    image = esvm.read_ct(path)
    labels = sitk.GetArrayFromImage(detect(image).labels)
    masks = {"normal": discs(image, labels == 1, 6), "emphysema": discs(image, labels > 1, 6)}
    with tempfile.TemporaryDirectory() as folder, new_scene(folder):
        logic, nodes = EmphysemaSVMLogic(), (add_volume(image), paint(masks))
        return {"add": timed(logic.addStudy, *nodes)[0], "train": timed(logic.train)[0]}


def paired(path):
    """The scan with itself, which takes the same steps as two scans do."""
    image = esvm.read_ct(path)
    times = {"pair": timed(esvm.pair, image, image)[0]}
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = command("pair", path, path, "--out", folder)
    return times | {"pair_command": seconds, "pair_mb": peak}


def paired_by_logic(path):
    from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
    from Testing.scene.headless import add_volume, new_scene

    with tempfile.TemporaryDirectory() as folder, new_scene(folder):
        volumes = [add_volume(esvm.read_ct(path), name) for name in ("First", "Second")]
        return {"pair_logic": timed(EmphysemaSVMLogic().pair, *volumes)[0]}


def exports(path):
    """Mending a fissure, and the command with each DICOM export."""
    found, times = detect(esvm.read_ct(path)), {}
    if found.lobes is not None:
        lobes = found.anatomy.lobes
        border = np.argwhere((lobes[1:] == 4) & (lobes[:-1] == 5))
        points = [found.scan.grid.point_of(border[len(border) * k // 4]) for k in (1, 2, 3)]
        times["mend"] = timed(lambda: found.with_fissure_points({"left_oblique": points}).results)[
            0
        ]
    for option in ("--rtstruct", "--dicom-seg") if path.is_dir() else ():
        with tempfile.TemporaryDirectory() as folder:
            times[option] = command("detect", path, "--out", folder, option)[0]
    return times
