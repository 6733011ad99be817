"""The arguments of ``mdgram predict``."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.graph import add_layout
from graphgym_mdgram.cli.arguments.model import add_model
from graphgym_mdgram.cli.arguments.values import at_least, input_file, names

HELP = "list each node's likeliest new links or the best of all, or score given pairs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--top", type=at_least(1), metavar="K", help="new links for each node (default: 10)"
    )
    what.add_argument(
        "--best", type=at_least(1), metavar="N", help="new links of the whole graph, each once"
    )
    what.add_argument("--pairs", type=input_file, help="score these pairs, in order")
    parser.add_argument(
        "--for",
        dest="sources",
        metavar="NODES",
        help="only links from these: a file with an id on each line, or ids between commas",
    )
    parser.add_argument("--among", metavar="NODES", help="only links to these, in the same form")
    parser.add_argument("--exclude", type=input_file, metavar="PAIRS", help="never suggest these")
    parser.add_argument("--explain", action="store_true", help="add a column with the reason")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .tsv or .parquet (default: standard output)"
    )
    add_model(parser, fitted="what mdgram fit saved, in place of EDGES")
    add_layout(parser, "--pairs or --exclude", "pairs-").add_argument(
        "--pairs-columns", type=names, metavar="A,B", help="a pair's ends"
    )
