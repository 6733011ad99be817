import pytest
import torch
from torch.func import functional_call
from torch_geometric.graphgym.models.layer import GCNConv, LayerConfig

from graphgym_mdgram.graph.adjacency import gcn_matrix, propagate
from graphgym_mdgram.methods.episodes import EpisodeSampler
from graphgym_mdgram.methods.inner_loop import InnerLoop, inner_loop
from graphgym_mdgram.nn.backbone import BatchedGCN, Film
from graphgym_mdgram.nn.batch import GraphBatch, chunks
from graphgym_mdgram.nn.link import Parts, link_loss
from graphgym_mdgram.nn.per_task import PerTask
from graphgym_mdgram.nn.vgae import VGAE
from tests.helpers import small_graph


def test_the_sparse_product_differentiates_twice():
    matrix = gcn_matrix(small_graph(nodes=8, degree=3), torch.float64)
    x = torch.randn(8, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: propagate(matrix, x) ** 2, x)
    assert torch.autograd.gradgradcheck(lambda x: propagate(matrix, x) ** 2, x)


def test_the_batched_gcn_equals_pygs_on_unequal_graphs():
    batch = GraphBatch([small_graph(0, 30), small_graph(1, 45)])
    x, film = batch.pad([g.x for g in batch.graphs]), Film(*torch.randn(2, 2, 1, 3))
    weight, bias = torch.randn(2, 10, 3), torch.randn(2, 1, 3)
    ours, stock = BatchedGCN(10, 3), PerTask(GCNConv(LayerConfig(dim_in=10, dim_out=3)))
    found = functional_call(
        ours, {"weight": weight, "bias": bias}, (ours.prepare(x, batch), batch, film)
    )
    weights = {"layer.model.lin.weight": weight.mT, "layer.model.bias": bias[:, 0]}
    expected = functional_call(stock, weights, (x, batch, film))
    torch.testing.assert_close(batch.unpad(found), batch.unpad(expected))


def test_a_frozen_parameter_stays_out_of_the_inner_loop():
    batch, network = GraphBatch([small_graph(0), small_graph(1)]), VGAE(Parts(), 10, 4)
    network.encoder.layers[0].weight.requires_grad_(False)
    context = network.context(batch.pad([graph.x for graph in batch.graphs]), batch)
    support = EpisodeSampler(batch, 8, 4).draw(2)
    weights = inner_loop(network, context, support, InnerLoop(2, 0.1, True, 10))
    assert list(weights) == ["layers.0.bias", "layers.1.weight", "layers.1.bias"]
    assert weights["layers.0.bias"].any()


def test_chunks_bound_the_nodes_and_the_padding():
    graphs = [small_graph(nodes=n) for n in (20, 100, 90, 95, 22)]
    assert chunks(graphs, 200) == [[1, 3], [2], [4, 0]]


def test_the_loss_is_finite_at_logits_of_100():
    logits = torch.tensor([-100.0, 100.0], requires_grad=True)
    loss = link_loss(logits, torch.tensor([1.0, 0.0]))
    assert loss.item() == pytest.approx(200)
    assert torch.autograd.grad(loss, logits)[0].tolist() == [-1, 1]


@pytest.mark.parametrize(("per_layer", "graphs"), [(False, 1), (True, 2)])
def test_drop_edge_in_the_backbone_is_shared_or_per_layer(per_layer, graphs):
    batch, seen = GraphBatch([small_graph()]), []
    network = VGAE(Parts(drop_edge=0.5, drop_per_layer=per_layer), 10, 4)
    for layer in network.encoder.layers:
        layer.register_forward_pre_hook(lambda _, args: seen.append(args[1].graphs[0].edges))
    context = network.context(batch.graphs[0].x[None], batch)
    network.encoder(context)
    assert len({str(edges.tolist()) for edges in seen}) == graphs
    assert seen[0].size(1) == batch.graphs[0].num_edges // 2
    network.eval().encoder(context)
    assert seen[-1] is batch.graphs[0].edges
