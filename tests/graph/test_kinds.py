"""The pairs that each kind of graph can have, and what follows from them."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.spaces import Kind, pair_space

EVERY_PAIR = {
    Kind.UNDIRECTED: set(itertools.combinations(range(7), 2)),
    Kind.DIRECTED: set(itertools.permutations(range(7), 2)),
    Kind.TWO_SIDED: set(itertools.product(range(3), range(3, 7))),
}
ROWS = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=30)


def as_set(pairs):
    return set(map(tuple, pairs.T.tolist()))


def empty(kind):
    return Graph(7, torch.zeros(2, 0, dtype=torch.long), None, kind, 3)


@pytest.mark.parametrize("kind", Kind)
def test_keys_number_exactly_the_possible_pairs(kind):
    space = pair_space(kind, 7, 3)
    pairs = space.pairs(torch.arange(space.size))
    assert as_set(pairs) == EVERY_PAIR[kind] and space.size == len(EVERY_PAIR[kind])
    assert torch.equal(space.keys(pairs), torch.arange(space.size))


@pytest.mark.parametrize("kind", Kind)
@given(rows=ROWS)
def test_edges_and_non_edges_make_up_the_space(kind, rows):
    graph = empty(kind).with_rows(torch.tensor(rows).T)
    free = NonEdges(graph.edges, graph.space)
    given_pairs = {tuple(sorted(row)) if kind is Kind.UNDIRECTED else row for row in rows}
    assert as_set(graph.edges) == given_pairs & EVERY_PAIR[kind]
    assert as_set(free.at(torch.arange(free.size))) == EVERY_PAIR[kind] - given_pairs


def test_repeats_add_their_weights_and_a_link_beats_a_non_link():
    links, non_links = torch.tensor([[0, 1, 2], [1, 0, 2]]), torch.tensor([[1, 4], [0, 3]])
    graph = empty(Kind.UNDIRECTED).with_rows(links, torch.tensor([2, 3, 9]), None, non_links)
    assert graph.weights.tolist() == [5] and as_set(graph.non_links) == {(3, 4)}


@given(rows=ROWS)
def test_the_past_knows_nothing_of_later_events(rows):
    links, times = torch.tensor([(0, 1), (1, 2), *rows]).T, torch.arange(len(rows) + 2)
    past, new = empty(Kind.DIRECTED).with_rows(links, times + 1, times).before(0.3)
    seen = times <= past.events.times.max()
    alone = empty(Kind.DIRECTED).with_rows(links[:, seen], times[seen] + 1, times[seen])
    assert torch.equal(past.edges, alone.edges) and torch.equal(past.weights, alone.weights)
    assert as_set(new) == (as_set(links) & EVERY_PAIR[Kind.DIRECTED]) - as_set(past.edges)
