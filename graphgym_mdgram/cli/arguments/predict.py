"""The arguments of ``mdgram predict``."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.graph import add_layout
from graphgym_mdgram.cli.arguments.model import add_model
from graphgym_mdgram.cli.arguments.values import at_least, existing_file, names

HELP = "score given pairs, or list each node's likeliest new links"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--pairs", type=existing_file, help="score these pairs, in order")
    what.add_argument(
        "--top", type=at_least(1), metavar="K", help="new links for each node (default: 10)"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .tsv or .parquet (default: standard output)"
    )
    add_model(parser)
    add_layout(parser, "the pairs", "pairs-").add_argument(
        "--pairs-columns", type=names, metavar="A,B", help="a pair's ends"
    )
