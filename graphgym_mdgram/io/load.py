"""Files and Python objects to a named graph."""

from collections import Counter
from typing import Any

import pandas as pd
import pyarrow as pa

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import joined_ids, positions, shared_count, union
from graphgym_mdgram.io.edges.edge_list import EdgeList
from graphgym_mdgram.io.edges.kinds import Evidence
from graphgym_mdgram.io.edges.links import build, links_of
from graphgym_mdgram.io.edges.read import EdgeReader
from graphgym_mdgram.io.edges.rows import Rows, read_rows
from graphgym_mdgram.io.features.sides import NodeTables, check_meets, fit_side, joined
from graphgym_mdgram.io.formats.files import is_path
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import DEFAULTS, ReadOptions

_ID_OPTIONS = ("--id-column", "--target-id-column")


@limits.within_memory()
def load_graph(
    edges: Any, features: Any = None, target_features: Any = None, options: ReadOptions = DEFAULTS
) -> NamedGraph:
    """Nodes are numbered in the order of their ids, so the order of rows changes nothing.

    Args:
        features: The node table, or that of a two-sided graph's first side.
        target_features: The node table of the second side.
    """
    named = _read_graph(edges, features, target_features, options)
    pa.default_memory_pool().release_unused()  # or the tables' memory stays with the process
    return named


def _read_graph(
    edges: Any, features: Any, target_features: Any, options: ReadOptions
) -> NamedGraph:
    textual = any(map(is_path, (edges, features, target_features)))
    reader = EdgeReader(options)
    listed = reader.read(edges)
    origin, notes = listed.table.origin, Counter(listed.table.skipped)
    if listed.table.frame.empty:
        raise InputError(f"There are no edges in {origin if is_path(edges) else 'the graph'}.")
    if textual:
        listed = listed.with_text_nodes()
    rows = read_rows(listed, reader.ends(listed), options, textual, notes)
    in_rows = union([rows.source.ids, rows.target.ids])
    limits.check_size(origin, len(in_rows), 0)
    declared = [ids for ids in listed.nodes if ids is not None and len(ids)]
    linked = union([in_rows, *declared]) if declared else in_rows
    tables = NodeTables.open(
        [
            own if own is not None else default
            for own, default in zip((features, target_features), listed.features, strict=True)
        ],
        options,
        linked,
        rows.columns.end_names,
        listed.nodes if listed.is_network else (None, None),
    )

    if options.kind is not None:
        kind, reason = Kind(options.kind), "as given"
    elif target_features is not None:
        kind, reason = Kind.TWO_SIDED, "each side has a node table"
    else:
        evidence = Evidence(listed, rows, in_rows)
        kind, reason = evidence.kind(
            lambda: tables.first_describes(rows.source.ids, rows.target.ids)
        )

    sides = _two_sides(listed, rows) if kind is Kind.TWO_SIDED else [linked]
    described = tables.for_sides(sides, notes)
    for side, nodes in enumerate(described):
        if nodes is not None:
            chosen = bool(options.node_table(side == 1).id_columns)
            check_meets(nodes, sides[side], _ID_OPTIONS[side], chosen)
            sides[side] = union([sides[side], nodes.ids])
    limits.check_size(origin, sum(map(len, sides)), 0)
    fitted = [fit_side(nodes, ids, notes) for nodes, ids in zip(described, sides, strict=True)]
    x = joined(origin, [block for _, block in fitted])
    graph = build(origin, kind, sides, x, *links_of(listed, rows, sides), notes)
    encoders = tuple(encoder for encoder, _ in fitted)
    return NamedGraph(graph, joined_ids(sides), dict(+notes), rows.columns, encoders, reason)


def _two_sides(listed: EdgeList, rows: Rows) -> list[pd.Index]:
    first, second = listed.nodes
    if second is not None:
        return [union([rows.source.ids, first]), union([rows.target.ids, second])]
    if len(first) and shared_count(rows.source.ids, rows.target.ids):
        raise InputError(
            f"{listed.table.origin} cannot be two-sided: some nodes are both sources and targets."
        )
    not_targets = first[positions(rows.target.ids, first) < 0]
    return [union([rows.source.ids, not_targets]), union([rows.target.ids])]
