"""Graph-BERT's subgraphs against NetworkX and a closed form, and what each of its parts does."""

import networkx as nx
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.nn import subgraphs
from graphgym_mdgram.nn.graph_bert import GraphBert, GraphBertSettings, Pretraining, Structure
from graphgym_mdgram.nn.subgraphs import FAR, Intimacy, wl_roles
from tests.helpers import random_graph, small_graph

GRAPH = small_graph(nodes=40, degree=4)
NODES = torch.arange(40)


def as_networkx(graph):
    copy = nx.empty_graph(graph.num_nodes)
    copy.add_edges_from(graph.edges.T.tolist())
    return copy


def encoder(**options):
    torch.manual_seed(0)
    settings = GraphBertSettings(**{"context": 3} | options)
    return GraphBert(settings, 10, 16, 1, 2, 0.0), Structure(GRAPH, settings)


def test_intimacy_is_the_closed_form_of_pagerank(monkeypatch):
    monkeypatch.setitem(subgraphs._SCORES_AT_ONCE, "cpu", 300)
    index, weights = gcn_norm(GRAPH.edge_index, num_nodes=40)
    exact = 0.15 * (torch.eye(40) - 0.85 * to_dense_adj(index, edge_attr=weights)[0]).inverse()
    torch.testing.assert_close(Intimacy(GRAPH, 3, 0.15).among(NODES), exact, atol=1e-3, rtol=0)


@given(st.integers(0, 99), st.integers(2, 12), st.integers(0, 14), st.integers(1, 13))
def test_a_subgraph_holds_the_most_intimate_nodes_with_their_distances(seed, nodes, edges, size):
    graph, centres = random_graph(seed, nodes, edges), torch.arange(nodes)
    intimacy = Intimacy(graph, size, 0.15)
    intimacy.subgraphs(centres[::2])  # those found earlier are kept
    found, scores = intimacy.subgraphs(centres), intimacy.among(centres)
    for centre, (members, hops) in enumerate(zip(found.members, found.hops, strict=True)):
        distances = nx.shortest_path_length(as_networkx(graph), centre)
        best = sorted((scores[centre, n].item() for n in distances if n != centre), reverse=True)
        others = members[members != centre]
        assert members[0] == centre
        assert scores[centre, others].tolist() == pytest.approx(best[:size])
        assert hops.tolist() == [min(distances[member], FAR) for member in members.tolist()]


def test_roles_are_networkxs_colours_and_rare_ones_share_the_last():
    graph = random_graph(nodes=60, edges=40)
    copy = as_networkx(graph)
    nx.set_node_attributes(copy, "a", "start")
    hashes = nx.weisfeiler_lehman_subgraph_hashes(copy, node_attr="start", iterations=2)
    roles = wl_roles(graph, 2, 60)
    both = {(hashes[node][-1], role) for node, role in enumerate(roles.tolist())}
    assert len(both) == len(dict(both)) == len(roles.unique()) > 5
    assert (roles.bincount().diff() <= 0).all()
    assert torch.equal(wl_roles(graph, 2, 4), roles.clamp(max=3))


def test_a_huge_graph_is_refused():
    with pytest.raises(InputError, match="at most 50,000 nodes"):
        Intimacy(Graph(50_001, torch.tensor([[0], [1]])), 3, 0.15)


def test_a_vector_depends_on_its_subgraph_alone_and_on_every_embedding():
    bert, structure = encoder(residual="none")
    x, centre = GRAPH.x.clone().requires_grad_(), GRAPH.edges[0, :1]
    vector = bert(x, structure, centre)
    (vector * torch.randn(16)).sum().backward()
    members = structure.intimacy.subgraphs(centre).members
    assert x.grad.any(1).nonzero().flatten().tolist() == members.unique().tolist()
    assert all(table.weight.grad.any() for table in (bert.role, bert.rank, bert.hop))
    torch.testing.assert_close(bert(x, structure, NODES)[centre], vector)


@pytest.mark.parametrize("residual", ["raw", "graph_raw"])
def test_the_residual_adds_the_centres_features(residual):
    (bert, structure), (plain, _) = encoder(residual=residual), encoder(residual="none")
    added = bert.residual(GRAPH.x)
    if residual == "graph_raw":
        index, weights = gcn_norm(GRAPH.edge_index, num_nodes=40)
        added = to_dense_adj(index, edge_attr=weights)[0] @ added
    expected = plain(GRAPH.x, structure, NODES) + added
    torch.testing.assert_close(bert(GRAPH.x, structure, NODES), expected)


def test_each_pretraining_task_lowers_its_own_error_more_than_the_other_task_does():
    errors = []
    for weight in (0.0, 1.0):
        weights = {"attribute_weight": 1 - weight, "structure_weight": weight}
        bert, structure = encoder(pretrain_steps=40, **weights)
        pretraining = Pretraining(bert)
        pretraining.run(GRAPH.x, structure)
        z = bert(GRAPH.x, structure, NODES)
        cosines = F.cosine_similarity(z[:, None], z, dim=-1)
        recovery = F.mse_loss(cosines, structure.intimacy.among(NODES))
        errors.append((F.mse_loss(pretraining.reconstruction(z), GRAPH.x), recovery))
    assert errors[0][0] < errors[1][0] / 2 and errors[1][1] < errors[0][1] / 2
