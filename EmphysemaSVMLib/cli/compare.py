"""Compare three feature sets and three SVM kernels, as in the paper's Table 1."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import progress_bar
from EmphysemaSVMLib.core.errors import require_extra
from EmphysemaSVMLib.core.progress import part
from EmphysemaSVMLib.io.files import check_free, explained


def configure(parser: ArgumentParser) -> None:
    options.add_examples(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for comparison.csv and the plots")
    add("--overwrite", action="store_true", help="replace an earlier comparison")
    options.add_texture(parser, "paper", feature_sets=False)
    options.add_svm(parser)


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.reports.table import as_text
    from EmphysemaSVMLib.training.comparison import compare, comparison_table
    from EmphysemaSVMLib.training.reports import comparison_files, write_comparison
    from EmphysemaSVMLib.training.summary import score_sets

    require_extra("train", "sklearn", "matplotlib")
    recipe = options.recipe_from(arguments)
    with explained("write to", arguments.out):
        files = [*comparison_files(arguments.out), *arguments.out.glob("*_*_*_contour.png")]
    check_free(files, arguments.overwrite, options.example_files(arguments))
    with progress_bar() as progress:
        regions = options.read_examples(arguments, part(progress, 0, 0.05)).regions
        reports = compare(regions, recipe, part(progress, 0.05, 1))
    write_comparison(reports, arguments.out, arguments.overwrite)
    *_, (title, _) = score_sets(reports[0])
    print(title, as_text(*comparison_table(reports), number="{:.4g}"), sep="\n\n", end="\n\n")
    shared = [note for note in reports[0]["notes"] if all(note in r["notes"] for r in reports)]
    own = [f"{r['name']}: {note}" for r in reports for note in r["notes"] if note not in shared]
    print(*shared, *own, f"Written to {arguments.out}.", sep="\n")
