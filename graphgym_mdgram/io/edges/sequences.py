"""Python's own containers: lists of edges, a pair of columns, records, and dicts."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import index_of
from graphgym_mdgram.io.cells.names import ROLES, pairing
from graphgym_mdgram.io.edges.edge_list import table_of
from graphgym_mdgram.io.edges.matrices import MAX_LIST_WIDTH
from graphgym_mdgram.io.formats.objects import plain
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.table import Table


def from_sequence(origin: str, edges: Iterable[Any], options: ReadOptions) -> Table:
    """Edges one by one, ``(sources, targets)``, records, or a single pair."""
    items = list(islice(edges, limits.MAX_ROWS + 1))
    limits.check_count(origin, len(items), limits.MAX_ROWS, "rows")
    if not items:
        return table_of(origin, [], [], {})
    if all(isinstance(item, Mapping) for item in items):
        names = list(dict.fromkeys(name for record in items for name in record))
        return _of_columns(origin, [[own.get(name) for own in items] for name in names], names)
    if not isinstance(items[0], tuple | list):
        items = [plain(item) for item in items]
    if not all(map(_is_sequence, items)):
        if isinstance(edges, tuple) and len(items) == 2 and not any(map(_is_sequence, items)):
            return _of_columns(origin, [[item] for item in items])
        odd = next(item for item in items if not _is_sequence(item))
        raise InputError(f"Each of {origin} must be a pair of ids, and {odd!r} is not.")
    lengths = {len(item) for item in items}
    if len(lengths) > 1:
        raise InputError(
            f"The items of {origin} differ in length, from {min(lengths)} to {max(lengths)}."
        )
    if options.layout == "rows" or (options.layout is None and _are_columns(origin, edges, items)):
        return _of_columns(origin, items)
    columns = list(zip(*items, strict=True))
    if len(columns) == 3 and all(isinstance(own, Mapping) for own in columns[2]):
        names = list(dict.fromkeys(name for own in columns[2] for name in own))
        attributes = [[own.get(name) for own in columns[2]] for name in names]
        return _of_columns(origin, [*columns[:2], *attributes], ["", "", *names])
    fields = getattr(items[0], "_fields", ())  # a named tuple's
    return _of_columns(origin, columns, fields)


def from_mapping(origin: str, edges: Mapping[Any, Any], options: ReadOptions) -> Table:
    """Named columns, each node's neighbours, or a weight for each pair."""
    keys, values = list(edges), [plain(value) for value in edges.values()]
    nested = [_is_sequence(own) or isinstance(own, Mapping) for own in values]
    if any(nested) and (
        not all(nested)
        or not all(isinstance(cell, Hashable) for own in values for cell in islice(own, 1))
    ):
        raise InputError(f"The dict of {origin} holds neither columns nor each node's neighbours.")
    if not any(nested):
        if all(isinstance(key, tuple) and len(key) == 2 for key in keys):
            return from_sequence(origin, [(*key, {"weight": edges[key]}) for key in keys], options)
        return _of_columns(origin, [[value] for value in values], keys)
    fields = values[0] if all(isinstance(own, Mapping) for own in values) else ()
    are_records = _name_ends(fields) or any(name in fields for name in options.columns or ())
    if options.layout is None and are_records:
        return from_sequence(origin, values, options)
    named = _name_ends(keys) or options.columns
    if options.layout == "edges" or (options.layout is None and named):
        columns = [list(own.values()) if isinstance(own, Mapping) else own for own in values]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns of {origin} differ in length.")
        return _of_columns(origin, columns, keys)
    regular = len(keys) <= MAX_LIST_WIDTH and len({len(own) for own in values}) == 1
    if (
        options.layout is None
        and regular
        and not any(node in edges for own in values for node in own)
    ):
        raise InputError(
            f"Cannot tell whether the dict of {origin} holds columns or each node's neighbours. "
            "Give layout='edges' or layout='lists'."
        )
    lists = pd.Series([_neighbours(own) for own in values], dtype=object)
    return Table.of(origin, pd.DataFrame({0: _column(keys), 1: lists}))


def _neighbours(entries: Iterable[Any]) -> list[Any]:
    """A dict of numbers is a row of a matrix, where 0 and NaN are no edge."""
    if not isinstance(entries, Mapping):
        return list(entries)
    empty = {
        node for node, own in entries.items() if isinstance(own, Real) and (own == 0 or own != own)
    }
    return [node for node in entries if node not in empty]


def _name_ends(keys: Iterable[Any]) -> bool:
    names = [key for key in islice(keys, MAX_LIST_WIDTH) if isinstance(key, str)]
    return any(pairing(one, other) in ROLES for one in names for other in names)


def _is_sequence(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.ndim > 0
    return isinstance(item, tuple | list | set | frozenset | range | pd.Series | pd.Index)


def _are_columns(origin: str, container: Any, items: list[Any]) -> bool:
    """Whether a few equally long sequences are the columns of the edges, not edges."""
    count, length = len(items), len(items[0])
    if not 2 <= count <= MAX_LIST_WIDTH:
        return False
    if isinstance(items[0], pd.Series | pd.Index):
        return True
    if isinstance(container, tuple) and not isinstance(items[0], tuple) and count == 2:
        return True  # (sources, targets)
    if length == 2 or (
        length > 2 and any(isinstance(own[-1], Mapping) for own in map(list, items))
    ):
        return False
    if length > MAX_LIST_WIDTH or length < 2:
        return True
    if count > 2 or len({type(value) for item in items for value in item}) > 1:
        return False  # ends, and then a weight
    if isinstance(items[0], tuple):
        raise InputError(
            f"Cannot tell whether {origin} are two edges with weights, or {length} sources and "
            "their targets. Give layout='edges' or layout='rows'."
        )
    return True  # edge_index.tolist()


def _column(values: Any) -> pd.Series:
    """Each value keeps its type: pandas would make floats of large whole numbers beside a gap."""
    if isinstance(values, np.ndarray | pd.Series | pd.Index) and values.ndim == 1:
        return pd.Series(values).reset_index(drop=True)
    cells = (value.item() if getattr(value, "ndim", None) == 0 else value for value in values)
    return pd.Series(index_of(cells))


def _of_columns(origin: str, columns: Iterable[Any], names: Iterable[Any] = ()) -> Table:
    frame = pd.DataFrame(dict(enumerate(map(_column, columns))))
    return Table.of(origin, frame, list(names))
