"""NetworkX's and PyG's graphs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import index_of
from graphgym_mdgram.io.edges.edge_list import EdgeList, adjacency_kind, table_of
from graphgym_mdgram.io.edges.sequences import from_sequence
from graphgym_mdgram.io.formats.objects import plain
from graphgym_mdgram.io.options import ReadOptions

_PYG_ATTRIBUTES = {"edge_weight": "weight", "edge_time": "time", "time": "time"}


def from_networkx(origin: str, network: Any, options: ReadOptions) -> EdgeList:
    """A graph whose nodes all have NetworkX's ``bipartite`` attribute is two-sided."""
    limits.check_size(origin, len(network), 0)
    kind = Kind.DIRECTED if network.is_directed() else Kind.UNDIRECTED
    edges, ids = list(network.edges(data=True)), index_of(network)
    nodes: tuple[pd.Index, pd.Index | None] = ids, None
    attributes = dict(network.nodes(data=True))
    side = dict(network.nodes(data="bipartite"))
    if set(side.values()) == {0, 1} and all(side[u] != side[v] for u, v, _ in edges):
        if options.kind in (None, Kind.TWO_SIDED):
            kind, second = Kind.TWO_SIDED, np.array(list(side.values()), bool)
            edges = [(v, u, own) if side[u] else (u, v, own) for u, v, own in edges]
            nodes = ids[~second], ids[second]
    elif kind is Kind.UNDIRECTED and options.kind not in (None, kind):
        raise InputError(
            f"The edges of {origin} have no direction, so they cannot be {options.kind}. "
            "Use a directed graph, or give every node a 'bipartite' attribute of 0 or 1."
        )
    table = from_sequence(origin, edges, replace(options, layout="edges"))
    first, second_table = (_attributes(attributes, own) for own in nodes)
    return EdgeList(table, True, kind, True, nodes, (first, second_table))


def _attributes(attributes: Mapping[Any, Any], ids: pd.Index | None) -> pd.DataFrame | None:
    """Node attributes as a node table."""
    if ids is None:
        return None
    records = [{key: plain(value) for key, value in attributes[node].items()} for node in ids]
    if not any(records):
        return None
    frame = pd.DataFrame(records, ids.rename("id"))
    frame = frame.drop(columns=["id", "bipartite"], errors="ignore")
    return frame if frame.shape[1] else None


def from_edge_view(origin: str, view: Any, options: ReadOptions) -> EdgeList:
    """``G.edges``, with or without data. A multigraph's keys are not weights."""
    name, edges = type(view).__name__, list(view)
    if "Multi" in name:
        edges = [(*edge[:2], *(own for own in edge[2:] if isinstance(own, dict))) for edge in edges]
    kind = Kind.DIRECTED if name.startswith(("Out", "In")) else Kind.UNDIRECTED
    table = from_sequence(origin, edges, replace(options, layout="edges"))
    return EdgeList(table, True, kind, is_network=True)


def from_data(origin: str, data: Any) -> EdgeList:
    """PyG's ``Data``. Its ``edge_index`` is read as the entries of an adjacency matrix."""
    if getattr(data, "edge_index", None) is None:
        raise InputError("The Data object has no edge_index.")
    return _from_stores(origin, data, [data])


def from_hetero_data(origin: str, data: Any) -> EdgeList:
    """PyG's ``HeteroData`` with one edge type, not counting the reverse of ``ToUndirected``."""
    types = [own for own in data.edge_types if "edge_index" in data[own]]
    types = [
        own
        for own in types
        if (own[2], own[1].removeprefix("rev_"), own[0]) not in types
        or not own[1].startswith("rev_")
    ]
    if len(types) != 1:
        raise InputError(
            f"The HeteroData has {len(types)} edge types, and one is needed. "
            "Choose it with data.edge_type_subgraph([...])."
        )
    source, _, target = types[0]
    sides: list[Any] = [
        data[name] if name in data.node_types else {} for name in dict.fromkeys((source, target))
    ]
    return _from_stores(origin, data[types[0]], sides)


def _from_stores(origin: str, edges: Any, sides: list[Any]) -> EdgeList:
    index = plain(edges.edge_index)
    if index.ndim != 2 or len(index) != 2:
        raise InputError(f"edge_index must be 2 x E, not {index.shape}.")
    limits.check_count(origin, index.shape[1], limits.MAX_ROWS, "edges")
    count = index.shape[1]
    attributes = {
        name: plain(edges[key]).reshape(count)
        for key, name in _PYG_ATTRIBUTES.items()
        if key in edges and edges[key].numel() == count and edges.is_edge_attr(key)
    }
    features = [own["x"] if "x" in own else None for own in sides]  # noqa: SIM401
    ends = [index] if len(sides) == 1 else list(index)
    nodes = [_numbered(origin, own, end) for own, end in zip(sides, ends, strict=True)]
    table = table_of(origin, index[0], index[1], attributes)
    if len(sides) == 1:
        return EdgeList(
            table, True, adjacency_kind(*index), False, (nodes[0], None), (features[0], None)
        )
    return EdgeList(
        table, True, Kind.TWO_SIDED, True, (nodes[0], nodes[1]), (features[0], features[1])
    )


def _numbered(origin: str, store: Any, ends: np.ndarray) -> pd.Index:
    needed = int(ends.max(initial=-1)) + 1
    stated = (
        store["num_nodes"] if "num_nodes" in store else len(store["x"]) if "x" in store else None
    )
    if ends.min(initial=0) < 0 or (stated is not None and stated < needed):
        raise InputError(f"edge_index names nodes that {origin} do not have.")
    limits.check_size(origin, stated or needed, 0)
    return pd.RangeIndex(stated or needed)
