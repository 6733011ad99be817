"""A graph with its nodes' ids, from files, DataFrames, matrices, PyG or NetworkX."""

import os
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.features import standardise
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.io.columns import MISSING, encode
from graphgym_mdgram.io.header import role
from graphgym_mdgram.io.limits import MAX_FEATURE_CELLS, check_size
from graphgym_mdgram.io.read import end_columns, matrix_edges, matrix_nodes, read_file
from graphgym_mdgram.io.table import TEXT, Layout, Table
from graphgym_mdgram.io.write import unescape

DEFAULT = Layout()


@dataclass(frozen=True)
class NamedGraph:
    """Node ``i`` of ``graph`` is ``ids[i]``. ``notes`` counts what was merged or filled in."""

    ids: pd.Index
    graph: Graph
    notes: Counter[str]

    def summary(self) -> str:
        width = 0 if self.graph.x is None else self.graph.x.size(1)
        line = f"{len(self.ids):,} nodes, {self.graph.num_edges:,} edges, {width} features"
        return "; ".join([line, *(f"{what}: {n:,}" for what, n in self.notes.items() if n)])

    def locate(self, pairs: Any, layout: Layout = DEFAULT) -> Tensor:
        """``[2, P]`` node numbers for pairs of ids."""
        table, _ = _edge_table(pairs, layout, "the pairs", self.ids)
        if table.frame.empty:
            return torch.zeros(2, 0, dtype=torch.long)
        columns, ids = end_columns(table, layout), self.ids
        if _is_path(pairs) or ids.inferred_type == "string":
            table, ids = table.with_text(columns), ids.astype(TEXT)
        ends = []
        for values in map(table.ids, columns):
            at = ids.get_indexer(values)
            if (at < 0).any() and _is_path(pairs):  # our own CSV output, read back
                at = np.where(at < 0, ids.get_indexer(unescape(values)), at)
            if (at < 0).any():
                line = values.index[(at < 0).argmax()]
                raise table.error(line, f"the node '{values[line]}' is not in the graph.")
            ends.append(at)
        return torch.from_numpy(np.stack(ends)).long()


def load_graph(
    edges: Any, features: Any = None, layout: Layout = DEFAULT, feature_layout: Layout = DEFAULT
) -> NamedGraph:
    """Nodes are numbered in the order of their ids, so the order of rows changes nothing."""
    textual, extra = _is_path(edges) or _is_path(features), pd.Index([])
    networkx = sys.modules.get("networkx")
    pyg = sys.modules.get("torch_geometric.data")
    if pyg and isinstance(edges, pyg.Data):
        if edges.edge_index is None:
            raise InputError("The Data object has no edge_index.")
        features = edges.x if features is None else features
        check_size("The graph", edges.num_nodes, 0)
        extra, edges = pd.RangeIndex(edges.num_nodes), edges.edge_index
    elif networkx and isinstance(edges, networkx.Graph):
        extra = pd.Index(list(edges), tupleize_cols=False)
        features = _attributes(edges, extra) if features is None else features
        if isinstance(features, np.ndarray | Tensor) and len(features) == len(extra):
            features = pd.DataFrame(np.asarray(features), extra.rename("id"))
        edges = list(edges.edges())
    table, size = _edge_table(edges, layout, "the edges")
    if table.frame.empty:
        raise InputError(f"There are no edges in {table.origin}.")
    columns = end_columns(table, layout)
    table = table.with_text(columns) if textual else table
    extra = pd.RangeIndex(size) if size else extra
    ends = [table.ids(column) for column in columns]
    linked = _distinct([*ends, extra.astype(TEXT) if textual else extra])
    notes: Counter[str] = Counter()
    ids, x = linked, None
    if features is not None:
        ids, x = _features(features, feature_layout, linked, textual, notes)
    index = torch.from_numpy(np.stack([ids.get_indexer(end) for end in ends])).long()
    graph = Graph(len(ids), canonical(index), x)
    check_size(table.origin, graph.num_nodes, graph.num_edges)
    loops = int((index[0] == index[1]).sum())
    merged = {
        "repeated or reversed edges merged": index.size(1) - loops - graph.num_edges,
        "self loops dropped": loops,
        "edge columns ignored": table.width - 2,
    }
    return NamedGraph(ids, graph, Counter(merged) + notes)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _distinct(parts: list[Any]) -> pd.Index:
    joined = pd.concat([pd.Series(part).reset_index(drop=True) for part in parts if len(part)])
    ids = pd.Index(joined.unique(), tupleize_cols=False)
    ids = ids.astype(object) if isinstance(ids, pd.CategoricalIndex) else ids
    with suppress(TypeError):  # ids of mixed types keep their order of appearance
        ids = ids.sort_values()
    if ids.dtype == TEXT and ids.str.isdecimal().all():
        ids = ids[np.argsort(ids.str.len(), kind="stable")]
    return ids


