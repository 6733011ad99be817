"""The arguments of ``mdgram report``."""

import argparse
from pathlib import Path

from graphgym_mdgram.cli.arguments.values import existing_file

HELP = "draw tables and figures from the results of experiments"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", type=Path, nargs="+", metavar="RESULTS", help="a folder, or a report's .json.gz"
    )
    parser.add_argument(
        "--compare",
        action="append",
        default=[],
        metavar="METHOD",
        help="the subject of the paired tests and the bold curves; may be repeated "
        "(default: your own methods, or else MD-Gram+ and MD-Gram)",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", type=Path, metavar="DIR", help="default: RESULTS_report")
    where.add_argument(
        "--into",
        type=existing_file,
        metavar="PAGE",
        help="instead, fill a Markdown page's marked places",
    )
