"""Tune and fit a model on labelled studies."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import progress_bar
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_extra
from EmphysemaSVMLib.core.progress import part
from EmphysemaSVMLib.io.files import check_free


def configure(parser: ArgumentParser) -> None:
    options.add_examples(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    add("--report", type=Path, metavar="DIR", help="a folder for training.json and the plots")
    add("--name", default="Custom model", help="what results will call the model")
    add("--overwrite", action="store_true", help="replace an earlier model or report")
    start = parser.add_mutually_exclusive_group().add_argument
    start("--model", type=Path, metavar="FILE", help="refine this instead of the bundled model")
    start(
        "--from-scratch",
        dest="refine",
        action="store_false",
        default=SUPPRESS,
        help="learn from these examples alone",
    )
    options.add_texture(parser, "default")
    options.add_svm(parser).add_argument("--kernel", choices=options.KERNELS, help="the SVM kernel")


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.emphysema.model import bundled_path, is_model, load_model
    from EmphysemaSVMLib.io.receipts import is_ours
    from EmphysemaSVMLib.training.reports import report_files, write_report
    from EmphysemaSVMLib.training.summary import card_text
    from EmphysemaSVMLib.training.trainer import train

    require_extra("train", "sklearn", *["matplotlib"] * bool(arguments.report))
    base = arguments.model and load_model(arguments.model)
    own = {"method": base.method, "kernel": base.detector.kernel.name} if base else {}
    recipe = options.recipe_from(arguments, **own)
    recipe.check_parameters()
    if base and not recipe.refine:
        raise EmphysemaSVMError("The paper preset trains from scratch, so it takes no --model.")
    report = report_files(arguments.report) if arguments.report else []
    start = (arguments.model or bundled_path(recipe.kernel)) if recipe.refine else None
    inputs = chain([start], options.example_files(arguments))
    check_free(
        [arguments.out, *report], arguments.overwrite, inputs,
        ours=lambda path: is_ours(path) if path in report else is_model(path),
    )  # fmt: skip
    with progress_bar() as progress:
        regions = options.read_examples(arguments, part(progress, 0, 0.2)).regions
        training = train(
            regions, recipe, base=base, name=arguments.name, progress=part(progress, 0.2, 1)
        )
    training.model.save(arguments.out)
    if arguments.report:
        write_report(training.report, arguments.report, arguments.overwrite)
    print(f"{card_text(training.model)}\n\nWritten to {arguments.out}.")
