"""Segment and measure emphysema in a cohort. Run it again to resume."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import in_options, progress_bar


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        type=Path,
        metavar="FOLDER_OR_MANIFEST",
        help="a folder of scans, or a CSV with the column image and any of id, subject, visit, "
        "phase, series, lung_mask, labels, fissure_points, lobes_review, reader_grade",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--jobs", type=int, default=1, metavar="N", help="scans at once (default: %(default)s)")
    add(
        "--shard",
        type=_shard,
        default=(1, 1),
        metavar="I/N",
        help="do only part I of N, counted from 1; the parts may run at once into one DIR",
    )
    add("--overwrite", action="store_true", help="redo every scan, and keep no earlier results")
    about = "for studies with several reconstructions: thinnest, softest or kernel=NAME"
    add("--series", metavar="RULE", help=about)
    about = "carry this column of the manifest, although it may identify a patient"
    add("--keep-column", action="append", default=[], metavar="NAME", help=about)
    options.add_detection(parser)
    options.add_classes(parser)


def _shard(text: str) -> tuple[int, int]:
    try:
        number, shards = map(int, text.split("/"))
    except ValueError:
        raise ArgumentTypeError("write it as I/N, such as 1/8") from None
    return number, shards


def run(arguments: Namespace) -> int:
    from EmphysemaSVMLib.cohort.batch import run_batch

    with progress_bar() as progress:
        batch = run_batch(
            arguments.input,
            arguments.out,
            options.choices_from(arguments, arguments.series),
            keep_columns=arguments.keep_column,
            jobs=arguments.jobs,
            shard=arguments.shard,
            overwrite=arguments.overwrite,
            progress=progress,
            other_inputs=[options.model_file(arguments)],
        )
    for name, reason in batch.failures.items():
        print(f"failed: {name}: {in_options(reason)}", file=sys.stderr)
    print(in_options(batch))
    print(f"Written to {arguments.out}: start at index.html. For research, not diagnosis.")
    return 1 if batch.failures else 0
