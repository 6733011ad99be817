"""Tables that are not one edge a row: matrices, neighbour lists, and two rows of ends."""

from dataclasses import replace

import numpy as np
import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import NO_IDS, are_numbers, as_text, index_of, read_ids
from graphgym_mdgram.io.cells.names import ROLES, is_unnamed, pairing, words
from graphgym_mdgram.io.cells.numbers import NUMBER, filled_text, read_numbers
from graphgym_mdgram.io.edges.edge_list import EdgeList
from graphgym_mdgram.io.edges.matrices import MAX_LIST_WIDTH, from_matrix, looks_like_matrix
from graphgym_mdgram.io.table import TEXT, TOTALS, Table, holds_lists, matching

_SEEN_CELLS = 200
"""A table's corner of this many rows and columns tells whether it is a matrix."""
_MIN_LISTING_SHARE = 0.3
_BRACKETED = r"\[.*\]|\{.*\}"


def transposed(table: Table) -> Table:
    """Rows as columns. Each row may start with its name."""
    indexed = bool(table.names) and not table.name(0)
    frame = table.frame.iloc[:, int(indexed) :].T.set_axis(range(len(table.frame)), axis=1)
    frame = frame.set_axis(range(1, len(frame) + 1))
    return Table(table.origin, frame, None if table.names is None else [], skipped=table.skipped)


def has_two_rows(table: Table) -> bool:
    """Whether the table is two long rows, of which the first is no header of the second."""
    if any(map(words, table.names or [])) or len(table.frame) != 2 or table.width <= MAX_LIST_WIDTH:
        return False
    first, second = (table.row(place)[1:] for place in (0, 1))
    return all(first) and all(second) and bool(set(first) & set(second))


def as_matrix(table: Table, forced: bool, two_sided: bool) -> EdgeList | None:
    """The table's edges if it is a matrix, with or without labels above and beside it."""
    if table.frame.empty or (not forced and _names_an_edge(table.names or [])):
        return None
    table = _without_margins(table)
    names, frame = table.names or [], table.frame
    beside = bool(names) and (is_unnamed(names[0]) or len(frame) == table.width - 1)
    beside = beside or _corner(table, 0, 1) is None
    if len(frame) == len(names) - 1 > 2:
        forced = forced or set(names[1:]) == set(map(str, frame[0]))
    if not forced:
        corner = _corner(table, int(beside), _SEEN_CELLS)
        if corner is None or not looks_like_matrix(corner, len(frame)):
            return None
        if beside and not frame[0].is_unique:
            return None
    cells = np.stack([_numbers(table, column) for column in range(beside, table.width)], axis=1)
    rows = read_ids(table, [0])[0] if beside else None
    row_ids = as_text(rows.ids.take(rows.codes)) if rows else None
    column_ids = as_text(index_of(names[beside:])) if names else None
    if row_ids is not None and not two_sided and _has_one_order(cells, row_ids, column_ids):
        column_ids = row_ids
    elif row_ids is None and len(cells) == cells.shape[1]:
        row_ids = column_ids
    labels = (
        as_text(pd.RangeIndex(size)) if ids is None else ids
        for ids, size in zip((row_ids, column_ids), cells.shape, strict=True)
    )
    edges = from_matrix(table.origin, cells, *labels)
    return replace(edges, table=replace(edges.table, skipped=table.skipped))


def _without_margins(table: Table) -> Table:
    """Less the totals below and beside a matrix, and what a closing delimiter leaves."""
    if not table.names:
        return table
    last = table.names[-1].lower()
    if last in TOTALS or (not last and table.sample(table.width - 1).empty):
        table = replace(table, frame=table.frame.iloc[:, :-1], names=table.names[:-1])
    return table.without_totals(0)


def _has_one_order(cells: np.ndarray, rows: pd.Index, columns: pd.Index | None) -> bool:
    """Whether row and column ``i`` are one node, though R or a typist may spell them apart."""
    if len(cells) != cells.shape[1]:
        return False
    if columns is None:
        return True
    if len(cells) <= MAX_LIST_WIDTH or set(rows) == set(columns):
        return False
    if not are_numbers(rows) and np.array(rows == columns, bool).mean() > 0.5:
        return True
    has_one_diagonal = len(np.unique(cells.diagonal())) == 1 and np.triu(cells, 1).any()
    return bool(has_one_diagonal) and np.array_equal(cells, cells.T, equal_nan=True)


