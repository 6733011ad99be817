"""The arguments of ``mdgram fit``."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.model import add_model

HELP = "fit once and save, for mdgram predict --fitted; or add to a saved fit"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the saved fit")
    add_model(parser, fitted="add EDGES and --features to this saved fit, which may be --out")
