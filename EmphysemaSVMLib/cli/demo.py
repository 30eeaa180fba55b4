"""Run everything on a synthetic chest phantom."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from EmphysemaSVMLib.cli.terminal import print_results, progress_bar

_PHANTOM = "synthetic-phantom.nrrd"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("emphysema-svm-demo"),
        metavar="DIR",
        help="the folder for the phantom and its results (default: %(default)s)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace other results in DIR")


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.analysis import detect
    from EmphysemaSVMLib.anatomy.phantom import chest_phantom
    from EmphysemaSVMLib.io.files import check_free, staged
    from EmphysemaSVMLib.reports.export import result_files, write_image, write_results

    overwrite = arguments.overwrite or _is_demo(arguments.out)
    check_free(result_files(arguments.out), overwrite)
    check_free([arguments.out / _PHANTOM], overwrite, ours=_is_phantom)
    with progress_bar() as progress:
        progress(0, "Making the phantom")
        image = chest_phantom().image
        detection = detect(image, progress=progress)
        write_results(detection, arguments.out, overwrite)
        with staged(arguments.out) as scratch:
            write_image(image, scratch / _PHANTOM)
    print_results(detection.findings, arguments.out)


def _is_demo(folder: Path) -> bool:
    """A demo may replace an earlier demo, but never the results of a real scan."""
    results = folder / "results.json"
    return results.is_file() and b'"synthetic": true' in results.read_bytes()


def _is_phantom(path: Path) -> bool:
    from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY

    with path.open("rb") as file:
        return SYNTHETIC_KEY.encode() in file.read(2048)
