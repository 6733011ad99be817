import copy
from dataclasses import replace

import pytest
import torch

from graphgym_mdgram.methods.mdgram import JointLearner
from graphgym_mdgram.transport.diagnostics import exact_distances
from tests import oracle
from tests.helpers import build, small_graph, small_sources, source_of


@pytest.fixture
def double():
    sources = [
        source_of(small_graph(i, n, width=4 + i), seed=i) for i, n in enumerate((60, 90, 70))
    ]
    torch.set_default_dtype(torch.float64)
    yield [replace(s, graph=replace(s.graph, x=s.graph.x.double())) for s in sources]
    torch.set_default_dtype(torch.float32)


def gradient(sources, backward, chunk_nodes=None, **settings):
    sizes = {"dim": 8, "num_node_vectors": 12, "num_edge_vectors": 20, "barycenter_reg": 0.1}
    loop = {"inner_steps": 3, "inner_lr": 0.05, "sinkhorn_steps": 400, "distance_weight": 30.0}
    learner = JointLearner(build("mdgram", **sizes | loop | settings), sources, chunk_nodes)
    torch.manual_seed(1)
    loss = backward(learner)
    return loss, torch.cat([p.grad.flatten() for p in learner.parameters()])


def batched(learner):
    return learner.backward()["loss"]


@pytest.mark.parametrize("settings", [{}, {"second_order": False}, {"inner_clip": 0.5}])
def test_loss_and_meta_gradient_match_the_plain_version(double, monkeypatch, settings):
    ours = gradient(double, batched, **settings)
    # Building a stock layer draws weights; keep that from shifting the shared random stream.
    monkeypatch.setattr(
        oracle.GCNConv,
        "reset_parameters",
        lambda self: self.__dict__.update(_cached_edge_index=None),
    )
    monkeypatch.setattr("torch_geometric.nn.Linear.reset_parameters", lambda self: None)
    torch.testing.assert_close(
        ours, gradient(double, oracle.backward, **settings), atol=1e-6, rtol=1e-5
    )


def test_second_order_terms_and_the_distance_are_in_the_gradient(double):
    whole = gradient(double, batched)[1]
    for change in ({"second_order": False}, {"distance_weight": 0.0}):
        assert (gradient(double, batched, **change)[1] - whole).norm() > 0.02 * whole.norm()


def test_chunking_leaves_the_gradient_alone(double):
    torch.testing.assert_close(gradient(double, batched), gradient(double, batched, chunk_nodes=1))


def test_features_times_10000_give_finite_gradients():
    sources = [replace(s, graph=replace(s.graph, x=s.graph.x * 1e4)) for s in small_sources()[:2]]
    loss, grads = gradient(sources, batched)
    assert loss.isfinite() and grads.isfinite().all()


def test_the_exact_distance_falls_in_training_and_preprocess_without_collapse():
    method = build("mdgram", critic_steps=20, preprocess_steps=40, dim=32)
    learner = method.meta_learner(small_sources())
    optimizer = torch.optim.Adam(learner.parameters(), 0.005)

    def measure(inputs, graphs):
        torch.manual_seed(0)
        clouds = method.clouds(inputs(), graphs).detach()
        variances = torch.linalg.svdvals(clouds.nodes).square()
        assert (variances.sum(1) ** 2 / variances.square().sum(1)).min() > 2  # effective rank
        assert clouds.nodes.var(1).mean() > 0.8
        return torch.tensor(exact_distances(clouds, method.centre)).mean()

    before = measure(learner.inputs, learner.graphs)
    for _ in range(25):
        learner.epoch(optimizer)
    assert measure(learner.inputs, learner.graphs) < 0.9 * before
    target = [small_graph(9, width=20)]
    inputs = method.inputs(target)
    before = measure(inputs, target)
    method.align(inputs, target)
    assert measure(inputs, target) < 0.95 * before


def test_fine_tuning_moves_phi_and_leaves_the_meta_model_alone():
    method = build("mdgram")
    saved, adaptation = copy.deepcopy(method.state_dict()), method.adapt([small_graph()])
    phi = adaptation.inputs()[0].detach()
    adaptation.step()
    assert not torch.allclose(phi, adaptation.inputs()[0])
    torch.testing.assert_close(saved, method.state_dict(), atol=0, rtol=0)
