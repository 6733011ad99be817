"""The arguments that say how to read a graph."""

import argparse

from graphgym_mdgram.cli.arguments.values import at_least, input_file, names

EDGES_HELP = "a table, matrix or graph file in any usual format, or - for standard input"


def add_layout(parser: argparse.ArgumentParser, title: str, prefix: str) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(f"layout of {title} (worked out from the file by default)")
    group.add_argument(
        f"--{prefix}header", action=argparse.BooleanOptionalAction, help="its first row is a header"
    )
    group.add_argument(f"--{prefix}delimiter", metavar="CHAR", help="a character, tab or space")
    group.add_argument(f"--{prefix}sheet", metavar="NAME", help="the sheet of a workbook")
    return group


def add_graph(parser: argparse.ArgumentParser) -> None:
    """The seed, and every reading option."""
    parser.add_argument("--seed", type=at_least(0), default=0, help="random seed (default: 0)")
    add_reading(parser)


def add_reading(parser: argparse.ArgumentParser) -> None:
    graph = parser.add_argument_group("the graph (worked out from the file by default)")
    graph.add_argument("--kind", choices=("undirected", "directed", "two-sided"))
    graph.add_argument(
        "--columns", type=names, metavar="A,B", help="an edge's ends, by name or number from 1"
    )
    graph.add_argument("--label", metavar="COL", help="1 for a link, 0 for a non-link; or none")
    graph.add_argument("--weight", metavar="COL", help="a link's weight or rating; or none")
    graph.add_argument("--time", metavar="COL", help="when a link occurred; or none")
    edges = add_layout(parser, "the edges", "")
    edges.add_argument(
        "--layout",
        choices=("edges", "matrix", "lists", "rows"),
        help="an edge a row, an adjacency matrix, a node and its neighbours a row, or 2 x E",
    )
    edges.add_argument(
        "--encoding", metavar="NAME", help="of all text files, such as cp1252 (default: UTF-8)"
    )
    _add_node_table(parser, "the node table", "", "an id column, then features")
    _add_node_table(
        parser, "the second side's node table", "target-", "the same, for a two-sided graph"
    )


def _add_node_table(parser: argparse.ArgumentParser, title: str, prefix: str, what: str) -> None:
    group = add_layout(parser, title, f"{prefix}features-")
    group.add_argument(f"--{prefix}features", type=input_file, metavar="NODES", help=what)
    group.add_argument(
        f"--{prefix}id-column", metavar="ID", help="the ids (default: the first column)"
    )
    group.add_argument(
        f"--{prefix}feature-columns",
        type=names,
        metavar="A,B,...",
        help="those to use (default: all)",
    )
