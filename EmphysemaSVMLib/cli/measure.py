"""Measure labels that you have corrected, as detect measures its own."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import detect


def configure(parser: ArgumentParser) -> None:
    detect.configure(parser)
    about = "an edited labels.nrrd or emphysema.seg.nrrd"
    parser.add_argument("--labels", type=Path, required=True, metavar="FILE", help=about)


def run(arguments: Namespace) -> None:
    detect.run(arguments, arguments.labels)
