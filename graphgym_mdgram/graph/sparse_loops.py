"""The loops behind :mod:`sparse_rows`. A matrix is its ``(starts, columns, values)``.

Indices are unsigned, which spares Numba a test for negative ones at every step.
"""

import numpy as np

from graphgym_mdgram.compiled import compiled

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]

# Positive floats are ordered like their bits, read as integers.
_MAGNITUDE = 0x7FFFFFFF
_DOUBLING = 2**23


@compiled
def strongest_rows(left: Rows, right: Rows, skip: Rows, count: int, width: int, out: Rows) -> None:
    """Each row of ``left @ right``, cut to its ``count`` largest positive entries off ``skip``.

    ``out`` gets each row's length where a matrix has its start.
    """
    starts, middles, weights = left
    right_starts, right_columns, right_values = right
    skip_starts, skip_columns, _ = skip
    lengths, out_columns, out_values = out
    written = 0
    sums, is_new = np.zeros(width, np.float32), np.ones(width, np.uint8)
    columns, values = np.empty(width + 1, np.uint32), np.empty(width + 1, np.float32)
    for row in range(len(starts) - 1):
        reached = np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            middle, weight = middles[at], weights[at]
            for onward in range(right_starts[middle], right_starts[middle + 1]):
                column = right_columns[onward]
                columns[reached] = column
                reached += is_new[column]
                is_new[column] = 0
                sums[column] += weight * right_values[onward]
        for at in range(skip_starts[row], skip_starts[row + 1]):
            sums[skip_columns[at]] = 0
        for at in range(reached):
            column = columns[at]
            values[at] = sums[column]
            sums[column], is_new[column] = 0, 1
        kept = _keep_largest(values[:reached].view(np.int32), columns, count, np.int64(0))
        for at in range(kept):
            out_columns[written + at], out_values[written + at] = columns[at], values[at]
        lengths[row] = kept
        written += kept


@compiled
def pack_largest(matrix: np.ndarray, out: np.ndarray) -> None:
    """:func:`pack_entries` for the largest entries of each dense row."""
    width = matrix.shape[1]
    keys, columns = np.empty(width, np.int32), np.empty(width, np.uint32)
    for row in range(len(matrix)):
        bits = matrix[row].view(np.int32)
        for at in range(width):  # the bits of a negative float grow as it falls
            keys[at] = bits[at] if bits[at] >= 0 else -(bits[at] & _MAGNITUDE)
            columns[at] = at
        _keep_largest(keys, columns, out.shape[1], np.int64(-_MAGNITUDE - 1))
        for at in range(out.shape[1]):
            out[row, at] = _packed(keys[at], columns[at])


@compiled
def _keep_largest(keys: np.ndarray, columns: np.ndarray, count: int, floor: int) -> np.int64:
    """Move the ``count`` largest keys above ``floor`` to the front, and say how many there are.

    The bound is searched by counting, which runs on vectors without a branch, and so beats a
    quickselect several times over. Of equal keys, the first are kept.
    """
    low, high, above, stride = floor, 0, _count_above(keys, 0), 1  # many rows are mostly zeros
    if above > count:
        low, high, above, stride = 0, _largest(keys), np.int32(0), _DOUBLING
    while above < count and high - low > 1:  # more than ``count`` exceed low; ``above`` exceed high
        middle = max((low + high) // 2, high - stride)
        found, stride = _count_above(keys, middle), 2 * stride
        if found > count:
            low = middle
        else:
            high, above = middle, found
    ties, kept = count - above if high > floor else 0, np.uint64(0)
    for at in range(len(keys)):
        own = keys[at]
        keys[kept], columns[kept] = own, columns[at]
        kept += np.uint64(own > high)
        if ties > 0 and own == high:
            ties -= 1
            kept += np.uint64(1)
    return np.int64(kept)


@compiled
def _largest(keys: np.ndarray) -> np.int64:
    largest = keys[0]
    for at in range(len(keys)):
        largest = max(largest, keys[at])
    return np.int64(largest)


@compiled
def _count_above(keys: np.ndarray, bound: int) -> np.int32:
    found, narrow = np.int32(0), np.int32(bound)
    for at in range(len(keys)):
        found = np.int32(found + (keys[at] > narrow))
    return found


@compiled
def _packed(key: int, column: int) -> np.int64:
    return (-np.int64(key) << 32) + column


@compiled
def pack_entries(matrix: Rows, out: np.ndarray) -> None:
    """Each as an integer that sorts the largest first, with its column in the low half."""
    starts, columns, values = matrix
    bits = values.view(np.int32)
    for row in range(len(starts) - 1):
        start = starts[row]
        for at in range(start, starts[row + 1]):
            out[row, at - start] = _packed(bits[at], columns[at])


@compiled
def insert_by_column(matrix: Rows, tops: np.ndarray) -> None:
    starts, columns, values = matrix
    for at in range(starts[-1]):
        column, value = columns[at], values[at]
        if value > tops[column, -1]:
            for place in range(tops.shape[1]):
                held = tops[column, place]
                tops[column, place], value = max(held, value), min(held, value)


@compiled
def add_product(left: Rows, right: Rows, out: np.ndarray) -> None:
    starts, middles, weights = left
    right_starts, right_columns, right_values = right
    for row in range(len(starts) - 1):
        sums = out[row]
        for at in range(starts[row], starts[row + 1]):
            middle, weight = middles[at], weights[at]
            for onward in range(right_starts[middle], right_starts[middle + 1]):
                sums[right_columns[onward]] += weight * right_values[onward]


@compiled
def add_overlaps(
    near: Rows, far: Rows, pairs: np.ndarray, held: np.ndarray, out: np.ndarray
) -> None:
    """See :func:`sparse_rows.overlaps`. ``held`` is zeros ``[columns, 2]``, to spread rows out in.

    Pairs mostly come in runs that share a node, whose rows stay spread out for the whole run.
    """
    holder, size = -1, pairs.shape[1]
    for pair in range(size):
        one, other = pairs[0, pair], pairs[1, pair]
        after = min(pair + 1, size - 1)
        if one != holder and other in (holder, pairs[0, after], pairs[1, after]):
            one, other = other, one
        if one != holder:
            for side, (starts, columns, values) in enumerate((near, far)):
                if holder >= 0:
                    for at in range(starts[holder], starts[holder + 1]):
                        held[columns[at], side] = 0
                for at in range(starts[one], starts[one + 1]):
                    held[columns[at], side] = values[at]
            holder = one
        for side, (starts, columns, values) in enumerate((near, far)):
            shared, with_near, with_far = 0, np.float32(0), np.float32(0)
            for at in range(starts[other], starts[other + 1]):
                column = columns[at]
                shared += held[column, 0] != 0
                with_near += held[column, 0] * values[at]
                with_far += held[column, 1] * values[at]
            out[0, pair] += shared * (side == 0)
            out[1 + side, pair] += with_near
            out[2 + side, pair] += with_far
