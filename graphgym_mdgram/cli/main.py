"""``mdgram``: parses the arguments, and only then imports the command that they name."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from graphgym_mdgram.errors import exit_on_error

COMMANDS = ("predict", "evaluate", "sample", "report")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mdgram", description="Predict a graph's missing links.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"graphgym_mdgram.cli.arguments.{name}")
        module.add_arguments(commands.add_parser(name, help=module.HELP, description=module.HELP))
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    gc.disable()  # importing makes a million lasting objects; scanning them costs a second
    try:
        command = import_module(f"graphgym_mdgram.cli.{args.command}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
        gc.enable()
    with exit_on_error():
        command.run(args)
