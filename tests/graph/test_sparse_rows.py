"""The compiled loops against dense NumPy. Entries are small integers: sums are exact, and tie."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram import compiled
from graphgym_mdgram.graph import sparse_rows

seeds, counts = st.integers(0, 999), st.integers(1, 14)


@pytest.fixture(autouse=True, params=[1, 3], scope="module")
def parts(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "_STEPS_A_PART", 1)
        patch.setattr(torch, "get_num_threads", lambda: request.param)
        yield


def signed(rng, rows, columns):
    density = rng.random((rows, 1))
    return rng.integers(-3, 9, (rows, columns)) * (rng.random((rows, columns)) < density)


def tops(dense, count):
    return -np.sort(-dense)[:, :count]


def assert_strongest(found, dense, count):
    found = found.toarray()
    assert np.array_equal(tops(found, count), tops(dense.clip(0), count))
    assert ((found == dense) | (found == 0)).all() and ((found != 0).sum(1) <= count).all()


@given(seeds, counts)
def test_products_and_sums_keep_each_rows_largest(seed, count):
    rng = np.random.default_rng(seed)
    left, right, other = signed(rng, 9, 7), signed(rng, 7, 12), signed(rng, 9, 12)
    skip = rng.random((9, 12)) < 0.3
    first, second, third, mask = map(sp.csr_array, (left, right, other, skip))
    assert np.array_equal(sparse_rows.dense_product(first, second), left @ right)
    found = sparse_rows.strongest_product(first, second, count, mask)
    assert_strongest(found, left @ right * ~skip, count)
    assert_strongest(sparse_rows.strongest(third, count), other, count)
    total = sparse_rows.strongest_sum([found, third], [2, -1], count)
    assert_strongest(total, 2 * found.toarray() - other, count)


@given(seeds, counts)
def test_rows_and_columns_are_ranked(seed, count):
    dense = signed(np.random.default_rng(seed), 15, 14)
    values, columns = sparse_rows.ranked(sp.csr_array(dense), count)
    assert np.array_equal(values, tops(dense.clip(0), count))
    assert np.array_equal(np.take_along_axis(dense, columns, 1)[values > 0], values[values > 0])
    by_column = sparse_rows.column_tops(sp.csr_array(dense), count)
    assert np.array_equal(by_column, tops(dense.T.clip(0), count))


@given(seeds, counts)
def test_the_largest_of_dense_rows_may_have_any_sign_and_size(seed, count):
    rng = np.random.default_rng(seed)
    dense = (rng.normal(size=(6, 14)) * 10.0 ** rng.integers(-35, 35, (6, 14))).astype(np.float32)
    odd = rng.random(dense.shape) < rng.random((6, 1))
    dense[odd] = rng.choice([0.0, -0.0, np.inf, -np.inf, 1.0], odd.sum())
    values, columns = sparse_rows.largest(dense, count)
    assert np.array_equal(values, torch.from_numpy(dense).topk(count).values)
    assert all(len(set(row)) == count for row in columns.tolist())


@given(seeds)
def test_overlaps_are_inner_products_of_rows(seed):
    rng = np.random.default_rng(seed)
    near, far, (u, v) = signed(rng, 5, 20), signed(rng, 5, 20), rng.integers(5, size=(2, 40))
    found = sparse_rows.overlaps(sp.csr_array(near), sp.csr_array(far), np.stack([u, v]))
    both = near[u] * near[v]
    expected = both != 0, both, near[u] * far[v] + far[u] * near[v], far[u] * far[v]
    assert np.array_equal(found, np.sum(expected, axis=2))


def test_no_loop_is_given_what_it_would_read_past():
    matrix = sp.csr_array(np.ones((3, 4)))
    with pytest.raises(ValueError, match="no product"):
        sparse_rows.strongest_product(matrix, matrix, 2)
    with pytest.raises(ValueError, match="does not cover"):
        sparse_rows.strongest(matrix, 2, matrix[:2])
    with pytest.raises(ValueError, match="no 5 columns"):
        sparse_rows.largest(matrix.toarray(), 5)
    for node in (-1, 3):
        with pytest.raises(IndexError):
            sparse_rows.overlaps(matrix, matrix, np.array([[0], [node]]))
