"""The arguments of ``mdgram sample``."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.graph import add_graph
from graphgym_mdgram.cli.arguments.values import at_least

HELP = "cut a domain folder from a large graph by random walks"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="an edge file, an OGB name (ogbn-products), MUSAE:NAME or a PyG class (Yelp)",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--root", type=Path, default="downloads", help="where downloads lie (default: downloads)"
    )
    parser.add_argument("--graphs", type=at_least(1), default=5, help="graphs to cut (default: 5)")
    parser.add_argument(
        "--nodes", type=at_least(2), default=2000, help="nodes in each graph (default: 2000)"
    )
    parser.add_argument(
        "--svd", type=at_least(1), metavar="WIDTH", help="reduce the features to this width"
    )
    add_graph(parser)
