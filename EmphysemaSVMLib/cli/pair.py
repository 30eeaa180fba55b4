"""Register two CTs of one patient, and map air trapping or change."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import progress_bar


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("first", type=Path, metavar="FIRST", help="the breath in, or the first visit")
    add("second", type=Path, metavar="SECOND", help="the breath out, or a later visit")
    add("--expiration", action="store_true", help="SECOND is a breath out: map air trapping")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    for prefix, which in (("", "FIRST"), ("second-", "SECOND")):
        add(f"--{prefix}series", help=f"which CT series of {which}, if it has several")
        add(f"--{prefix}lung-mask", type=Path, metavar="FILE", help=f"your own lungs in {which}")
    add("--fissure-points", type=Path, metavar="FILE", help="points on the fissures of FIRST")
    add("--id", default="", help="what the report and pair.json call this pair")
    add("--overwrite", action="store_true", help="replace earlier results in DIR")
    options.add_marking(parser)


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.cohort.job import Choices, run_pair
    from EmphysemaSVMLib.io.sources import ScanFiles
    from EmphysemaSVMLib.reports.pair_table import NOTE, pair_headline, pair_remarks, pair_table
    from EmphysemaSVMLib.reports.table import as_text

    first = ScanFiles(
        arguments.first, arguments.series, arguments.lung_mask, None, arguments.fissure_points
    )
    second = ScanFiles(
        arguments.second,
        arguments.second_series,
        arguments.second_lung_mask,
        expiration=arguments.expiration,
    )
    choices = Choices(options.model_from(arguments), arguments.sensitivity, arguments.overlap)
    with progress_bar() as progress:
        results = run_pair(
            first, second, choices, arguments.out, arguments.overwrite, progress,
            [options.model_file(arguments)], arguments.id,
        ).results  # fmt: skip
    print(
        pair_headline(results),
        *pair_remarks(results),
        as_text(*pair_table(results)),
        f"Written to {arguments.out}. {NOTE}",
        sep="\n\n",
    )
