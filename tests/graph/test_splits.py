import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation.metrics import auc
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.splits import make_target, published_parts, random_parts
from graphgym_mdgram.methods.heuristic import HEURISTICS
from tests.helpers import keys, small_graph, target_of


@given(st.integers(0, 1000), st.floats(0.05, 0.85))
def test_no_held_out_edge_is_known_in_either_direction(seed, known):
    clean = small_graph(nodes=60)
    messy = torch.cat([clean.edges, clean.edges.flip(0), clean.edges[:, :50]], dim=1)
    shuffled = messy[:, np.random.default_rng(seed).permutation(messy.size(1))]
    target = target_of(Graph(60, canonical(shuffled)), known, seed)
    test = target.test["uniform"]
    parts = [keys(target.graph.edge_index), keys(target.val.positives), keys(test.positives)]
    assert set().union(*parts) == keys(clean.edges)
    assert sum(map(len, parts)) == clean.num_edges
    assert torch.equal(target.graph.edges, target_of(clean, known, seed).graph.edges)
    assert len(keys(test.negatives)) == test.positives.size(1)
    assert not keys(test.negatives) & (keys(clean.edges) | keys(target.val.negatives))


def test_validation_pairs_do_not_depend_on_test_edges():
    graph = small_graph()
    known, val, test = random_parts(graph, 0.3, 0.1, 0)
    fewer = graph.with_edges(canonical(torch.cat([known, val, test[:, :5]], dim=1)))
    one = make_target("a", graph, (known, val, test), 0)
    other = make_target("a", fewer, (known, val, test[:, :5]), 0)
    assert torch.equal(one.val.pairs, other.val.pairs)


def test_a_nearly_complete_graph_and_a_tiny_one_name_the_cause():
    complete = Graph(12, canonical(torch.tensor(list(itertools.combinations(range(12), 2))).T))
    for missing in (0, 10):
        with pytest.raises(InputError, match="nearly complete"):
            target_of(complete.with_edges(complete.edges[:, missing:]))
    with pytest.raises(InputError, match="3 edges are too few"):
        target_of(complete.with_edges(complete.edges[:, :3]))


def test_a_published_split_that_leaks_is_refused():
    graph = small_graph()
    known, val, test = random_parts(graph, 0.3, 0.1, 0)
    leaky = torch.cat([known, test[:, :1].flip(0)], dim=1)
    with pytest.raises(InputError, match="in two of"):
        published_parts(graph, {"train": leaky, "val": val, "test": test, "test_neg": test})


def test_harder_negatives_defeat_the_shortcuts_that_they_target():
    graph = small_graph(nodes=600, skew=1.2, reach=30)
    target = target_of(graph, 0.6, kinds=("uniform", "degree", "hard"), per_edge=9)

    def score(name, kind):
        held = target.test[kind]
        return auc(*held.separate(HEURISTICS[name](target.graph, held.pairs)))

    assert score("degree", "uniform") > 0.8 > 0.62 > score("degree", "degree")
    assert score("pagerank", "uniform") > score("pagerank", "hard") + 0.15
    hard = target.test["hard"]
    assert hard.negatives.shape == (*hard.positives.shape, 9)
    assert (hard.negatives[0, :, :, None] == hard.positives.T[:, None]).any(-1).all()
    for held in target.test.values():
        assert not keys(held.negatives) & keys(graph.edges)
        assert (held.negatives[0] != held.negatives[1]).all()
