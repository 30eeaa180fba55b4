"""Print a model's card: its settings, parameters and scores."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="default: the bundled one"
    )


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.emphysema.model import bundled_model, load_model
    from EmphysemaSVMLib.training.summary import card_text

    print(card_text(load_model(arguments.file) if arguments.file else bundled_model()))
