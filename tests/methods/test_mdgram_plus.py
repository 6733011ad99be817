from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.utils._python_dispatch import TorchDispatchMode

from graphgym_mdgram.evaluation.metrics import auc
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.io.model_file import read_model
from graphgym_mdgram.methods.heuristic import HEURISTICS
from graphgym_mdgram.methods.restore import restore
from graphgym_mdgram.nn.pair_network import PairNetwork
from graphgym_mdgram.predict.predictor import PRETRAINED
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from graphgym_mdgram.signals import neighbours, support
from graphgym_mdgram.signals.descriptors import END, GROUPS, WHOLE, Descriptors
from tests.helpers import small_graph, target_of


@pytest.fixture
def method():
    return restore(read_model(PRETRAINED)).method


def score(method, target):
    return meta_test(method, [target], AdaptSettings(), 0).means()["auc"]


@pytest.mark.parametrize(
    ("traits", "known"),
    [
        ({"width": 1}, 0.3),
        ({"width": 300}, 0.3),
        ({"width": 0}, 0.3),
        ({"noise": 1e3}, 0.3),
        ({"bipartite": 0.2}, 0.3),
        ({"opposite": True}, 0.3),
        ({"degree": 2}, 0.3),
        ({}, 0.05),
        ({}, 0.85),
    ],
)
def test_it_keeps_up_with_every_heuristic(method, traits, known):
    target = target_of(small_graph(7, 400, **{"reach": 10} | traits), known)
    held = target.test["uniform"]
    best = max(auc(*held.separate(rule(target.graph, held.pairs))) for rule in HEURISTICS.values())
    assert score(method, target) > best - 0.005


def test_the_order_of_a_pair_does_not_matter(method):
    graph = small_graph()
    pairs, adaptation = NonEdges(graph.edges, graph.space).sample(99), method.adapt([graph])
    assert torch.equal(adaptation.scorer([pairs])()[0], adaptation.scorer([pairs.flip(0)])()[0])


def test_reordering_nodes_and_columns_keeps_the_accuracy(method):
    target = target_of(small_graph(nodes=400, noise=1.5))
    graph, new = target.graph, torch.randperm(400)
    moved = Graph(400, canonical(new[graph.edges]), graph.x[new.argsort()][:, torch.randperm(10)])
    val, test = (
        type(h)(new[h.positives], new[h.negatives]) for h in (target.val, target.test["uniform"])
    )
    shuffled = replace(target, graph=moved, val=val, test={"uniform": test})
    assert score(method, shuffled) == pytest.approx(score(method, target), abs=0.005)


@pytest.mark.parametrize("group", GROUPS)
def test_each_group_fills_its_own_columns_even_without_edges(group):
    graph = small_graph()
    rows = Descriptors(graph, [group])(NonEdges(graph.edges, graph.space).sample(500))
    assert rows.shape == (500, WHOLE + 2 * END)
    assert (rows != 0).any(0).sum() in range(GROUPS[group][0] + 2 * GROUPS[group][1] - 2, 40)
    assert Descriptors(graph.with_edges(graph.edges[:, :0]), [group])(graph.edges).isfinite().all()


def test_newton_steps_reach_scikit_learns_logistic_regression():
    network = PairNetwork(2, True, 0).double()
    network.head.data.zero_()
    links, others = torch.randn(2, 300, len(network.head), dtype=torch.float64)
    head = torch.ones_like(network.head)
    for _ in range(15):
        head = network.newton_step(head, links + 0.1, others, 300)
    model = LogisticRegression(C=1 / 30, fit_intercept=False, tol=1e-10, max_iter=1000)
    model.fit(torch.cat([links + 0.1, others]), [1] * 300 + [0] * 300)
    assert np.allclose(head.detach(), model.coef_[0], atol=1e-4)


def test_the_index_finds_most_exact_neighbours(monkeypatch):
    points = torch.nn.functional.normalize(small_graph(nodes=4000, noise=0.2, reach=100).x)
    exact = neighbours.nearest(points, points, 5)[1]
    monkeypatch.setattr(neighbours, "EXACT_NODES", 100)
    found = neighbours.nearest(points, points, 5)[1]
    assert (found[:, :, None] == exact[:, None]).any(1).float().mean() > 0.95


def test_nothing_is_quadratic_in_the_nodes(method):
    class Largest(TorchDispatchMode):
        entries = 0

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            out = func(*args, **kwargs or {})
            if isinstance(out, torch.Tensor) and out.layout == torch.strided:
                self.entries = max(self.entries, out.numel())
            return out

    with Largest() as largest:
        method.adapt([small_graph(nodes=10_000, degree=6)]).step()
    assert 0 < largest.entries < 500 * 10_000


def test_reusing_signals_on_a_graph_with_many_edges_keeps_the_accuracy(method, monkeypatch):
    method.settings = replace(method.settings, support_edges=200)
    target = target_of(small_graph(nodes=3000, degree=30, reach=30), 0.8)
    reused = score(method, target)
    monkeypatch.setattr(support, "_NEGLIGIBLE", 0)
    assert 0 < abs(score(method, target) - reused) < 0.002
