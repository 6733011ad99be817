"""The graph that a command's arguments name."""

import sys
from argparse import Namespace
from pathlib import Path

from graphgym_mdgram.io.graphs import NamedGraph, load_graph
from graphgym_mdgram.io.table import Layout


def read_graph(edges: Path, args: Namespace) -> NamedGraph:
    """Also prints the summary line, on standard error."""
    chosen = None
    if args.id_column or args.feature_columns:
        chosen = [args.id_column or "1", *(args.feature_columns or [])]
    named = load_graph(
        edges,
        args.features,
        Layout(args.columns, args.header, args.delimiter),
        Layout(chosen, args.features_header, args.features_delimiter),
    )
    print(named.summary(), file=sys.stderr)
    return named
