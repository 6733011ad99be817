"""Each layer against its dense formula."""

import pytest
import torch
from torch_geometric.graphgym.config import cfg
from torch_geometric.utils import to_dense_adj

from graphgym_mdgram.gym.plugin.layers import LAYERS
from graphgym_mdgram.nn.sampling import sample_neighbours
from tests.helpers import keys, small_graph

GRAPH = small_graph(nodes=25, degree=3, width=4)
X, EDGES = GRAPH.x, GRAPH.edge_index
A = to_dense_adj(EDGES, max_num_nodes=25)[0]
DEGREE = A.sum(1, keepdim=True).clamp(min=1)
P = A / DEGREE


def nn4g(conv):
    return conv.lin_rel(A @ X) + conv.lin_root(X)


def dcnn(conv):
    hops = [(w * (P.matrix_power(k) @ X)).tanh() for k, w in enumerate(conv.scales)]
    return conv.lin(torch.cat(hops, dim=1))


def dgc(conv):
    return sum(lin(P.matrix_power(k) @ X) for k, lin in enumerate(conv.conv.lins)) + conv.conv.bias


def monet(conv):
    gmm, root = conv.conv, DEGREE.rsqrt()
    u = conv.coordinates(torch.stack(torch.broadcast_tensors(root, root.T), dim=-1))
    kernels = (-0.5 * ((u[:, :, None] - gmm.mu) / gmm.sigma).square().sum(-1)).exp()
    messages = (X @ gmm.g).view(25, cfg.gnn_layer.kernels, -1)
    return torch.einsum("ij,ijk,jkc->ic", P, kernels, messages) + gmm.root(X) + gmm.bias


def cheb(conv):
    laplacian = -A / (DEGREE * DEGREE.T).sqrt()
    terms = [X, laplacian @ X, 2 * laplacian @ laplacian @ X - X]
    return sum(lin(term) for lin, term in zip(conv.lins, terms, strict=True)) + conv.bias


def sage_mean(conv):
    return conv.conv.lin_l(P @ X) + conv.conv.lin_r(X)


def sage_max(conv):
    pooled = (A[..., None] * conv.conv.lin(X).relu()).amax(1)
    return conv.conv.lin_l(pooled) + conv.conv.lin_r(X)


def transformer(conv):
    energy = conv.lin_query(X) @ conv.lin_key(X).T / 3**0.5
    attention = energy.masked_fill(A == 0, -torch.inf).softmax(1).nan_to_num()
    return attention @ conv.lin_value(X) + conv.lin_skip(X)


@pytest.mark.parametrize(
    "formula", [nn4g, dcnn, dgc, monet, cheb, sage_mean, sage_max, transformer]
)
def test_dense_formula(formula):
    conv = LAYERS[f"mdgram_{formula.__name__}"](4, 3, bias=True).eval()
    for parameter in conv.parameters():
        parameter.data.uniform_(0.3, 1)
    torch.testing.assert_close(conv(X, EDGES), formula(conv), atol=1e-4, rtol=1e-4)


def test_the_lstm_reads_each_nodes_sampled_neighbours_in_order():
    conv = LAYERS["mdgram_sage_lstm"](4, 3, bias=True)
    torch.manual_seed(1)
    found = conv(X, EDGES)
    torch.manual_seed(1)
    sampled = sample_neighbours(EDGES, 25, 5)
    linked = sampled[1, ::5]
    assert keys(sampled) <= keys(EDGES) and torch.equal(linked, A.sum(1).nonzero()[:, 0])
    last = conv.conv.aggr_module.lstm(X[sampled[0]].view(-1, 5, 4))[0][:, -1]
    torch.testing.assert_close(found[linked], conv.conv.lin_l(last) + conv.conv.lin_r(X[linked]))


def test_the_lstm_scores_on_one_fixed_draw_and_touches_no_global_state(monkeypatch):
    conv = LAYERS["mdgram_sage_lstm"](4, 3, bias=True).eval()
    for shared in (torch.backends.mkldnn.m, torch.backends.cudnn.m):
        monkeypatch.delattr(shared, "flags")
    monkeypatch.delattr(torch.random, "fork_rng")
    state = torch.get_rng_state()
    assert torch.equal(conv(X, EDGES), conv(X, EDGES))
    assert torch.equal(torch.get_rng_state(), state)
