"""The arguments of the commands that fit a model."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.graph import EDGES_HELP, add_graph
from graphgym_mdgram.cli.arguments.values import at_least, existing_file, input_file


def add_model(parser: argparse.ArgumentParser, fitted: str | None = None) -> None:
    """``fitted`` is the help of ``--fitted``, for a command that can start from a saved fit."""
    count = "?" if fitted else None
    parser.add_argument("edges", nargs=count, type=input_file, metavar="EDGES", help=EDGES_HELP)
    if fitted:
        parser.add_argument("--fitted", type=existing_file, metavar="FILE", help=fitted)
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
