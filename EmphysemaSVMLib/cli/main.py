"""The entry point. Commands import the library only when they run, so `--help` is instant."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from EmphysemaSVMLib.cli import (
    batch,
    compare,
    demo,
    detect,
    evaluate,
    features,
    measure,
    model,
    pair,
    train,
)
from EmphysemaSVMLib.cli.terminal import in_options
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.memory import LEAN_NUMPY, memory_explained
from EmphysemaSVMLib.core.version import __version__

_COMMANDS = (demo, detect, measure, pair, batch, train, compare, evaluate, features, model)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="emphysema-svm",
        description="Find emphysema in chest CT by its texture. For research, not diagnosis.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    for name, value in LEAN_NUMPY.items():
        os.environ.setdefault(name, value)
    # Redirected output on Windows may be unable to encode characters such as σ.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A scheduler's stop must clear up as Ctrl+C does: temporary folders hold a patient's images.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with memory_explained():
            return arguments.run(arguments) or 0
    except EmphysemaSVMError as error:
        print(f"error: {in_options(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, usual)
