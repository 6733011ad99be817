"""Sparse matrices cut to the largest few entries of each row, a block of rows at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp
import torch

_BLOCK_ROWS = 2**11
_SUNK = np.float32(-1e30)


def _by_blocks(size: int, compute: Callable[[slice], sp.csr_array]) -> sp.csr_array:
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, size, _BLOCK_ROWS)]
    if len(blocks) == 1:
        return compute(blocks[0])
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # scipy and NumPy release the GIL
        return sp.vstack(list(pool.map(compute, blocks)), format="csr")


def _strongest(block: sp.csr_array, count: int) -> sp.csr_array:
    np.maximum(block.data, 0, out=block.data)
    block.eliminate_zeros()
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
    """Keep the ``count`` largest positive entries of each row."""
    return _by_blocks(matrix.shape[0], lambda rows: _strongest(matrix[rows].copy(), count))


def without(matrix: sp.csr_array, mask: sp.csr_array) -> sp.csr_array:
    """``matrix`` less its entries where ``mask``, a matrix of ones, has one."""
    return matrix - matrix * mask


def strongest_product(
    left: sp.csr_array, right: sp.csr_array, count: int, skip: sp.csr_array | None = None
) -> sp.csr_array:
    """``strongest(without(left @ right, skip))``, never holding the product whole."""
    if skip is not None:  # the product itself makes those entries negative, which saves two passes
        left = sp.hstack([left, skip], format="csr")
        sinks = sp.eye_array(skip.shape[1], dtype=np.float32, format="csr") * _SUNK
        right = sp.vstack([right, sinks], format="csr")
    return _by_blocks(left.shape[0], lambda rows: _strongest(left[rows] @ right, count))
