"""Signals against closed forms and NetworkX, in the exact form and the pruned one."""

import networkx as nx
import numpy as np
import pytest
import torch

from graphgym_mdgram.datasets.varied import directed, two_sided, varied
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.signals import algebra, neighbours, ridge
from graphgym_mdgram.signals.base import NOBODY
from graphgym_mdgram.signals.candidates import merge, useful_depths
from graphgym_mdgram.signals.descriptors import GROUPS, Descriptors, all_signals
from tests.helpers import small_graph


def fit(graph, *groups):
    return Descriptors.fit(graph, groups or GROUPS, generator_for(0))


def new_pairs(graph):
    free = NonEdges(graph.known_pairs, graph.space)
    return free.at(torch.arange(free.size))


def assert_proportional(found, expected):
    expected = torch.as_tensor(expected, dtype=torch.float32)
    assert expected.count_nonzero() > 50
    torch.testing.assert_close(found / found.max(), expected / expected.max(), atol=1e-4, rtol=1e-3)


@pytest.fixture(params=["exact", "pruned"])
def either_form(request, monkeypatch):
    if request.param == "pruned":
        monkeypatch.setattr(algebra, "DENSE_ENTRIES", 0)


def test_path_signals_are_what_their_names_say(either_form):
    graph = small_graph(nodes=60, degree=6)
    pairs, network = new_pairs(graph), nx.Graph(graph.edges.T.tolist())
    network.add_nodes_from(range(60))
    signals, listed = fit(graph).signals(pairs), pairs.T.tolist()
    common = [len(list(nx.common_neighbors(network, *pair))) for pair in listed]
    allocation = torch.tensor([own for *_, own in nx.resource_allocation_index(network, listed)])
    assert signals["paths.common_neighbours"].expm1().tolist() == pytest.approx(common, abs=1e-4)
    assert torch.allclose(signals["paths.resource_allocation"].expm1() / 30, allocation, rtol=0.01)
    assert torch.allclose(signals["degrees.degree"].expm1(), graph.degrees()[pairs])
    assert_proportional(signals["kernels.two_steps"].sinh(), allocation)


def test_ridge_weights_are_each_columns_regression_on_the_others():
    from sklearn.linear_model import Ridge

    x = (torch.rand(40, 9) < 0.4).double()
    weights = ridge.ridge_weights(x.T @ x, 3.0)
    for column in range(9):
        others = [other for other in range(9) if other != column]
        expected = Ridge(3.0, fit_intercept=False).fit(x[:, others], x[:, column]).coef_
        assert np.allclose(weights[others, column], expected) and weights[column, column] == 0


def test_arcs_have_their_own_signals(either_form):
    graph = directed(small_graph(nodes=60, degree=8), np.random.default_rng(0))
    pairs, arcs = new_pairs(graph), set(map(tuple, graph.edges.T.tolist()))
    signals = fit(graph).signals(pairs)
    assert signals["direction.reverse_arc"].tolist() == [
        (v, u) in arcs for u, v in pairs.T.tolist()
    ]
    matrix = torch.zeros(60, 60).index_put_(tuple(graph.edges), torch.ones(()))
    assert torch.equal(signals["direction.chain"] > 0, (matrix @ matrix)[tuple(pairs)] > 0)


def test_a_standing_is_relative_to_each_ends_own_list(either_form):
    graph = two_sided(small_graph(nodes=100, width=0), np.random.default_rng(1))
    pairs = new_pairs(graph)
    signals = fit(graph, "kernels").signals(pairs)
    score = signals["kernels.three_steps"].sinh()
    for end, standing in zip(pairs, signals["kernels.three_steps_of_best"], strict=True):
        best = torch.zeros(100).scatter_reduce(0, end, score, "amax")[end]
        assert torch.allclose(standing, score / (best + 1e-6), atol=1e-3)


def test_blocks_lose_little_against_one_exact_solve(monkeypatch):
    known, hidden = small_graph(nodes=1100, degree=20, reach=12, width=0).without(0.1)
    links = HiddenLinks(known, hidden)

    def ndcg():
        targets = fit(known, "ridge").groups["ridge"].rankings["broad"].propose(links.sources)
        pairs = torch.stack([links.sources[:, None].expand_as(targets), targets.long()])
        return links.judge_lists(pairs[:, targets != NOBODY], 10).means()["ndcg"]

    exact = ndcg()
    monkeypatch.setattr(algebra, "DENSE_ENTRIES", 0)
    monkeypatch.setattr(ridge, "_BLOCK_SIZES", (150, 150))
    assert 0 < abs(ndcg() - exact) < 0.05 * exact


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_gives_finite_known_signals_and_only_new_candidates(either_form, seed):
    rng = np.random.default_rng(seed)
    graph = varied(small_graph(seed, 12 + 6 * seed, degree=5, width=seed % 3), rng)
    descriptors, space = fit(graph), graph.space
    signals = descriptors.signals(new_pairs(graph))
    assert signals.keys() <= set(all_signals().names)
    assert [name for name, values in signals.items() if not values.isfinite().all()] == []
    sources, known = torch.arange(len(space.sources)), space.keys(graph.known_pairs).sort().values
    targets = merge(descriptors.propose(sources), sources, space, known, 20)
    found = [(u, v) for u, row in enumerate(targets.tolist()) for v in row if v != NOBODY]
    assert len(found) == len(set(found)) > 0
    assert set(found) <= set(map(tuple, space.listed(new_pairs(graph)).T.tolist()))


def test_scarce_places_go_to_the_list_that_finds_hidden_edges():
    graph, sources = small_graph(nodes=400), torch.arange(200)
    telling, useless = 200 + torch.randint(200, (2, 200, 100))
    hidden = torch.stack([sources, telling[:, 3]])
    depths = useful_depths([useless[:, :20], telling], sources, graph.space, hidden)
    assert depths[1] > 5 * depths[0] > 0


def test_a_graph_without_edges_can_be_described():
    graph = small_graph()
    signals = fit(graph.with_edges(graph.edges[:, :0])).signals(graph.edges)
    assert all(values.isfinite().all() for values in signals.values())


def test_cells_find_most_exact_neighbours(monkeypatch):
    points = torch.nn.functional.normalize(small_graph(nodes=4000, noise=0.2, reach=100).x)
    exact = neighbours.nearest(points, points, 5)[1]
    monkeypatch.setattr(neighbours, "EXACT_POINTS", 100)
    products, found = neighbours.nearest(points, points, 5)
    assert (found[:, :, None] == exact[:, None]).any(1).float().mean() > 0.95
    assert torch.allclose(products, (points[:, None] * points[found]).sum(2), atol=1e-5)


def test_a_solver_that_fails_on_low_rank_is_replaced(monkeypatch):
    from graphgym_mdgram.signals.base import eigenpairs

    solve = torch.linalg.eigh

    def fragile(matrix):
        if matrix.dtype == torch.float32:
            raise torch.linalg.LinAlgError("failed to converge")
        return solve(matrix)

    monkeypatch.setattr(torch.linalg, "eigh", fragile)
    assert eigenpairs(torch.ones(3, 3))[0].tolist() == pytest.approx([0, 0, 3], abs=1e-6)
