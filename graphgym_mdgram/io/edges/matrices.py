"""Adjacency matrices, bare or with labels, and arrays that only look like them."""

import numpy as np
import pandas as pd
import scipy.sparse

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import are_numbers, index_of, positions
from graphgym_mdgram.io.cells.names import Pairing, pairing
from graphgym_mdgram.io.edges.edge_list import EdgeList, adjacency_kind, table_of
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.table import Matrix, Table

MAX_LIST_WIDTH = 4
"""Two ends, a weight and a time. A bare table that is wider is rarely a list."""
_MIN_EMPTY_SHARE = 0.25


def looks_like_matrix(cells: np.ndarray, num_rows: int) -> bool:
    """Whether a table of ``num_rows`` that starts with these numbers makes no sense as a list."""
    width, cells = cells.shape[1], np.nan_to_num(cells)
    if width < 3 or num_rows < 2:
        return False
    if num_rows == width:
        square = cells[:, : len(cells)]
        if width > MAX_LIST_WIDTH or (square == square.T).all() or not square.diagonal().any():
            return True
    starts_empty = (cells[:, :2] == 0).all(axis=1)  # as a list, these would be loops at node 0
    return bool(np.isin(cells, (0, 1)).all() or starts_empty.mean() >= _MIN_EMPTY_SHARE)


def from_array(origin: str, array: Matrix, options: ReadOptions, first_id: int = 0) -> EdgeList:
    """An adjacency matrix, or edges as ``E x 2`` or ``2 x E``."""
    if array.ndim != 2:
        raise InputError(f"The shape {array.shape} of {origin} is not E x 2, 2 x E or N x N.")
    rows, width = array.shape
    layout = "matrix" if scipy.sparse.issparse(array) else options.layout or _layout(origin, array)
    if layout == "matrix":
        limits.check_size(origin, max(rows, width), 0)
        numbers = (pd.RangeIndex(first_id, first_id + size) for size in array.shape)
        return from_matrix(origin, array, *numbers)
    array = np.asarray(array.T if layout == "rows" else array)
    limits.check_count(origin, len(array), limits.MAX_ROWS, "rows")
    array = array.astype(str) if array.dtype.kind == "S" else array
    array = array.astype(np.float32) if array.dtype == np.float16 else array
    return EdgeList(Table.of(origin, pd.DataFrame(array).infer_objects()))


def _layout(origin: str, array: np.ndarray) -> str:
    rows, width = array.shape
    if 2 in array.shape:
        return "edges" if width == 2 else "rows"
    if array.dtype.kind in "biuf" and (rows == width or looks_like_matrix(array[:1000], rows)):
        return "matrix"
    if width <= MAX_LIST_WIDTH:
        return "edges"
    raise InputError(
        f"Cannot tell what the {rows} x {width} array of {origin} holds. "
        "Give --layout matrix, --layout edges or --layout rows."
    )


def from_matrix(
    origin: str, matrix: Matrix, rows: pd.Index, columns: pd.Index, apart: bool = False
) -> EdgeList:
    """Every entry but 0 and NaN is an edge, with its weight.

    Unless they are said to be ``apart``, rows and columns are one set of nodes if they have the
    same labels, or if they share most of their names, as in a cross-tabulation of edges.
    """
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The matrix of {origin} must hold real numbers, not {matrix.dtype}.")
    if not (rows.is_unique and columns.is_unique):
        raise InputError(f"The matrix of {origin} has the same label twice.")
    if _has_margins(matrix, rows, columns):
        matrix, rows, columns = matrix[:-1, :-1], index_of(rows[:-1]), index_of(columns[:-1])
    places = positions(rows, columns)
    square = not apart and len(rows) == len(columns) and bool((places >= 0).all())
    row, column, weights = _entries(origin, matrix, square)
    attributes = {} if (weights == 1).all() else {"weight": weights.astype(np.float64)}
    table = table_of(origin, rows.take(row), columns.take(column), attributes)
    if square:
        kind = adjacency_kind(row, places[column])
    elif not apart and not are_numbers(rows) and 2 * (places >= 0).sum() > min(matrix.shape):
        kind = Kind.DIRECTED
    else:
        kind = Kind.TWO_SIDED
    return EdgeList(table, ends_first=True, kind=kind, nodes=(rows, columns))


def _has_margins(matrix: Matrix, rows: pd.Index, columns: pd.Index) -> bool:
    """Whether the last row and column are the totals that pandas adds to a pivot table."""
    labelled = list(rows[-1:]) == list(columns[-1:]) == ["All"]
    return labelled and bool(matrix[-1].all() and matrix[:, -1].all())


def _entries(origin: str, matrix: Matrix, square: bool) -> tuple[np.ndarray, ...]:
    """Counted before they are listed, since a dense matrix's list is far larger than itself."""
    if isinstance(matrix, np.ndarray):
        matrix = np.asarray(matrix)
        filled = (matrix != 0) & (matrix == matrix)
        count = int(np.count_nonzero(filled))
        if count > limits.MAX_EDGES:
            halved = square and count <= limits.MAX_ROWS and (filled == filled.T).all()
            limits.check_count(origin, count // 2 if halved else count, limits.MAX_EDGES, "edges")
        return *filled.nonzero(), matrix[filled]
    limits.check_count(origin, matrix.nnz, limits.MAX_ROWS, "entries")
    entries = scipy.sparse.csr_array(matrix).tocoo()  # which sums repeated entries
    filled = (entries.data != 0) & (entries.data == entries.data)
    return entries.row[filled], entries.col[filled], entries.data[filled]


def from_frame(origin: str, frame: pd.DataFrame, options: ReadOptions) -> EdgeList | None:
    """``None`` unless the frame is a matrix whose index and columns are its labels."""
    numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    if not numeric or frame.empty or options.columns or options.layout not in (None, "matrix"):
        return None
    counted = [axis.equals(pd.RangeIndex(len(axis))) for axis in frame.axes]
    labelled = len(frame) == frame.shape[1] and set(frame.index) == set(frame.columns)
    numbered_rows = frame.index.name is None and frame.index.dtype.kind in "iu"
    if numbered_rows and frame.columns.dtype.kind not in "iu":  # judged like a file's table
        return None
    head = frame.head(1000).to_numpy(np.float64, na_value=np.nan)
    is_pivot = frame.columns.name is not None and frame.index.name is not None
    is_matrix = (labelled and not all(counted)) or is_pivot or looks_like_matrix(head, len(frame))
    if not (is_matrix or options.layout):
        return None
    limits.check_count(origin, frame.size, limits.MAX_CELLS, "cells")
    cells = frame.to_numpy(np.float64, na_value=np.nan)
    apart = pairing(str(frame.index.name), str(frame.columns.name)) is Pairing.TWO_THINGS
    return from_matrix(origin, cells, index_of(frame.index), index_of(frame.columns), apart)


def from_nested_lists(origin: str, rows: object, options: ReadOptions) -> EdgeList | None:
    """``None`` unless ``rows`` is a matrix as a list of lists."""
    if not isinstance(rows, list) or len(rows) < 3 or options.layout not in (None, "matrix"):
        return None
    if not all(isinstance(row, list) and len(row) == len(rows[0]) > 2 for row in rows):
        return None
    if not all(isinstance(cell, int | float) for row in rows for cell in row):
        return None
    cells = np.array(rows, np.float64)
    if not (options.layout or looks_like_matrix(cells[:1000], len(cells))):
        return None
    return from_matrix(origin, cells, *map(pd.RangeIndex, cells.shape))
