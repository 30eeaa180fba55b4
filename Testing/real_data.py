"""The real CT data, for tests, benchmarks and rebuilding the bundled models."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.io import loadmat

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("EMPHYSEMA_SVM_DATA", ROOT.parent / "shared" / "data"))
FURTHER = Path(os.environ.get("EMPHYSEMA_SVM_FURTHER", ROOT.parent / "further"))
"""What `unpack.py` in DATA writes. The rebuild and the validation need it, and no test does."""

CLEAN_SCANS = ["NSCLC-Radiogenomics_R01-001", "Lung-PET-CT-Dx_A0001_B", "Lung-PET-CT-Dx_A0001_L"]
EMPHYSEMA_SCANS = ["LIDC-IDRI_0006", "QIN-LUNG-CT_LUNG-01-0013", "QIN-LUNG-CT_LSC-0009"]
VOLUMES = ["QIN-LUNG-CT_LSC-0014", *(f"LCTSC-Test-S1-{number}" for number in (101, 203, 103))]

PATCH_PIXEL_MM = 0.72  # assumed: the file does not say


@dataclass(frozen=True)
class Patch:
    image: sitk.Image
    name: str
    """NT, PS, PL, CL1, CL2 or CL3."""
    block: int
    """Neighbouring patches are alike, so a run of them stands in for a subject."""


@dataclass(frozen=True)
class Reading:
    """A whole scan or a stack of slices, and what it was read as (model-labelled)."""

    path: Path
    reading: str
    """Clean, emphysema or unsure."""


def readings() -> dict[str, Reading]:
    """By name, for all of DATA and FURTHER."""
    with (DATA / "scans.csv").open(encoding="utf-8") as table:
        found = [Reading(DATA / row["path"], row["reading"]) for row in csv.DictReader(table)]
    with (DATA / "further.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            if row["use"] == "train" and row["reading"] != "unread":
                suffix = ".nrrd" * row["name"].startswith("LCTSC")
                found.append(Reading(FURTHER / (row["name"] + suffix), row["reading"]))
    return {each.path.stem: each for each in found}


def patches() -> list[Patch]:
    file = loadmat(DATA / "patches" / "EmphysemaPatches.mat")
    found = []
    for name, stack in zip(file["classLabel"][0], file["EmphyPatch"][0], strict=True):
        for index, hu in enumerate(np.moveaxis(stack, 2, 0)):
            image = sitk.GetImageFromArray(hu)
            image.SetSpacing((PATCH_PIXEL_MM, PATCH_PIXEL_MM))
            found.append(Patch(image, str(name[0]), index * 10 // stack.shape[2]))
    return found


def clean_stacks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "clean-slices").glob("*.nrrd"))}
