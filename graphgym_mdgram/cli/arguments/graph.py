"""The arguments that say how to read a graph."""

import argparse

from graphgym_mdgram.cli.arguments.values import at_least, existing_file, names


def add_layout(parser: argparse.ArgumentParser, title: str, prefix: str) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(f"layout of {title} (worked out from the file by default)")
    group.add_argument(
        f"--{prefix}header", action=argparse.BooleanOptionalAction, help="its first row is a header"
    )
    group.add_argument(f"--{prefix}delimiter", metavar="CHAR", help="a character, tab or space")
    return group


def add_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--features",
        type=existing_file,
        metavar="NODES",
        help="node table: an id column, then features",
    )
    parser.add_argument("--seed", type=at_least(0), default=0, help="random seed (default: 0)")
    add_layout(parser, "the edges", "").add_argument(
        "--columns", type=names, metavar="A,B", help="an edge's ends, by name or number from 1"
    )
    nodes = add_layout(parser, "the node table", "features-")
    nodes.add_argument("--id-column", metavar="ID", help="the ids (default: the first column)")
    nodes.add_argument(
        "--feature-columns", type=names, metavar="A,B,...", help="those to use (default: all)"
    )
