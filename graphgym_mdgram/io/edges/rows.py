"""The rows of an edge list as ids, labels, weights and times."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.cells.dates import holds_dates, read_dates
from graphgym_mdgram.io.cells.ids import (
    IdColumn,
    as_text,
    check_no_stand_ins,
    read_ids,
    shared_count,
    union,
)
from graphgym_mdgram.io.cells.numbers import read_numbers, truths
from graphgym_mdgram.io.edges.columns import Columns, attribute_columns
from graphgym_mdgram.io.edges.edge_list import EdgeList
from graphgym_mdgram.io.options import NO_COLUMN, ReadOptions
from graphgym_mdgram.io.table import Table, holds_text

_MIN_MATRIX_SIDE = 3
_MAX_WEIGHT = 1e30
"""Sums of such weights still fit in float32."""


@dataclass(frozen=True)
class Rows:
    """Each array has one value for each row. Missing times are NaN."""

    source: IdColumn
    target: IdColumn
    is_link: np.ndarray | None
    weights: np.ndarray | None
    times: np.ndarray | None
    columns: Columns


def read_rows(
    edges: EdgeList,
    ends: list[int],
    options: ReadOptions,
    textual: bool,
    notes: Counter[str],
    day_first: bool | None = None,
) -> Rows:
    """``textual`` makes the ids text, so that they meet those of a file."""
    table = edges.table
    source, target = read_ids(table, ends)
    for column, own in zip(ends, (source, target), strict=True):
        check_no_stand_ins(table, column, own)
    types = {"text" if holds_text(own.ids) else own.ids.dtype.kind for own in (source, target)}
    mixed = types == {"text", "i"}  # one odd id has made a column of numbers text
    if textual or (mixed and shared_count(source.ids, target.ids)):
        source, target = (own.renamed(as_text(own.ids)) for own in (source, target))
    chosen = attribute_columns(edges, ends, options)
    is_link = _labels(table, chosen["label"]) if "label" in chosen else None
    weights = _weights(table, chosen["weight"]) if "weight" in chosen else None
    times = None
    if "time" in chosen:
        times, day_first = _times(table, chosen["time"], day_first)
    used = {"source": ends[0], "target": ends[1], **chosen}
    left_out = tuple(table.key(own) for own in range(table.width) if own not in used.values())
    keys = {purpose: table.key(column) for purpose, column in used.items()}
    if edges.ends_first and ends == [0, 1] and not table.name(0):  # these are the format's own
        del keys["source"], keys["target"]
    columns = Columns(**keys, left_out=left_out, day_first=day_first)
    if weights is None:
        return Rows(source, target, is_link, None, times, columns)
    if is_link is None and times is None and edges.kind is None and options.label is None:
        filled = np.nan_to_num(weights) != 0
        if not filled.all() and _lists_every_pair(source, target):
            notes["empty cells of a matrix in rows skipped"] += int((~filled).sum())
            source, target = (IdColumn(own.codes[filled], own.ids) for own in (source, target))
            weights = weights[filled]
    notes["missing weights taken as 1"] += int(np.isnan(weights).sum())
    return Rows(source, target, is_link, np.nan_to_num(weights, nan=1), times, columns)


def _lists_every_pair(source: IdColumn, target: IdColumn) -> bool:
    """Whether the rows are the cells of a matrix or its triangle, with or without the diagonal."""
    height, width, num_rows = len(source.ids), len(target.ids), len(source.codes)
    side = len(union([source.ids, target.ids]))
    triangle = side * (side - 1) // 2
    sizes = height * width, 2 * triangle, triangle, triangle + side
    if min(height, width) < _MIN_MATRIX_SIDE or num_rows not in sizes:
        return False
    return len(np.unique(source.codes * width + target.codes)) == num_rows


def _advice(purpose: str) -> str:
    return f"Correct it, or give --{purpose} {NO_COLUMN} to leave the column out."


def _labels(table: Table, column: int) -> np.ndarray:
    values = truths(table.frame[column])
    if np.isnan(values).any():
        place = int(np.isnan(values).argmax())
        raise table.error(
            table.frame.index[place],
            f"the label '{table.row(place)[column]}' in column {table.label(column)} is neither "
            f"1 nor 0. {_advice('label')}",
        )
    return values == 1


def _numbers(table: Table, column: int, purpose: str) -> np.ndarray:
    read = read_numbers(table, column, _advice(purpose))
    if read is None:
        raise InputError(f"{table.origin}: column {table.label(column)} holds no {purpose}s.")
    return read[0]


def _weights(table: Table, column: int) -> np.ndarray:
    weights = _numbers(table, column, "weight")
    huge = np.abs(weights) > _MAX_WEIGHT
    if huge.any():
        line = table.frame.index[huge.argmax()]
        raise table.error(line, f"the weight is past {_MAX_WEIGHT:g}. {_advice('weight')}")
    return weights


def _times(table: Table, column: int, day_first: bool | None) -> tuple[np.ndarray, bool | None]:
    if holds_dates(table.frame[column]):
        return read_dates(table, column, day_first)
    return _numbers(table, column, "time"), day_first
