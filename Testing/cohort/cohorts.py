"""Small cohorts, and batches in processes of their own."""

import csv
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import SimpleITK as sitk

from EmphysemaSVMLib import chest_phantom
from Testing.real_data import ROOT


@cache
def small_phantom(seed=0):
    return chest_phantom(shape=(12, 128, 160), spacing_mm=(20, 2, 2), seed=seed)


def write_scans(folder, *names):
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        sitk.WriteImage(small_phantom(index % 3).image, folder / name)
    return folder


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def table(out):
    with (out / "cohort.csv").open(encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def finished(out):
    return [path for path in out.glob("scans/*/batch.json") if '"ok"' in path.read_text()]


def start(*arguments):
    command = [sys.executable, "-m", "EmphysemaSVMLib", "batch", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def wait_for(condition):
    for _ in range(30_000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise AssertionError("the batch never got there")


def status_of(pid):
    """From Linux's /proc; empty once the process has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return {} if status["State"].startswith("Z") else status


def children(pid):
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [each for each in pids if status_of(each).get("PPid") == str(pid)]
