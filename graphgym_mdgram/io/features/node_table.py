"""From any file or object of node features to a table with one row for each node."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import (
    are_numbers,
    as_numbers,
    as_text,
    index_of,
    look_up,
    read_ids,
    shared_count,
    spelled_like,
)
from graphgym_mdgram.io.cells.names import is_id_name, is_unnamed, stem
from graphgym_mdgram.io.cells.numbers import MISSING
from graphgym_mdgram.io.formats.delimited import read_delimited
from graphgym_mdgram.io.formats.files import is_path, opened, read_content
from graphgym_mdgram.io.formats.header import settle_header
from graphgym_mdgram.io.formats.objects import plain
from graphgym_mdgram.io.options import TableOptions
from graphgym_mdgram.io.table import Matrix, Table


@dataclass(frozen=True)
class NodeTable:
    """Row ``r`` of ``table`` describes the node ``ids[r]``, whose id is in column ``key``."""

    table: Table
    key: int
    ids: pd.Index
    features: list[int]

    def rows(self, chosen: np.ndarray) -> "NodeTable":
        table = replace(self.table, frame=self.table.frame.iloc[chosen])
        return replace(self, table=table, ids=self.ids[chosen])


def open_nodes(
    source: Any, options: TableOptions, linked: pd.Index, expected: Sequence[str] = ()
) -> Table | Matrix:
    """A table with its header settled, or an array that has no ids.

    Args:
        linked: The ids in the edges.
        expected: Names that the id column may have.
    """
    origin = "the features"
    if is_path(source):
        with opened(source) as (content, form):
            origin, source = content.origin, read_content(content, form, options, of_nodes=True)
        if form == "text":
            source = read_delimited(origin, source, options)
    source = plain(source)
    if isinstance(source, Table):
        return settle_header(source, options, 1, linked, expected)
    source = _frame_or_array(source)
    if isinstance(source, pd.DataFrame):
        return _frame_table(origin, source, options)
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        return source
    raise InputError(f"Cannot read {origin} from a {type(source).__name__}.")


def _frame_or_array(source: Any) -> Any:
    if isinstance(source, pd.Series):
        return source.rename_axis("id").to_frame()
    if isinstance(source, Mapping):
        values = [plain(value) for value in source.values()]
        if any(isinstance(key, str) and is_id_name(key) for key in source):
            return pd.DataFrame(dict(zip(source, values, strict=True)))
        ids = index_of(source).rename("id")
        if all(isinstance(value, Mapping) for value in values):
            return pd.DataFrame(values, ids)
        if all(np.ndim(value) == 1 and np.asarray(value).dtype.kind in "biuf" for value in values):
            return pd.DataFrame(values, ids)  # with the columns that an array would have
        return pd.Series(values, ids, object).to_frame("features")
    if isinstance(source, list | tuple):
        records = all(isinstance(row, Mapping) for row in source)
        frame = pd.DataFrame([plain(row) for row in source])
        numeric = not records and all(dtype.kind in "biuf" for dtype in frame.dtypes)
        return frame.to_numpy(np.float64) if numeric else frame
    return source


def _frame_table(origin: str, frame: pd.DataFrame, options: TableOptions) -> Table:
    """The ids are in the index if it is named or no count, or if no column could hold them."""
    limits.check_size(origin, len(frame), 0)
    counting = frame.index.name is None and frame.index.dtype.kind in "iu"
    no_ids = all(dtype.kind == "f" for dtype in frame.dtypes) and not any(
        is_id_name(str(name)) for name in frame.columns
    )
    chosen = [name for name in options.id_columns if name != frame.index.name]
    if (no_ids or not counting) and not chosen:
        ids = pd.Series(frame.index.to_flat_index(), name=frame.index.name or "id")
        frame = pd.concat([ids, frame.reset_index(drop=True)], axis=1)
    return Table.of(origin, frame, list(frame.columns))


def array_table(array: Matrix, linked: pd.Index, listed: pd.Index | None) -> Table:
    """An array's rows with the ids that they stand for.

    Args:
        listed: The nodes in a graph object's own order, if the edges came from one.
    """
    origin = "the array of features"
    if array.ndim not in (1, 2):
        raise InputError(f"The features have shape {array.shape}, and must be nodes x columns.")
    count = array.shape[0]
    limits.check_size(origin, count, 0)
    limits.check_count(origin, int(np.prod(array.shape)), limits.MAX_CELLS, "cells")
    dense = np.asarray(array) if isinstance(array, np.ndarray) else array.toarray()
    frame = pd.DataFrame(
        dense.astype(np.float32) if dense.dtype == np.float16 else dense, copy=False
    )
    ids = pd.Series(_row_ids(count, linked, listed))
    return Table.of(origin, pd.concat([ids, frame], axis=1), ["id", *frame.columns])


def _row_ids(count: int, linked: pd.Index, listed: pd.Index | None) -> pd.Index:
    numbered = are_numbers(linked)
    if numbered:
        low, high = as_numbers(linked).min(), as_numbers(linked).max()
        if low >= 0 and high < count:
            return pd.RangeIndex(count)
        if low >= 1 and high == count:
            return pd.RangeIndex(1, count + 1)
    if listed is not None and len(listed) == count and (not numbered or _ascending(listed)):
        return listed
    raise InputError(
        f"Cannot tell which node each of the {count:,} rows of features belongs to, since the ids "
        f"run from '{linked[0]}' to '{linked[-1]}'. Give a table with a column of ids."
    )


def _ascending(ids: pd.Index) -> bool:
    """Then a graph's own order of nodes is also the order of their numbers."""
    return bool((np.diff(as_numbers(ids)) > 0).all())


