import sys

import pytest
import torch

from graphgym_mdgram.transport import barycenter as solver
from graphgym_mdgram.transport import critic
from graphgym_mdgram.transport.barycenter import barycenter
from graphgym_mdgram.transport.clouds import Clouds, sample_clouds
from graphgym_mdgram.transport.critic import Critics, has_bfloat16
from tests import oracle
from tests.helpers import keys, small_graph


@pytest.mark.parametrize("entries", [1, 10**6])
def test_the_barycenter_agrees_with_pot(monkeypatch, entries):
    monkeypatch.setitem(solver.PLAN_ENTRIES, "cpu", entries)
    clouds = (torch.randn(4, 30, 5) * torch.rand(4, 1, 5) + torch.randn(4, 1, 5)).double()
    start = torch.randn(17, 5).double()
    expected = oracle.pot_barycenter(clouds, start, 0.03, 3, 2000)
    assert torch.allclose(barycenter(clouds, start, 0.03, 3, 500), expected, atol=1e-5)


def test_keeping_the_plan_equals_rebuilding_it_when_most_points_coincide(monkeypatch):
    clouds, start = torch.randn(2, 600, 8), 3 * torch.randn(500, 8)
    clouds[:, 20:] = 5.0
    kept = barycenter(clouds, start, 0.0005, 2, 100)
    monkeypatch.setattr(solver, "_in_range", lambda scalings: False)
    assert torch.allclose(kept, barycenter(clouds, start, 0.0005, 2, 100), atol=0.02)


def test_shifted_copies_of_a_cloud_meet_at_the_mean_shift():
    cloud, shifts = torch.randn(20, 8), torch.randn(3, 1, 8)
    found = barycenter(cloud + shifts, cloud, 0.002, 3, 200)
    assert torch.allclose(found, cloud + shifts.mean(0), atol=0.01)


@pytest.mark.parametrize(("scale", "shift"), [(100, 0), (1, 5), (1e-3, 0)])
def test_it_follows_scale_and_shift_at_small_regularisation(scale, shift):
    clouds, start = torch.randn(3, 40, 6), torch.randn(25, 6)
    plain = barycenter(clouds, start, 0.001, 2, 50)
    moved = barycenter(clouds * scale + shift, start * scale + shift, 0.001, 2, 50)
    assert plain.std() > 0.5
    assert torch.allclose((moved - shift) / scale, plain, atol=0.02)


def test_clouds_hold_nodes_twice_and_known_edges_either_way():
    graph = small_graph()
    clouds = sample_clouds([torch.arange(120.0)[:, None]], [graph], 10, 200)
    nodes, edges = clouds.vectors()[0].long().split([10, 200])
    assert torch.equal(nodes[:, 0], nodes[:, 1])
    assert keys(edges.T) <= keys(graph.edges)
    assert (edges[:, 0] < edges[:, 1]).sum() == 100


@pytest.mark.parametrize("activations", [1, 10**6])
def test_critics_grow_with_the_gap_and_stay_clipped(monkeypatch, activations):
    monkeypatch.setitem(critic.ACTIVATIONS, "cpu", activations)
    centre, gaps = Clouds(torch.randn(50, 4), torch.randn(60, 8)), torch.tensor([0.0, 1, 3])
    clouds = Clouds(centre.nodes + gaps[:, None, None], centre.edges + gaps[:, None, None])
    critics = Critics(clouds, 16, 2, 0.05, 0.01)
    critics.ascend(clouds, centre, 40)
    same, near, far = critics.distance(clouds, centre).tolist()
    assert abs(same) < 1e-6 and 0.01 < near < far
    assert max(p.abs().max() for p in critics.parameters) <= 0.05


@pytest.mark.parametrize("activations", [16 * 7, 16 * 250, 10**6])
def test_the_critics_blocks_add_up_to_autograds_gradient(monkeypatch, activations):
    monkeypatch.setitem(critic.ACTIVATIONS, "cpu", activations)
    centre = Clouds(torch.randn(30, 4), torch.randn(60, 8))
    clouds = Clouds(torch.randn(3, 50, 4) + 1, torch.randn(3, 40, 8))
    critics = Critics(clouds, 16, 3, 0.5, 0.0)
    critics.ascend(clouds, centre, 2)
    leaves = [parameter.requires_grad_() for parameter in critics.parameters]
    expected = torch.autograd.grad(critics.distance(clouds, centre).sum(), leaves)
    torch.testing.assert_close([leaf.grad for leaf in leaves], list(expected))


def test_bfloat16_ascent_reaches_the_same_distance(monkeypatch):
    monkeypatch.setattr(critic, "has_bfloat16", lambda device: True)
    centre = Clouds(torch.randn(50, 4), torch.randn(60, 8))
    clouds, found = Clouds(torch.randn(2, 50, 4) + 0.5, torch.randn(2, 60, 8) * 2), []
    for bfloat16 in (False, True):
        torch.manual_seed(0)
        critics = Critics(clouds, 32, 3, 0.05, 0.005, bfloat16)
        critics.ascend(clouds, centre, 30)
        found.append(critics.distance(clouds, centre))
    assert not torch.equal(*found) and torch.allclose(*found, rtol=0.03)


@pytest.mark.skipif(
    sys.platform != "linux" or not hasattr(torch.cpu, "get_capabilities"),
    reason="this PyTorch does not say what the processor has",
)
def test_bfloat16_is_used_where_pytorch_finds_it():
    expected = torch.cpu.get_capabilities().get("avx512_bf16", False)
    assert has_bfloat16(torch.device("cpu")) == expected
