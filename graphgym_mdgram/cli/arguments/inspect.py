"""The arguments of ``mdgram inspect``."""

import argparse

from graphgym_mdgram.cli.arguments.graph import EDGES_HELP, add_reading
from graphgym_mdgram.cli.arguments.values import input_file

HELP = "show how the files are read, without fitting"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("edges", type=input_file, metavar="EDGES", help=EDGES_HELP)
    parser.add_argument("--json", action="store_true", help="print JSON instead of lines")
    add_reading(parser)
