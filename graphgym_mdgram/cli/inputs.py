"""The graph that a command's arguments name."""

import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

import pyarrow as pa

from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import ReadOptions


def graph_options(args: Namespace) -> ReadOptions:
    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})


def pair_options(args: Namespace) -> ReadOptions:
    """How to read a file of pairs."""
    return ReadOptions(
        columns=args.pairs_columns,
        header=args.pairs_header,
        delimiter=args.pairs_delimiter,
        sheet=args.pairs_sheet,
        encoding=args.encoding,
    )


def read_graph(edges: Path, args: Namespace) -> NamedGraph:
    """Also prints the summary line, on standard error."""
    # Arrow's own allocator keeps some of what it frees. The system's lets the model reuse it.
    pa.set_memory_pool(pa.system_memory_pool())
    named = load_graph(edges, args.features, args.target_features, graph_options(args))
    print(named.summary(), file=sys.stderr)
    return named
