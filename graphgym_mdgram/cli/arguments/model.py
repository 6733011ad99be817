"""The arguments of the commands that fit a model."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.graph import EDGES_HELP, add_graph
from graphgym_mdgram.cli.arguments.values import at_least, input_file


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("edges", type=input_file, metavar="EDGES", help=EDGES_HELP)
    parser.add_argument(
        "--model", type=Path, help="a model from run/main.py (default: pretrained MD-Gram+)"
    )
    parser.add_argument(
        "--updates", type=at_least(0), help="the most updates (default: as many as help)"
    )
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="default: CUDA if there is one",
    )
    add_graph(parser)
