"""Each batched backbone against the PyG layer whose parameters it uses."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import gradcheck, gradgradcheck
from torch.func import functional_call
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models.layer import GINConv, LayerConfig

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.gym.plugin.backbones import as_backbone
from graphgym_mdgram.gym.plugin.config import assign
from graphgym_mdgram.nn import squashed
from graphgym_mdgram.nn.backbone import Batched, Film
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.per_task import PerTask
from graphgym_mdgram.nn.sparse import Pattern
from tests.helpers import random_graph

NAMES = ["gatconv", "ginconv", "sageconv", "generalconv"]
NAMES += [
    f"mdgram_{n}" for n in ("nn4g", "dcnn", "dgc", "monet", "cheb", "sage_mean", "transformer")
]
CASES = [(name, {}) for name in NAMES] + [
    ("mdgram_cheb", {"gnn_layer.hops": 4}),
    ("mdgram_dgc", {"gnn_layer.hops": 1}),
    ("mdgram_dcnn", {"gnn_layer.hops": 3}),
    ("mdgram_transformer", {"gnn.att_heads": 2}),
    ("generalconv", {"gnn.agg": "mean", "gnn.self_msg": "add"}),
    ("generalconv", {"gnn.normalize_adj": True, "gnn.self_msg": "none"}),
    ("generalconv", {"gnn.normalize_adj": True, "gnn.agg": "mean"}),
]
# Unequal sizes, isolated nodes, and a graph with no edge, which DropEdge can leave.
GRAPHS = [random_graph(0, 14, 12), Graph(5, torch.zeros(2, 0).long()), random_graph(1, 9, 25)]


def both_forms(name):
    layer = register.layer_dict[name](LayerConfig(dim_in=4, dim_out=3)).double()
    return as_backbone(layer), PerTask(layer)


def random(*shape):
    return torch.empty(shape, dtype=torch.float64).uniform_(0.2, 1).requires_grad_()


def derivatives(backbone, weights, x, film):
    """The output, a loss's gradients, and the gradients of a function of those."""
    batch, inputs = GraphBatch(GRAPHS), [*weights.values(), x, *film]
    torch.manual_seed(1)
    out = functional_call(backbone, weights, (backbone.prepare(x - 0.6, batch), batch, film))
    out = torch.cat(batch.unpad(out))
    first = torch.autograd.grad(out.sin().sum(), inputs, create_graph=True)
    return out, first, torch.autograd.grad(sum(grad.sin().sum() for grad in first), inputs)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_outputs_and_two_orders_of_gradients_equal_pygs(name, options, training):
    assign(options)
    ours, stock = (form.train(training) for form in both_forms(name))
    assert isinstance(ours, Batched) and list(ours.state_dict()) == list(stock.state_dict())
    weights = {key: random(3, *p.shape) for key, p in stock.named_parameters()}
    inputs = weights, random(3, 14, 4), Film(random(3, 1, 3), random(3, 1, 3))
    torch.testing.assert_close(derivatives(ours, *inputs), derivatives(stock, *inputs))


@pytest.mark.parametrize("name", NAMES)
def test_without_a_film_all_tasks_can_share_the_layers_own_weights(name):
    batch, x = GraphBatch(GRAPHS), random(3, 14, 4)
    ours, stock = (form.eval()(form.prepare(x, batch), batch) for form in both_forms(name))
    torch.testing.assert_close(batch.unpad(ours), batch.unpad(stock))


@pytest.mark.parametrize("entries", [12, 10**6])
def test_dcnns_map_differentiates_twice_in_blocks_of_any_size(monkeypatch, entries):
    monkeypatch.setattr(squashed, "BLOCK_ENTRIES", entries)
    x, scale, weight = inputs = random(2, 7, 4), random(2, 1, 4), random(2, 4, 3)
    torch.testing.assert_close(squashed.squashed_product(*inputs), (x * scale).sigmoid() @ weight)
    assert gradcheck(squashed.squashed_product, inputs, fast_mode=True)
    assert gradgradcheck(squashed.squashed_product, inputs, fast_mode=True)


def test_attention_survives_huge_energies():
    batch, x = GraphBatch(GRAPHS), 1e4 * random(3, 14, 4)
    ours, stock = (form(x, batch) for form in both_forms("gatconv"))
    torch.testing.assert_close(batch.unpad(ours), batch.unpad(stock))


def test_other_layers_run_one_task_at_a_time():
    class Changed(GINConv):
        pass

    cfg.gnn.agg = "max"
    assert isinstance(as_backbone(Changed(LayerConfig(dim_in=4, dim_out=3))), PerTask)
    for name in ("generalconv", "mdgram_sage_max", "mdgram_sage_lstm"):
        assert isinstance(both_forms(name)[0], PerTask)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=6))
def test_sparse_products_equal_dense_ones_for_any_entries(entries):
    rows, columns = torch.tensor(entries).T
    pattern = Pattern.of(rows, columns, (3, 4))
    values, left, right = random(len(rows)), random(3, 2), random(4, 2)
    dense = values.new_zeros(3, 4).index_put((rows, columns), values, accumulate=True)
    torch.testing.assert_close(pattern.times(values, right), dense @ right)
    torch.testing.assert_close(pattern.matrix(values).times(right), dense @ right)
    torch.testing.assert_close(pattern.inner_products(left, right), (left @ right.T)[rows, columns])
    assert gradcheck(pattern.times, (values, right), fast_mode=True)
    assert gradgradcheck(pattern.times, (values, right), fast_mode=True)
