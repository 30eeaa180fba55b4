"""Segment and measure emphysema in one CT."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import print_results, progress_bar


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a DICOM folder or zip, NRRD, NIfTI or MetaImage")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--series", help="which CT series: its name or UID, thinnest, softest or kernel=NAME")
    add("--lung-mask", type=Path, metavar="FILE", help="your own lung or lobe mask")
    about = "a markups file of points that the lobes' borders must run through"
    add("--fissure-points", type=Path, metavar="FILE", help=about)
    add("--expiration", action="store_true", help="the scan is a breath out, and gets no grade")
    add("--id", default="", help="what the report and results.json call this scan")
    add("--overwrite", action="store_true", help="replace earlier results in DIR")
    options.add_detection(parser)


def run(arguments: Namespace, labels: Path | None = None) -> None:
    from EmphysemaSVMLib.cohort.job import run_job
    from EmphysemaSVMLib.io.sources import ScanFiles

    job = ScanFiles(
        arguments.input,
        arguments.series,
        arguments.lung_mask,
        labels,
        arguments.fissure_points,
        arguments.expiration,
    )
    choices, model = options.choices_from(arguments), options.model_file(arguments)
    with progress_bar() as progress:
        detection = run_job(
            job, choices, arguments.out, arguments.overwrite, progress, [model], arguments.id
        )
    print_results(detection.findings, arguments.out)
