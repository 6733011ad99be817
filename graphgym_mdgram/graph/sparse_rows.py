"""The largest few entries of each row of a matrix or product, and the overlaps of rows."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from graphgym_mdgram.compiled import in_parts
from graphgym_mdgram.graph import sparse_loops
from graphgym_mdgram.graph.sparse_loops import Rows

_LOW_HALF = 2**32 - 1
_STEPS_AN_ENTRY = 4  # to choose or sort it


def _rows(matrix: sp.csr_array) -> Rows:
    starts, columns = (
        np.ascontiguousarray(own, np.int32).view(np.uint32)
        for own in (matrix.indptr, matrix.indices)
    )
    return starts, columns, np.ascontiguousarray(matrix.data, np.float32)


def _part(rows: Rows, part: slice) -> Rows:
    return rows[0][part.start : part.stop + 1], rows[1], rows[2]


def _bounds(lengths: np.ndarray) -> np.ndarray:
    """Where each of consecutive stretches starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def _mean_length(matrix: sp.csr_array) -> float:
    return matrix.nnz / max(matrix.shape[0], 1)


def _check_product(left: sp.csr_array, right: sp.csr_array) -> tuple[int, int]:
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"Matrices of {left.shape} and {right.shape} have no product.")
    return left.shape[0], right.shape[1]


def strongest_product(
    left: sp.csr_array, right: sp.csr_array, count: int, skip: sp.csr_array | None = None
) -> sp.csr_array:
    """The ``count`` largest positive entries of each row of ``left @ right``, in no order.

    Places where ``skip`` has an entry are left out.
    """
    size, width = shape = _check_product(left, right)
    skip = sp.csr_array(shape) if skip is None else skip
    if skip.shape != shape:
        raise ValueError(f"A mask of {skip.shape} does not cover a product of {shape}.")
    count, first, second, skipped = min(count, width), _rows(left), _rows(right), _rows(skip)
    work = np.diff(_bounds(np.diff(right.indptr)[left.indices])[left.indptr])
    room = _bounds(np.minimum(work, count))
    columns, values = np.empty(room[-1], np.int32), np.empty(room[-1], np.float32)
    lengths = np.empty(size, np.int32)

    def multiply(part: slice) -> slice:
        out = lengths[part], columns[room[part.start] :], values[room[part.start] :]
        sparse_loops.strongest_rows(
            _part(first, part), second, _part(skipped, part), count, width, out
        )
        return part

    parts = in_parts(size, _STEPS_AN_ENTRY * work.sum(), multiply)
    starts = _bounds(lengths)
    for part in parts[1:]:  # close the gaps that the parts have left
        start, stop, written = starts[part.start], starts[part.stop], room[part.start]
        for own in (columns, values):
            own[start:stop] = own[written : written + stop - start]
    return sp.csr_array((values, columns, starts.astype(np.int32)), shape=shape)


def strongest(matrix: sp.csr_array, count: int, skip: sp.csr_array | None = None) -> sp.csr_array:
    """:func:`strongest_product` for one matrix, which may be returned as it is."""
    is_short = np.diff(matrix.indptr).max(initial=0) <= count
    if skip is None and is_short and matrix.data.min(initial=1) > 0:
        return matrix
    return strongest_sum([matrix], [1], count, skip)


def strongest_sum(
    matrices: Sequence[sp.csr_array],
    weights: Sequence[float],
    count: int,
    skip: sp.csr_array | None = None,
) -> sp.csr_array:
    """:func:`strongest_product` for a weighted sum. scipy is slow to add rows in no order."""
    size, terms = matrices[0].shape[0], len(matrices)
    stacked = matrices[0] if terms == 1 else sp.vstack(matrices, format="csr")
    rows = np.arange(terms * size, dtype=np.int32).reshape(terms, size).T.ravel()
    starts = terms * np.arange(size + 1, dtype=np.int32)
    values = np.tile(np.array(weights, np.float32), size)
    adding = sp.csr_array((values, rows, starts), shape=(size, terms * size))
    return strongest_product(adding, stacked, count, skip)


def ranked(matrix: sp.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The values and columns ``[rows, count]`` of :func:`strongest`, largest first, then zeros."""
    rows, shape = _rows(strongest(matrix, count)), (matrix.shape[0], count)
    values, columns = np.empty(shape, np.int32), np.empty(shape, np.int32)

    def sort(part: slice) -> None:
        packed = np.zeros(values[part].shape, np.int64)
        sparse_loops.pack_entries(_part(rows, part), packed)
        packed.sort()
        columns[part] = packed  # which keeps the low half
        values[part] = np.negative(np.right_shift(packed, 32, out=packed), out=packed)

    in_parts(len(values), _STEPS_AN_ENTRY * values.size, sort)
    return values.view(np.float32), columns


def largest(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """:func:`ranked` for a dense matrix, whose entries may have either sign."""
    if count > matrix.shape[1]:
        raise ValueError(f"A matrix of {matrix.shape} has no {count} columns.")
    matrix = np.ascontiguousarray(matrix, np.float32)
    packed = np.empty((len(matrix), count), np.int64)

    def sort(part: slice) -> None:
        sparse_loops.pack_largest(matrix[part], packed[part])
        packed[part].sort()

    in_parts(len(matrix), matrix.size, sort)
    columns = packed & _LOW_HALF
    return np.take_along_axis(matrix, columns, 1), columns


def column_tops(matrix: sp.csr_array, count: int) -> np.ndarray:
    """The values of :func:`ranked` for the columns, if ``count`` is small."""
    tops = np.zeros((matrix.shape[1], count), np.float32)
    sparse_loops.insert_by_column(_rows(matrix), tops)
    return tops


def dense_product(left: sp.csr_array, right: sp.csr_array) -> np.ndarray:
    out = np.zeros(_check_product(left, right), np.float32)
    sparse_loops.add_product(_rows(left), _rows(right), out)
    return out


def overlaps(near: sp.csr_array, far: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    """``[4, P]`` for pairs of rows of two matrices of one shape, without repeated entries.

    They are the number of columns that both have in ``near``, and then their inner products:
    ``near`` with ``near``, ``near`` with ``far`` either way round, and ``far`` with ``far``.
    """
    if near.shape != far.shape or pairs.min(initial=0) < 0 or pairs.max(initial=0) >= far.shape[0]:
        raise IndexError(f"The pairs are not rows of matrices of {near.shape} and {far.shape}.")
    matrices = _rows(near), _rows(far)

    def count(part: slice) -> np.ndarray:
        own = np.ascontiguousarray(pairs[:, part], np.int64)
        held, out = np.zeros((far.shape[1], 2), np.float32), np.zeros((4, own.shape[1]), np.float32)
        sparse_loops.add_overlaps(*matrices, own, held, out)
        return out

    steps = _STEPS_AN_ENTRY * pairs.shape[1] * (_mean_length(near) + _mean_length(far))
    return np.hstack(in_parts(pairs.shape[1], steps, count))
