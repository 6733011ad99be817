"""The arguments of ``mdgram evaluate``."""

import argparse

from graphgym_mdgram.cli.arguments.model import add_model
from graphgym_mdgram.cli.arguments.values import at_least, share

HELP = "hide some edges, and see how many the lists find, beside simple rivals"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hide",
        type=share,
        default=0.1,
        help="share of edges to hide or, with times, of the latest rows (default: 0.1)",
    )
    parser.add_argument(
        "--top", type=at_least(1), default=10, metavar="K", help="length of a list (default: 10)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_model(parser)
