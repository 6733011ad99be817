"""The arguments of ``mdgram evaluate``."""

import argparse

from graphgym_mdgram.cli.arguments.model import add_model
from graphgym_mdgram.cli.arguments.values import share

HELP = "hide some edges, and see how well they are predicted"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hide", type=share, default=0.1, help="share of edges to hide (default: 0.1)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_model(parser)
