"""Measure labels that you have corrected, as detect measures its own."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli import detect, options


def configure(parser: ArgumentParser) -> None:
    detect.configure(parser)
    about = "a labelmap, a .seg.nrrd, an RTSTRUCT or a DICOM SEG"
    parser.add_argument("--labels", type=Path, required=True, metavar="FILE", help=about)
    options.add_classes(parser)


def run(arguments: Namespace) -> None:
    detect.run(arguments, arguments.labels)
