"""Score a model on labelled studies."""

import json
from argparse import ArgumentParser, Namespace

from EmphysemaSVMLib.cli import options
from EmphysemaSVMLib.cli.terminal import progress_bar
from EmphysemaSVMLib.core.progress import part


def configure(parser: ArgumentParser) -> None:
    options.add_examples(parser)
    options.add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(arguments: Namespace) -> None:
    from EmphysemaSVMLib.training.evaluation import evaluate
    from EmphysemaSVMLib.training.summary import scores_text

    model = options.model_from(arguments)
    with progress_bar() as progress:
        regions = options.read_examples(arguments, part(progress, 0, 0.7)).regions
        scores = evaluate(regions, model, part(progress, 0.7, 1))
    print(json.dumps(scores, indent=2) if arguments.json else scores_text(scores))
