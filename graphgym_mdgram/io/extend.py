"""Adding edges and nodes to a graph that has been read."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import joined_ids, positions, spelled_like, union
from graphgym_mdgram.io.cells.names import PURPOSES
from graphgym_mdgram.io.edges.columns import Columns
from graphgym_mdgram.io.edges.edge_list import EdgeList, table_of
from graphgym_mdgram.io.edges.links import Links, build, links_of
from graphgym_mdgram.io.edges.read import EdgeReader
from graphgym_mdgram.io.edges.rows import Rows, read_rows
from graphgym_mdgram.io.features.fitted import NodeFeatures, spread_rows
from graphgym_mdgram.io.features.node_table import NodeTable
from graphgym_mdgram.io.features.sides import NodeTables, joined
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import DEFAULTS, NO_COLUMN, ReadOptions
from graphgym_mdgram.io.table import Table


def extend(
    named: NamedGraph,
    edges: Any,
    features: Any = None,
    target_features: Any = None,
    options: ReadOptions = DEFAULTS,
) -> tuple[NamedGraph, Tensor]:
    """The larger graph, and the number that each of the old nodes has in it.

    Args:
        edges: Read with the graph's own kind and columns. ``None`` or empty for none.
        features: Rows for new nodes, or to replace those of old ones. The stored encoders turn
            them into features.
    """
    old, notes = named.graph, Counter(named.notes)
    if options.kind not in (None, old.kind):
        raise InputError(f"The graph is {old.kind}, so what is added cannot be {options.kind}.")
    listed, rows = _new_rows(named, edges, options, notes)
    ends = [[rows.source.ids], [rows.target.ids]]
    for side, declared in enumerate(listed.nodes):
        if declared is not None:
            ends[side].append(spelled_like(named.sides[-side], declared))
    parts = ends if len(named.sides) == 2 else [ends[0] + ends[1]]
    sides = [union([ids, *new]) for ids, new in zip(named.sides, parts, strict=True)]

    encoders = list(named.encoders or [None] * len(sides))
    sources = [features, target_features]
    for side, encoder in enumerate(encoders):
        if sources[side] is None and encoder is not None:
            sources[side] = listed.features[side]
    described = _new_nodes(named, sides, sources, options, notes)
    sides = [
        ids if own is None else union([ids, own.ids])
        for ids, own in zip(sides, described, strict=True)
    ]
    limits.check_size("The graph", sum(map(len, sides)), 0)
    moved = [positions(new, ids) for new, ids in zip(sides, named.sides, strict=True)]
    old_to_new = np.concatenate([own + side * len(sides[0]) for side, own in enumerate(moved)])

    blocks = _old_blocks(named, encoders)
    for side, (ids, nodes) in enumerate(zip(sides, described, strict=True)):
        encoders[side], blocks[side] = _grown(
            encoders[side], blocks[side], moved[side], ids, nodes, notes
        )
    links, non_links = links_of(listed, rows, sides)
    if old.non_links is not None:
        known = old_to_new[old.non_links.cpu().numpy()]
        non_links = known if non_links is None else np.concatenate([known, non_links], axis=1)
    x, earlier = joined("The graph", blocks), _old_links(old, old_to_new)
    graph = build("The graph", old.kind, sides, x, links, non_links, notes, earlier)
    larger = replace(
        named, graph=graph, ids=joined_ids(sides), notes=dict(+notes), encoders=tuple(encoders)
    )
    return larger, torch.from_numpy(old_to_new)


def _new_rows(
    named: NamedGraph, edges: Any, options: ReadOptions, notes: Counter[str]
) -> tuple[EdgeList, Rows]:
    columns, names = named.columns, named.columns.end_names
    reader = EdgeReader(options, known=named.ids, expected=names if all(names) else ())
    listed = reader.read([] if edges is None else edges)
    table = listed.table
    if table.frame.empty:
        listed = replace(listed, table=table_of(table.origin, [], [], {}))
        ends, chosen = [0, 1], DEFAULTS
    else:
        as_before = _columns_as_before(columns, table)
        unset = {name: own for name, own in as_before.items() if getattr(options, name) is None}
        chosen = replace(options, **unset)
        ends = replace(reader, options=chosen).ends(listed)
    notes.update(table.skipped)
    rows = read_rows(listed, ends, chosen, False, notes, columns.day_first)
    source = rows.source.renamed(spelled_like(named.sides[0], rows.source.ids))
    target = rows.target.renamed(spelled_like(named.sides[-1], rows.target.ids))
    return listed, replace(rows, source=source, target=target)


def _columns_as_before(columns: Columns, table: Table) -> dict[str, Any]:
    """The options that read a new table's columns as the graph's own were read."""
    keys = {purpose: getattr(columns, purpose) for purpose in ("source", "target", *PURPOSES)}
    keys = {purpose: key for purpose, key in keys.items() if key is not None}
    old = [*keys.values(), *columns.left_out]
    by_number = table.width == len(old) and not any(table.names or [])
    found = [key for key in old if (table.matches(key) if isinstance(key, str) else by_number)]
    present = {purpose: key for purpose, key in keys.items() if key in found}
    options: dict[str, Any] = {}
    if "source" in present and "target" in present:
        options["columns"] = [present["source"], present["target"]]
    had = [purpose for purpose in PURPOSES if purpose in keys]
    if not table.names and table.width == 3 and len(had) == 1:  # bare triples
        return options | dict.fromkeys(PURPOSES, NO_COLUMN) | {had[0]: 3}
    absent = NO_COLUMN if "source" in present and len(found) == table.width else None
    return options | {purpose: present.get(purpose, absent) for purpose in PURPOSES}


def _new_nodes(
    named: NamedGraph,
    sides: list[pd.Index],
    sources: list[Any],
    options: ReadOptions,
    notes: Counter[str],
) -> list[NodeTable | None]:
    if all(source is None for source in sources):
        return [None] * len(sides)
    names = named.columns.end_names
    for side, encoder in enumerate(named.encoders):
        if encoder is not None and isinstance(encoder.id_column, str):
            names[side] = encoder.id_column
    tables = NodeTables.open(sources, options, union(sides), names)
    described = tables.for_sides(sides, notes)
    has_encoder = [own is not None for own in named.encoders]
    if has_encoder == [False, True] and described[1] is None:  # as it was when the graph was read
        described.reverse()
    return [
        None if own is None else replace(own, ids=spelled_like(ids, own.ids))
        for own, ids in zip(described, sides, strict=True)
    ]


def _old_blocks(named: NamedGraph, encoders: list[NodeFeatures | None]) -> list[np.ndarray]:
    """Each side's own rows and columns of the features."""
    graph = named.graph
    x = np.zeros((graph.num_nodes, 0), np.float32) if graph.x is None else graph.x.cpu().numpy()
    if len(encoders) == 1:
        return [x]
    if encoders[0] is None:  # then its columns are those that it fills
        width = int(np.flatnonzero(x[: graph.num_sources].any(axis=0)).max(initial=-1)) + 1
    else:
        width = len(encoders[0].scale)
    return [x[: graph.num_sources, :width], x[graph.num_sources :, width:]]


