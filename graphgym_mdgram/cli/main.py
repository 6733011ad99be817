"""``mdgram``: parses the arguments, and only then imports the command that they name."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from graphgym_mdgram.errors import exit_on_error
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins

COMMANDS = ("inspect", "predict", "fit", "evaluate", "sample", "report")
_WITH_PLUGINS = ("predict", "fit", "evaluate", "report")
# Installed plugins may be slow to import, so they load only for files that they can have made.
_FILES_OF_PLUGINS = ("model", "fitted", "results")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mdgram", description="Predict a graph's missing links.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"graphgym_mdgram.cli.arguments.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(command)
        if name in _WITH_PLUGINS:
            add_plugin_argument(command)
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
        if args.command in _WITH_PLUGINS:
            installed = any(getattr(args, name, None) for name in _FILES_OF_PLUGINS)
            load_plugins(args.plugin, installed)
        command.run(args)