def _edge_table(
    edges: Any, layout: Layout, origin: str, known: pd.Index | None = None
) -> tuple[Table, int]:
    if _is_path(edges):
        known = None if known is None else known.astype(TEXT)
        origin, edges = str(edges), read_file(Path(edges), layout, 2, known)
    if isinstance(edges, Tensor):  # PyG's layout, even for two edges
        if edges.dim() != 2 or len(edges) != 2:
            raise InputError(f"A tensor of {origin} must be 2 x E, not {tuple(edges.shape)}.")
        edges = edges.cpu().numpy().T
    if isinstance(edges, Table):
        return edges, 0
    if isinstance(edges, pd.DataFrame):
        return Table.of(origin, edges), 0
    if isinstance(edges, list | tuple):
        return Table.of(origin, pd.DataFrame(list(edges)), named=False), 0
    if isinstance(edges, np.ndarray) or scipy.sparse.issparse(edges):
        return matrix_edges(origin, edges)
    raise InputError(f"Cannot read {origin} from a {type(edges).__name__}.")


def _attributes(network: Any, ids: pd.Index) -> pd.DataFrame | None:
    """NetworkX node attributes as columns; a vector becomes several."""
    records = [
        {f"{key}.{i}": item for key, value in own.items() for i, item in enumerate(np.ravel(value))}
        for _, own in network.nodes(data=True)
    ]
    return pd.DataFrame(records, ids.rename("id")) if any(records) else None


def _node_table(features: Any, layout: Layout, linked: pd.Index) -> Table:
    origin = "the features"
    if _is_path(features):
        origin, features = str(features), read_file(Path(features), layout, 1, linked)
    if isinstance(features, Table):
        return features
    if isinstance(features, pd.DataFrame):
        counting = features.index.name is None and features.index.dtype.kind in "iu"
        bare = counting and all(dtype.kind == "f" for dtype in features.dtypes)
        indexed = (bare or not counting) and layout.columns is None
        frame = features.reset_index(allow_duplicates=True) if indexed else features
        return Table.of(origin, frame)
    if isinstance(features, Tensor):
        features = features.detach().cpu().to_dense().numpy()
    if isinstance(features, np.ndarray) or scipy.sparse.issparse(features):
        return matrix_nodes(origin, features)
    raise InputError(f"Cannot read {origin} from a {type(features).__name__}.")


def _features(
    features: Any, layout: Layout, linked: pd.Index, textual: bool, notes: Counter[str]
) -> tuple[pd.Index, Tensor | None]:
    """All ids, and their features. ``layout.columns`` is the id column, then any features."""
    table = _node_table(features, layout, linked)
    if table.frame.empty:
        raise InputError(f"There are no rows in {table.origin}.")
    chosen = [table.find(str(name)) for name in layout.columns or []]
    key = chosen[0] if chosen else _id_column(table, linked)
    table = _one_row_each(table.with_text([key]) if textual else table, key, linked, notes)
    own = table.ids(key)
    if not own.isin(linked).any():
        raise table.error(
            own.index[0],
            f"no id in column {table.label(key)}, such as '{own.iloc[0]}', is among the edges' "
            f"ids, such as '{linked[0]}'. Choose the id column with --id-column.",
        )
    ids = _distinct([linked, own])
    check_size(table.origin, len(ids), 0)
    unnamed = 0 if table.names and not table.names[0] else key  # a DataFrame's own index
    rest = [column for column in range(table.width) if column not in (key, unnamed)]
    values = encode(table, chosen[1:] or rest, notes)
    if len(ids) * values.shape[1] > MAX_FEATURE_CELLS:
        raise InputError(f"{table.origin} gives more than {MAX_FEATURE_CELLS:,} feature cells.")
    x = np.tile(values.mean(0), (len(ids), 1))
    x[ids.get_indexer(own)] = values
    notes["nodes without a row of features"] = len(ids) - len(own)
    notes["nodes without edges"] = len(ids) - len(linked)
    return ids, standardise(x)


def _id_column(table: Table, linked: pd.Index) -> int:
    """The first column, unless it is unnamed, or one called ``id`` or so has more of the nodes."""
    names = table.names or []
    called_id = [column for column, name in enumerate(names) if name and not role(name)]
    first = int(table.width > 1 and table.frame[0].isin([""]).all())
    candidates = [*called_id, first] if names and not names[0] else [first, *called_id]
    if len(set(candidates)) == 1:
        return first
    known, texts = linked.astype(TEXT), table.with_text(candidates).frame
    return max(candidates, key=lambda column: known.isin(texts[column]).sum())


def _one_row_each(table: Table, key: int, linked: pd.Index, notes: Counter[str]) -> Table:
    last = table.frame[key].iloc[-1]
    if str(last).lower() in ("total", "grand total", "sum") and last not in linked:
        table = replace(table, frame=table.frame.iloc[:-1])
        notes["rows of totals dropped"] = 1
    repeated = table.ids(key).duplicated(keep=False)
    if not repeated.any():
        return table
    rows = table.frame[repeated]
    nameless = rows[key].astype(TEXT).str.lower().isin(MISSING) & ~rows[key].isin(linked)
    dropped = rows.duplicated() | nameless
    clashes = rows[key][~dropped].duplicated()
    if clashes.any():
        line = clashes.idxmax()
        earlier = rows.index[rows[key].isin([rows[key][line]])][0]
        raise table.error(
            line, f"the node '{rows[key][line]}' has other features on {table.unit} {earlier}."
        )
    notes["repeated or nameless node rows dropped"] = int(dropped.sum())
    return replace(table, frame=table.frame.drop(rows.index[dropped]))