def id_column(
    table: Table, options: TableOptions, linked: pd.Index, expected: Iterable[str]
) -> int:
    """The first column, unless one called ``id``, or as in the edges, has more of the nodes."""
    if options.id_columns:
        return table.find(options.id_columns[0])
    names, stems = table.names or [], {stem(name) for name in expected} - {""}
    as_in_edges = [column for column, name in enumerate(names) if stem(name) in stems]
    called_id = [at for at, name in enumerate(names) if is_id_name(name) and not is_unnamed(name)]
    first = int(table.width > 1 and table.sample(0).empty)
    unnamed = bool(names) and is_unnamed(names[0])
    candidates = [*as_in_edges, *([*called_id, first] if unnamed else [first, *called_id])]
    if len(set(candidates)) == 1:
        return first

    def coverage(column: int) -> int:
        return shared_count(
            as_text(index_of(table.frame[column].dropna().unique())), as_text(linked)
        )

    return max(candidates, key=coverage)


def node_table(
    table: Table, key: int, options: TableOptions, linked: pd.Index, notes: Counter[str]
) -> NodeTable:
    """One row for each node."""
    if table.frame.empty:
        raise InputError(f"There are no rows in {table.origin}.")
    rest = table.without_totals(key)
    if rest is not table and not shared_count(linked, index_of(table.frame[key].iloc[-1:])):
        table = rest
    column = read_ids(table, [key])[0]
    column = column.renamed(spelled_like(linked, column.ids))
    ids = column.ids.take(column.codes)
    chosen = [table.find(name) for name in options.feature_columns]
    index = [0] if table.names and is_unnamed(table.names[0]) else []
    features = chosen or [own for own in range(table.width) if own not in (key, *index)]
    notes.update(table.skipped)
    nodes = NodeTable(table, key, ids, features)
    return nodes if len(column.ids) == len(ids) else _one_row_each(nodes, linked, notes)


def _one_row_each(nodes: NodeTable, linked: pd.Index, notes: Counter[str]) -> NodeTable:
    repeated = nodes.ids.duplicated(keep=False)
    table, ids = nodes.table, nodes.ids[repeated]
    rows = table.frame[repeated].drop(columns=nodes.key).map(str).assign(id=ids)
    nameless = as_text(ids).str.lower().isin(MISSING) & (look_up(linked, ids) < 0)
    dropped = (
        rows.duplicated([*(own for own in nodes.features if own != nodes.key), "id"]).to_numpy()
        | nameless
    )
    clashes = rows["id"][~dropped].duplicated()
    if clashes.any():
        line = clashes.idxmax()
        earlier = rows.index[rows["id"].isin([rows["id"][line]])][0]
        raise table.error(
            line, f"the node '{rows['id'][line]}' has other features on {table.unit} {earlier}."
        )
    notes["repeated or nameless node rows dropped"] += int(dropped.sum())
    return nodes.rows(np.flatnonzero(~table.frame.index.isin(rows.index[dropped])))
