"""Write the named features of every labelled tile to a CSV file."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import progress_bar
from EmphysemaSVMLib.core.progress import part
from EmphysemaSVMLib.io.files import check_free, staged
from EmphysemaSVMLib.io.spreadsheet import write_rows


def configure(parser: ArgumentParser) -> None:
    options.add_examples(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier file")
    options.add_texture(parser, "default")


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.training.feature_table import feature_table

    recipe = options.recipe_from(arguments)
    check_free(
        [arguments.out], arguments.overwrite, options.example_files(arguments), ours=_is_table
    )
    with progress_bar() as progress:
        manifest = options.read_examples(arguments, part(progress, 0, 0.6))
        header, rows = feature_table(manifest, recipe, part(progress, 0.6, 1))
    with staged(arguments.out.parent) as scratch:
        write_rows(scratch / arguments.out.name, header, rows)
    print(f"Written to {arguments.out}.")


def _is_table(path: Path) -> bool:
    """Whether it begins as a table of ours does."""
    with path.open("rb") as file:
        return bool(
            re.match(
                rb"image,subject,class,region,(sgldm|glrlm|gldm|density|holes|lesions)_",
                file.read(64),
            )
        )
