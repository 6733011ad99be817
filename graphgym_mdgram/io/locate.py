"""Finding the pairs and nodes that a user names among a graph's ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.cells.ids import IdColumn, index_of, joined_ids, look_up, read_ids
from graphgym_mdgram.io.cells.names import is_node_name
from graphgym_mdgram.io.edges.read import EdgeReader
from graphgym_mdgram.io.features.node_table import id_column, open_nodes
from graphgym_mdgram.io.formats.delimited import NO_DELIMITER, read_delimited
from graphgym_mdgram.io.formats.files import is_path, opened, read_content
from graphgym_mdgram.io.formats.objects import plain
from graphgym_mdgram.io.options import ReadOptions, TableOptions
from graphgym_mdgram.io.table import TEXT, Table
from graphgym_mdgram.io.write import unescape


def find_pairs(
    sides: Sequence[pd.Index], names: Sequence[str], pairs: Any, options: ReadOptions
) -> np.ndarray:
    """``[2, P]``. ``names`` are those of the ends' columns in the graph's own edges.

    A pair of a two-sided graph may name its target first, if that leaves no doubt.
    """
    if isinstance(pairs, np.ndarray) and pairs.size == 0:
        pairs = []
    reader = EdgeReader(
        options, "the pairs", "pairs-", joined_ids(sides), names if all(names) else ()
    )
    listed = reader.read(pairs)
    table, escaped = listed.table, is_path(pairs)
    if table.frame.empty:
        return np.zeros((2, 0), np.int64)
    ends = [read_ids(table, [column], exact=True)[0] for column in reader.ends(listed)]
    found = np.stack(
        [_find(ids, end, escaped) for ids, end in zip((sides[0], sides[-1]), ends, strict=True)]
    )
    if len(sides) == 2 and (lost := (found < 0).all(axis=0)).any():
        turned = np.stack(
            [_find(ids, end, escaped) for ids, end in zip(sides, ends[::-1], strict=True)]
        )
        found = np.where(lost & (turned >= 0).all(axis=0), turned, found)
    if (found < 0).any():
        row = int((found < 0).any(axis=0).argmax())
        side = int(found[0, row] >= 0)
        where = "in the graph" if len(sides) == 1 else f"on the {('first', 'second')[side]} side"
        node = ends[side].ids[ends[side].codes[row]]
        raise table.error(table.frame.index[row], f"the node '{node}' is not {where}.")
    found[1] += len(sides[0]) if len(sides) == 2 else 0
    return found


def find_nodes(ids: pd.Index, name: str, nodes: Any, options: ReadOptions) -> np.ndarray:
    """A string is one id or, failing that, the name of a file."""
    nodes = plain(nodes)
    if isinstance(nodes, str | tuple) and _is_id(ids, nodes):
        nodes = [nodes]
    from_file = is_path(nodes) and (not isinstance(nodes, str) or Path(nodes).is_file())
    if from_file:
        table, key = _file_of_nodes(ids, name, nodes, options)
    elif isinstance(nodes, pd.DataFrame):
        table = Table.of("the nodes", nodes, list(nodes.columns))
        key = id_column(table, TableOptions(), ids, [name])
    else:
        nodes = nodes.ravel() if isinstance(nodes, np.ndarray) else nodes
        listed = nodes if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
        values = (own.item() if getattr(own, "ndim", None) == 0 else own for own in listed)
        table, key = Table.of("the nodes", pd.Series(index_of(values)).to_frame()), 0
    if table.frame.empty:
        return np.zeros(0, np.int64)
    column = read_ids(table, [key], exact=True)[0]
    found = _find(ids, column, from_file)
    if (found < 0).any():
        row = int((found < 0).argmax())
        node = column.ids[column.codes[row]]
        raise table.error(table.frame.index[row], f"the node '{node}' is not in the graph.")
    return found


def _is_id(ids: pd.Index, node: Any) -> bool:
    try:
        return bool(look_up(ids, index_of([node]))[0] >= 0)
    except TypeError:
        return False


def _find(ids: pd.Index, column: IdColumn, escaped: bool) -> np.ndarray:
    found = look_up(ids, column.ids)
    if escaped and (found < 0).any() and column.ids.dtype == TEXT:  # our own output, read back
        found = np.where(found < 0, look_up(ids, unescape(column.ids)), found)
    return found[column.codes].astype(np.int64)


def _file_of_nodes(ids: pd.Index, name: str, path: Any, options: ReadOptions) -> tuple[Table, int]:
    """One id on each line, or a node table."""
    layout = TableOptions(encoding=options.encoding)
    with opened(path) as (content, form):
        value = read_content(content, form, layout, of_nodes=True)
    if form == "text":
        lines = read_delimited(content.origin, value, replace(layout, delimiter=NO_DELIMITER))
        cells = pd.Index(lines.frame[0])
        known = look_up(ids, cells) >= 0
        if known.any() or not cells.str.contains("[,;\t|]").all():
            header = not known[0] and (is_node_name(cells[0]) or cells[0] == name)
            return replace(lines, frame=lines.frame.iloc[int(header) :], names=[]), 0
        value = read_delimited(content.origin, value, layout)
    if (
        isinstance(value, np.ndarray | list)
        and np.ndim(value) == 1
        and not isinstance(value[0], dict)
    ):
        return Table.of(content.origin, pd.Series(index_of(value)).to_frame()), 0
    table = open_nodes(value, layout, ids, [name])
    if not isinstance(table, Table):
        raise InputError(f"{content.origin} must hold a list of node ids.")
    return table, id_column(table, layout, ids, [name])