def _grown(
    fitted: NodeFeatures | None,
    old: np.ndarray,
    moved: np.ndarray,
    ids: pd.Index,
    nodes: NodeTable | None,
    notes: Counter[str],
) -> tuple[NodeFeatures | None, np.ndarray]:
    """One side's encoders and features, with its old rows moved and its new rows encoded."""
    x = np.zeros((len(ids), old.shape[1]), np.float32)
    x[moved] = old
    if fitted is None:
        if nodes is not None and nodes.features:
            raise InputError(
                "The graph has no stored encoders for these features. "
                "Fit it again with its whole node table."
            )
        return None, x
    terms, has_row = spread_rows(fitted.terms, moved, len(ids)), np.zeros(len(ids), bool)
    has_row[moved] = True
    if nodes is not None and nodes.features:
        numbers = positions(ids, nodes.ids)
        x[numbers], new_terms = fitted.transform(nodes.table, notes)
        kept = np.setdiff1d(np.arange(len(ids)), numbers, assume_unique=True)
        terms = spread_rows(terms[kept], kept, len(ids)) + spread_rows(new_terms, numbers, len(ids))
        has_row[numbers] = True
    notes["nodes without a row of features"] += int((~has_row).sum())
    return replace(fitted, terms=terms), x


def _old_links(graph: Graph, old_to_new: np.ndarray) -> Links:
    events = graph.events
    if events is None:
        pairs, weights, times = graph.edges, graph.weights, None
    else:
        pairs, weights, times = graph.edges[:, events.edge], events.weights, events.times
    values = (None if own is None else own.cpu().numpy() for own in (weights, times))
    return Links(old_to_new[pairs.cpu().numpy()], *values)