def _names_an_edge(names: list[str]) -> bool:
    return any(pairing(*names[at : at + 2]) in ROLES for at in range(min(2, len(names) - 1)))


def _corner(table: Table, first_column: int, width: int) -> np.ndarray | None:
    """The first cells as numbers, or ``None`` if there are words among them."""
    corner = table.frame.iloc[:_SEEN_CELLS, first_column : first_column + width]
    cells = filled_text(pd.Series(corner.to_numpy(object).ravel(), dtype=object))
    cells = cells.replace({"true": "1", "false": "0"}).fillna("0")
    if not matching(cells, NUMBER).all():
        return None
    return cells.str.replace(",", ".").to_numpy(np.float64).reshape(corner.shape)


def _numbers(table: Table, column: int) -> np.ndarray:
    read = read_numbers(table, column, "Correct it.")
    if read is not None:
        return read[0]
    words = filled_text(table.frame[column]).fillna("false")
    if not words.isin(["true", "false"]).all():
        raise InputError(f"{table.origin}: column {table.label(column)} of the matrix has words.")
    return (words == "true").to_numpy(np.float64)


def neighbour_lists(table: Table, ends: list[int], forced: bool) -> pd.Series | None:
    """The second end's cells as lists, if each holds several nodes."""
    node, listed = ends
    values = table.frame[listed]
    if holds_lists(values):
        return values
    if values.dtype.kind in "biufM":
        return None
    sample = table.sample(listed)
    if forced or (len(sample) and matching(sample, _BRACKETED).all()):
        return _split(values, sample)
    several = matching(sample, r".*\S[,;| ]+\S.*")
    if several.sum() <= _MIN_LISTING_SHARE * len(sample) or not table.frame[node].is_unique:
        return None
    nodes = set(map(str, table.frame[node]))
    if any(cell in nodes for cell in sample[several]):  # names such as "Smith, John"
        return None
    parts = _split(sample, sample).explode()
    if sum(part in nodes for part in parts) > len(parts) / 2:
        return _split(values, sample)
    if not matching(sample, ".*[,;|].*").any() or parts.is_unique:
        return None
    raise InputError(
        f"{table.origin}: cannot tell whether '{sample[several].iloc[0][:60]}' in column "
        f"{table.label(listed)} is one node or several. Give --layout edges or --layout lists."
    )


def _split(values: pd.Series, sample: pd.Series) -> pd.Series:
    mark = next((mark for mark in "|;," if sample.str.contains(mark, regex=False).any()), None)
    bare = values.astype(TEXT).fillna("").str.replace(r"^[\[{]|[\]}]$", "", regex=True)
    cells = [[part.strip(" '\"") for part in cell.split(mark)] for cell in bare]
    return pd.Series(cells, values.index, object)


def from_lists(table: Table, ends: list[int], lists: pd.Series) -> EdgeList:
    """An edge for each entry of the lists. A node with an empty list is still a node."""
    node = ends[0]
    rows = [list(cell) if np.ndim(cell) or isinstance(cell, set) else [] for cell in lists]
    rows = [[entry for entry in row if not (isinstance(entry, str) and not entry)] for row in rows]
    counts = np.array([len(row) for row in rows], np.int64)
    limits.check_count(table.origin, int(counts.sum()), limits.MAX_ROWS, "edges")
    sources = table.frame[node].repeat(counts)
    targets = index_of(entry for row in rows for entry in row)
    if targets.dtype == TEXT and matching(targets, r"\{.*").any():
        raise InputError(f"{table.origin} has attributes among its neighbours. Save an edge list.")
    frame = pd.DataFrame({0: sources.array, 1: targets.array}, sources.index)
    names = [table.name(end) for end in ends]
    nodes = read_ids(table, [node])[0].ids
    return EdgeList(replace(table, frame=frame, names=names), True, nodes=(nodes, NO_IDS))
