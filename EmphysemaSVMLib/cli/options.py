"""The options that several commands share."""

import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from EmphysemaSVMLib.cli.terminal import in_options
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress

if TYPE_CHECKING:
    from EmphysemaSVMLib.cohort.job import Choices
    from EmphysemaSVMLib.emphysema.model import Model
    from EmphysemaSVMLib.training.manifest import Manifest
    from EmphysemaSVMLib.training.recipe import Recipe

KERNELS = ("linear", "rbf", "polynomial")


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--model", type=Path, metavar="FILE", help="a model file")
    add(
        "--kernel",
        choices=KERNELS,
        default=defaults.KERNEL,
        help="the bundled model with this SVM kernel (default: %(default)s)",
    )


def model_from(arguments: Namespace) -> "Model":
    from EmphysemaSVMLib.emphysema.model import bundled_model, load_model

    return load_model(arguments.model) if arguments.model else bundled_model(arguments.kernel)


def model_file(arguments: Namespace) -> Path:
    from EmphysemaSVMLib.emphysema.model import bundled_path

    return arguments.model or bundled_path(arguments.kernel)


def add_marking(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--sensitivity",
        type=float,
        default=defaults.SENSITIVITY,
        help="from 0.01 to 0.99; higher marks more (default: %(default)s)",
    )
    parser.add_argument(
        "--overlap",
        type=float,
        default=defaults.OVERLAP,
        help="of neighbouring tiles, from 0 to 0.9 (default: %(default)s)",
    )


def add_detection(parser: ArgumentParser) -> None:
    add_marking(parser)
    parser.add_argument("--nifti", action="store_true", help="also write the labels as NIfTI")
    parser.add_argument(
        "--dicom-seg", action="store_true", help="also write a DICOM SEG, which names the patient"
    )
    parser.add_argument(
        "--rtstruct", action="store_true", help="also write an RTSTRUCT, which names the patient"
    )
    parser.add_argument("--probability", action="store_true", help="also write the probability map")
    parser.add_argument(
        "--laa-mask", dest="laa_hu", type=float, nargs="?", const=-950, metavar="HU",
        help="also write the mask of lung below this value (default: %(const)s)",
    )  # fmt: skip


def choices_from(arguments: Namespace, series: str | None = None) -> "Choices":
    from EmphysemaSVMLib.cohort.job import Choices

    names = "sensitivity", "overlap", "nifti", "dicom_seg", "probability", "laa_hu", "rtstruct"
    given = {name: getattr(arguments, name) for name in names}
    classes = dict(getattr(arguments, "classes", ())) or None
    return Choices(model_from(arguments), **given, series=series, classes=classes)


def add_examples(parser: ArgumentParser) -> None:
    parser.add_argument(
        "manifest",
        type=Path,
        metavar="MANIFEST",
        help="a CSV with the columns image, subject, and labels or class; or a saved training set",
    )
    add_classes(parser)


def add_classes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--class",
        dest="classes",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=CLASS",
        help='the class of a segment name or label value, or "skip"; may be repeated',
    )


def _assignment(text: str) -> tuple[str, str]:
    name, _, tissue_class = text.rpartition("=")
    if not name or not tissue_class:
        raise ArgumentTypeError('write it as NAME=CLASS, such as "Segment_1=normal"')
    return name, tissue_class


def example_files(arguments: Namespace) -> Iterator[Path]:
    """All that `read_examples` is told to read."""
    from EmphysemaSVMLib.training.manifest import listed_files
    from EmphysemaSVMLib.training.training_set import SUFFIX

    yield arguments.manifest
    if arguments.manifest.suffix != SUFFIX:
        yield from listed_files(arguments.manifest)


def read_examples(arguments: Namespace, progress: Progress) -> "Manifest":
    from EmphysemaSVMLib.training.manifest import Manifest, read_manifest
    from EmphysemaSVMLib.training.training_set import SUFFIX, load_training_set

    if arguments.manifest.suffix == SUFFIX:
        if arguments.classes:
            raise EmphysemaSVMError("--class applies to a CSV manifest, not to a training set.")
        regions = list(load_training_set(arguments.manifest).regions)
        return Manifest(regions, [region.study for region in regions])
    manifest = read_manifest(arguments.manifest, dict(arguments.classes), progress)
    for note in manifest.notes:
        print(f"note: {in_options(note)}", file=sys.stderr)
    return manifest


def add_texture(parser: ArgumentParser, preset: str, feature_sets: bool = True) -> None:
    parser.add_argument(
        "--preset",
        choices=("default", "paper"),
        default=preset,
        help="the recipe that other options change (default: %(default)s)",
    )
    add = parser.add_argument_group("texture", argument_default=SUPPRESS).add_argument
    if feature_sets:
        add(
            "--features",
            dest="feature_sets",
            type=lambda text: text.lower().split(","),
            metavar="SET,...",
            help="any of sgldm, glrlm, gldm, density, holes, lesions",
        )
    add("--tile-size", dest="tile_px", type=int, metavar="PIXELS")
    add("--pixel-size", dest="pixel_mm", type=float, metavar="MM")
    add("--grey-levels", type=int, metavar="N")
    add("--window", dest="window_hu", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in HU")
    add("--average-directions", action=BooleanOptionalAction)
    add("--parenchyma-only", action=BooleanOptionalAction, help="leave out vessels and chest wall")
    add("--harmonise", action=BooleanOptionalAction)


def add_svm(parser: ArgumentParser) -> Any:
    about = "A parameter that you set is fixed; the others are searched."
    group = parser.add_argument_group("SVM", about, argument_default=SUPPRESS)
    add = group.add_argument
    add("-C", "--C", dest="c", type=float)
    add("--sigma", type=float, help="width of the RBF kernel")
    for name in ("gamma", "delta", "degree"):
        add(f"--{name}", type=int if name == "degree" else float, help="of the polynomial kernel")
    add("--search", choices=("quick", "paper"), help="a small grid, or the coarse-then-fine one")
    add("--folds", type=int, metavar="N")
    add("--test-fraction", type=float, metavar="F", help="0 nests tuning inside the folds instead")
    add("--balance", action=BooleanOptionalAction, help="give each class equal weight")
    add("--normal-weight", type=float, metavar="W", help="of normal lung against emphysema")
    add("--max-tiles", type=int, metavar="N", help="sample evenly down to this many")
    add("--seed", type=int)
    return group


def recipe_from(arguments: Namespace, **start: Any) -> "Recipe":
    """The preset, changed by `start` and then by the options that the user gave."""
    from EmphysemaSVMLib.training.recipe import PRESETS

    preset = PRESETS[arguments.preset]
    known = {field.name for field in (*fields(preset), *fields(preset.method))}
    given = {name: value for name, value in vars(arguments).items() if name in known}
    return preset.changed(**start | given)
