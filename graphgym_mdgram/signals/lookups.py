"""What tables of nodes say about pairs. On a CPU these run as loops, which copy no row."""

import numpy as np
from torch import Tensor

from graphgym_mdgram.compiled import compiled


def dots(left: Tensor, right: Tensor, pairs: Tensor, filters: Tensor) -> Tensor:
    """``[F, P]``: each pair's rows multiplied, and summed with the weights ``filters [F, R]``."""
    if not pairs.is_cpu:
        return filters @ (left[pairs[0]] * right[pairs[1]]).T
    if not left.shape[1:] == right.shape[1:] == filters.shape[1:]:
        raise ValueError("The tables differ in width.")
    out = left.new_empty(len(filters), pairs.size(1))
    _dots(*_arrays(left, right, pairs, filters), out.numpy())
    return out


def cosines(view: Tensor, pairs: Tensor, other: Tensor | None = None) -> Tensor:
    """Between unit vectors. The second node of each pair is looked up in ``other``, if given."""
    return dots(view, view if other is None else other, pairs, view.new_ones(1, view.size(1)))[0]


def listed(lists: Tensor, values: Tensor, pairs: Tensor) -> Tensor:
    """The value with which each pair's first node lists its second, or else zero."""
    if not pairs.is_cpu:
        return (values[pairs[0]] * (lists[pairs[0]] == pairs[1, :, None])).sum(1)
    if lists.shape != values.shape:
        raise ValueError("The lists and their values differ in shape.")
    out = values.new_empty(pairs.size(1))
    _listed(*_arrays(lists, values, pairs), out.numpy())
    return out


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [own.contiguous().numpy() for own in tensors]


@compiled
def _dots(
    left: np.ndarray, right: np.ndarray, pairs: np.ndarray, filters: np.ndarray, out: np.ndarray
) -> None:
    for pair in range(pairs.shape[1]):
        one, other = np.uint64(pairs[0, pair]), np.uint64(pairs[1, pair])
        if one >= len(left) or other >= len(right):
            raise IndexError("A node is not in the table.")
        for number in range(len(filters)):
            total = np.float32(0)
            for at in range(left.shape[1]):
                total += left[one, at] * right[other, at] * filters[number, at]
            out[number, pair] = total


@compiled
def _listed(lists: np.ndarray, values: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    for pair in range(pairs.shape[1]):
        one, other, total = np.uint64(pairs[0, pair]), np.int32(pairs[1, pair]), np.float32(0)
        if one >= len(lists):
            raise IndexError("A node is not in the table.")
        for at in range(lists.shape[1]):
            if lists[one, at] == other:
                total += values[one, at]
        out[pair] = total
