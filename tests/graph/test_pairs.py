import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.utils import remove_self_loops, to_undirected

from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import canonical, from_keys, spread_sample, to_keys
from graphgym_mdgram.graph.spaces import Unordered
from graphgym_mdgram.io.limits import MAX_NODES

edge_lists = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=80)


@given(st.integers(0, MAX_NODES), st.integers(0, MAX_NODES))
def test_keys_invert(u, gap):
    pair = torch.tensor([[u], [u + gap + 1]])
    assert torch.equal(from_keys(to_keys(pair.flip(0))), pair)


@given(edge_lists)
def test_canonical_agrees_with_pyg(edges):
    index = torch.tensor(edges).T
    expected = to_undirected(remove_self_loops(index)[0]).T.tolist()
    assert sorted(canonical(index).T.tolist()) == [[u, v] for u, v in expected if u < v]


@given(edge_lists)
def test_non_edges_are_exactly_the_complement(edges):
    free = NonEdges(canonical(torch.tensor(edges).T), Unordered(10))
    expected = [p for p in itertools.combinations(range(10), 2) if not {p, p[::-1]} & set(edges)]
    assert sorted(map(tuple, free.at(torch.arange(free.size)).T.tolist())) == expected


def test_spread_sample_is_uniform():
    counts = spread_sample(7, (4000, 3), torch.device("cpu")).flatten().bincount()
    assert (counts / 12000).tolist() == pytest.approx([1 / 7] * 7, abs=0.01)
