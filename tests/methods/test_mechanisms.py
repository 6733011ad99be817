"""Each baseline's defining mechanism."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.nn import SimpleConv
from torch_geometric.utils import k_hop_subgraph

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.spaces import Unordered
from graphgym_mdgram.methods.episodes import EpisodeSampler
from graphgym_mdgram.methods.heuristic import HEURISTICS
from graphgym_mdgram.methods.mvg_meta import diffusion_spectrum
from graphgym_mdgram.methods.ncn import common_neighbour_sum
from graphgym_mdgram.nn.backbone import Film
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.prototypes import prototype_logits
from tests.helpers import build, keys, small_graph, small_sources

KARATE = nx.Graph(nx.karate_club_graph().edges())
CLUB = Graph(34, canonical(torch.tensor(list(KARATE.edges())).T))
PAIRS = NonEdges(CLUB.edges, Unordered(34)).at(torch.arange(0, 480, 7))


def two_graphs(network):
    batch = GraphBatch([small_graph(0, 40), small_graph(1, 50, degree=4)])
    context = network.context(batch.pad([graph.x for graph in batch.graphs]), batch)
    return batch, context, network.initial_weights(context)


def outer_gradient(name, **settings):
    learner = build(name, dim=16, **settings).meta_learner(small_sources())
    learner.backward()
    return torch.cat([p.grad.flatten() for p in learner.parameters()])


def test_vgae_ignores_the_sources_and_vgae_f_is_maml_without_an_inner_loop():
    assert build("vgae").meta_learner(small_sources()) is None
    assert torch.equal(outer_gradient("vgae_f"), outer_gradient("maml", inner_steps=0))


def test_mamls_gradient_is_the_derivative_through_its_inner_loop():
    learner = build("maml", dim=16, inner_steps=3, inner_lr=0.05).meta_learner(small_sources())
    bias = learner.method.network.encoder.layers[1].bias

    def loss(shift):
        bias.data[0, 0] += shift
        torch.manual_seed(0)
        bias.grad = None
        return learner.backward()["loss"].item()

    above, below, _ = loss(0.02), loss(-0.04), loss(0.02)
    assert bias.grad[0, 0].item() == pytest.approx((above - below) / 0.04, rel=0.05)


def test_meta_graph_follows_each_graphs_signature_as_far_as_its_gates_open():
    network = build("meta_graph", dim=10).network
    _, context, weights = two_graphs(network)
    assert not torch.allclose(*context.films[0][0])
    assert not any("signature" in name for name in weights)
    neutral = [Film(torch.ones_like(scale), 0 * shift) for scale, shift in context.films]
    ungated = network.means(weights, replace(context, films=neutral))
    closed = {name: w - 50 * name.endswith("gate") for name, w in weights.items()}
    torch.testing.assert_close(network.means(closed, context), ungated)
    assert not torch.allclose(network.means(weights, context), ungated)


def test_mi_gnn_starts_at_its_prior_and_then_gives_each_graph_its_own():
    network = build("mi_gnn", dim=10).network
    prior = network.encoder.layers[0].weight
    assert torch.equal(two_graphs(network)[2]["layers.0.weight"][1], prior)
    network.maps.data.normal_()
    _, context, weights = two_graphs(network)
    gamma, beta = (v[1, : prior.numel()].view_as(prior) for v in (context.gamma, context.beta))
    torch.testing.assert_close(weights["layers.0.weight"][1], prior * (1 + gamma) + beta)
    assert not torch.allclose(*weights["layers.0.weight"])


def test_g_metas_single_pass_equals_real_subgraphs_without_the_scored_edge():
    network = build("g_meta", dim=10).network
    batch, context, weights = two_graphs(network)
    examples, graph = EpisodeSampler(batch, 6, 0).draw(1)[0], batch.graphs[1]
    found = network.ends(weights, network.nodes(weights, context), examples.pairs, examples.labels)
    mean = SimpleConv("mean", combine_root="self_loop")
    for place, pair in enumerate(examples.pairs[:, 1].T):
        nodes, index, ends, _ = k_hop_subgraph(pair, 2, graph.edge_index, True, graph.num_nodes)
        assert len(nodes) < graph.num_nodes
        index = index[:, ~torch.isin(index, ends).all(0)]
        expected = network.second(mean(mean(network.first(graph.x[nodes]), index).relu(), index))
        torch.testing.assert_close(found[:, 1, place], expected[ends], atol=1e-5, rtol=1e-4)


def test_prototype_logits_are_a_softmax_over_squared_distances():
    support, asked = torch.randn(1, 8, 3), torch.randn(1, 5, 3)
    distances = torch.cdist(asked[0], support.view(2, 4, 3).mean(1)).square()
    torch.testing.assert_close(
        prototype_logits(asked, support)[0].sigmoid(), (-distances).softmax(1)[:, 0]
    )


def test_mvg_meta_uses_all_three_views_and_the_largest_components_spectrum():
    learner = build("mvg_meta", dim=16).meta_learner(small_sources())
    learner.backward()
    network = learner.method.network
    for view in (network.features[0], network.degrees[0], network.spectrum[0], network.attention):
        assert view.weight.grad.abs().max() > 1e-7
    laplacian = nx.normalized_laplacian_matrix(KARATE).toarray()
    diffusion = 0.15 * np.linalg.inv(np.eye(34) - 0.85 * (np.eye(34) - laplacian))
    with_island = Graph(36, torch.cat([CLUB.edges, torch.tensor([[34], [35]])], dim=1))
    expected = np.linalg.eigvalsh(diffusion)[::-1][:5]
    assert np.allclose(diffusion_spectrum(with_island, 5, 0.15), expected, atol=1e-5)


def test_dgi_learns_to_tell_real_from_shuffled_features():
    learner = build("dgi", dim=16).meta_learner(small_sources())
    optimizer = torch.optim.Adam(learner.parameters(), 0.01)
    assert learner.backward()["auc"] < 0.6
    assert [learner.epoch(optimizer)["auc"] for _ in range(15)][-1] > 0.8


@pytest.mark.parametrize("name", ["linear_gae", "ncn"])
def test_masked_training_never_passes_messages_over_the_edges_it_predicts(name):
    fit, calls = build(name).adapt([small_graph()]).fits[0], []
    fit.register_forward_pre_hook(lambda _, args: calls.append(args))
    fit.step()
    graph, pairs = calls[0]
    assert not keys(pairs) & keys(graph.edges)
    assert graph.num_edges + pairs.size(1) // 2 == small_graph().num_edges


def test_ncn_sums_exactly_the_common_neighbours():
    marks = common_neighbour_sum(CLUB, PAIRS)(torch.eye(34))
    expected = [sorted(nx.common_neighbors(KARATE, *pair)) for pair in PAIRS.T.tolist()]
    assert [row.nonzero()[:, 0].tolist() for row in marks] == expected


@pytest.mark.parametrize(
    ("name", "index"),
    [("adamic_adar", nx.adamic_adar_index), ("resource_allocation", nx.resource_allocation_index)],
)
def test_neighbour_heuristics_agree_with_networkx(name, index):
    expected = [value for *_, value in index(KARATE, PAIRS.T.tolist())]
    assert HEURISTICS[name](CLUB, PAIRS).tolist() == pytest.approx(expected, rel=1e-5)


def test_pagerank_agrees_with_networkx():
    ranks = {
        node: nx.pagerank(KARATE, personalization={node: 1}, tol=1e-9, max_iter=500)
        for node in KARATE
    }
    expected = [ranks[u][v] + ranks[v][u] for u, v in PAIRS.T.tolist()]
    assert HEURISTICS["pagerank"](CLUB, PAIRS).tolist() == pytest.approx(expected, abs=5e-4)
