"""Segment and measure emphysema in one CT."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import print_results, progress_bar
from EmphysemaSVMLib.files import check_free
from EmphysemaSVMLib.progress import part


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a DICOM folder, or NRRD, NIfTI or MetaImage")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--lung-mask", type=Path, metavar="FILE", help="your own lung mask")
    add("--overwrite", action="store_true", help="replace earlier results in DIR")
    options.add_detection(parser)


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.ct.reading import read_ct, read_image
    from EmphysemaSVMLib.detection import detect
    from EmphysemaSVMLib.results.export import result_files, write_results

    check_free(result_files(arguments.out), arguments.overwrite)
    model = options.model_from(arguments)
    with progress_bar() as progress:
        progress(0, "Reading")
        mask = read_image(arguments.lung_mask) if arguments.lung_mask else None
        detection = detect(
            read_ct(arguments.input),
            model,
            mask,
            sensitivity=arguments.sensitivity,
            overlap=arguments.overlap,
            progress=part(progress, 0.2, 0.9),
        )
        progress(0.9, "Writing")
        write_results(detection, arguments.out, arguments.overwrite)
    print_results(detection.results, arguments.out)
