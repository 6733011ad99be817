"""Sparse matrices cut to the largest few entries of each row, a block of rows at a time."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

_ROWS = 2**14


def row_blocks(size: int) -> Iterator[slice]:
    return (slice(start, min(start + _ROWS, size)) for start in range(0, size, _ROWS))


def _strongest(block: sp.csr_array, count: int) -> sp.csr_array:
    lengths = np.diff(block.indptr)
    # Rows of like length are padded to a dense array, where selecting needs no sort.
    classes = np.where(lengths > count, np.ceil(np.log2(np.maximum(lengths, 1))), -1)
    for level in np.unique(classes[classes >= 0]):
        rows = np.flatnonzero(classes == level)
        steps = np.arange(lengths[rows].max(), dtype=block.indptr.dtype)
        places, inside = block.indptr[rows, None] + steps, steps < lengths[rows, None]
        values = block.data.take(places, mode="clip") * inside
        kept = np.take_along_axis(places, values.argpartition(-count)[:, -count:], 1)
        largest = block.data[kept]
        block.data[places[inside]] = 0
        block.data[kept] = largest
    block.eliminate_zeros()
    block.sort_indices()
    return block


def strongest(matrix: sp.csr_array, count: int) -> sp.csr_array:
    """Keep the ``count`` largest entries of each row. Entries must be positive."""
    blocks = [_strongest(matrix[rows].copy(), count) for rows in row_blocks(matrix.shape[0])]
    return sp.vstack(blocks, format="csr")


def strongest_product(
    left: sp.csr_array, right: sp.csr_array, count: int, skip: sp.csr_array | None = None
) -> sp.csr_array:
    """``strongest(left @ right)`` outside the entries of ``skip``, never holding it whole."""
    blocks = []
    for rows in row_blocks(left.shape[0]):
        block = left[rows] @ right
        if skip is not None:
            block = block - block * skip[rows].astype(bool)
        blocks.append(_strongest(block, count))
    return sp.vstack(blocks, format="csr")
