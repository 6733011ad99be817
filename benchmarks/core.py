"""The meta-epoch and its parts, beside the plain version, POT and PyG."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ot
import torch
from torch import Tensor, nn
from torch_geometric.nn import VGAE, GCNConv

from benchmarks.common import DEVICE, ROOT, seconds, show, sources
from graphgym_mdgram.data.graph import Source
from graphgym_mdgram.gym.layers import LAYERS
from graphgym_mdgram.gym.methods import METHODS, build_method
from graphgym_mdgram.gym.options import configure, read_yaml
from graphgym_mdgram.methods.fine_tuning import FineTuning
from graphgym_mdgram.transport.barycenter import barycenter
from graphgym_mdgram.transport.critic import has_bfloat16
from tests import oracle


def _method(config: str = "grids/base", /, **keys: object) -> Any:
    configure(read_yaml(ROOT / "configs" / f"{config}.yaml") | keys)
    return build_method().to(DEVICE)


def _epoch(method: Any, tasks: list[Source]) -> tuple[Any, Callable[[], object]]:
    learner = method.meta_learner(tasks)
    return learner, partial(learner.epoch, torch.optim.Adam(learner.parameters(), 0.005))


def epoch() -> None:
    """A default MD-Gram meta-epoch on 15 graphs of 1,200 to 2,800 nodes, then of 2,000 each."""
    method = _method()
    learner, step = _epoch(method, sources())
    whole, plain = seconds(step, 9), seconds(lambda: oracle.backward(learner))
    clouds = method.clouds(learner.inputs(), learner.graphs).detach()
    steps = method.settings.critic_steps
    phases = {
        "feature maps, forward": seconds(learner.inputs),
        "barycenter": seconds(lambda: method.move_centre(clouds)),
        "critics": seconds(lambda: method.critics(clouds).ascend(clouds, method.centre, steps)),
    }
    phases["inner loops and all backward passes"] = whole - sum(phases.values())
    show("meta-epoch", f"{whole:.3f} s")
    for name, took in phases.items():
        show(f"  {name}", f"{took:.3f} s")
    show("plain per-task version", f"{plain:.3f} s", f"{plain / whole:.1f}x")
    learner, step = _epoch(_method(), sources(spread=0))
    whole, plain = seconds(step, 9), seconds(lambda: oracle.backward(learner))
    show("with equal sizes", f"{whole:.3f} s", f"plain {plain:.3f} s", f"{plain / whole:.1f}x")


def scaling() -> None:
    """Ten times the nodes, and ten times the graphs."""
    usual = seconds(_epoch(_method(), sources())[1], 5)
    for name, shape in (("nodes", (15, 20_000)), ("graphs", (150, 2000))):
        took = seconds(_epoch(_method(), sources(*shape))[1], 2)
        show(f"meta-epoch, ten times the {name}", f"{took:.2f} s", f"{took / usual:.1f}x")


def authors() -> None:
    """The sizes of the authors' program, against this machine's matrix-product rate."""
    square = torch.randn(4096, 4096, device=DEVICE)
    peak = 2 * 4096**3 / seconds(partial(torch.mm, square, square))
    del square
    sizes = {"mdgram.critic_steps": 60, "mdgram.critic_bfloat16": False}
    method = _method("paper/product", **sizes)
    took, s = seconds(_epoch(method, sources())[1], 1, DEVICE.type == "cuda"), method.settings
    # Only the critics' products count: forward, weight gradients, and hidden-layer gradients.
    first = 2 * (s.num_node_vectors + 2 * s.num_edge_vectors) * s.dim * s.critic_width
    hidden = (
        2 * (s.num_node_vectors + s.num_edge_vectors) * (s.critic_layers - 1) * s.critic_width**2
    )
    rate = 15 * s.critic_steps * 2 * (2 * first + 3 * hidden) / took
    show("float32 meta-epoch", f"{took:.1f} s", f"{rate / peak:.0%} of {peak / 1e9:.0f} GFLOP/s")
    if has_bfloat16(DEVICE):
        learner, step = _epoch(_method("paper/product", **{"mdgram.critic_steps": 60}), sources())
        took, plain = (seconds(f, 1, False) for f in (step, lambda: oracle.backward(learner)))
        show("bfloat16 meta-epoch", f"{took:.1f} s", f"plain version {plain / took:.1f}x")


def transport() -> None:
    """Five barycenter updates of 15 clouds, beside POT's solver in its fastest mode."""
    for points, width in ((256, 128), (1000, 256)):
        clouds = torch.randn(15, points, width, device=DEVICE) * torch.rand(15, 1, width).to(DEVICE)
        start, masses = (
            clouds[0] + 0.1 * torch.randn_like(clouds[0]),
            torch.full_like(clouds[..., 0], 1 / points),
        )
        reg = 0.02 * ot.dist(start, clouds.flatten(0, 1)).mean().item()
        ours = partial(barycenter, clouds, start, 0.02, 5, 20)
        pot = partial(ot.bregman.free_support_sinkhorn_barycenter, clouds, masses, start, reg)
        pot = partial(pot, numItermax=5, numInnerItermax=20, warn=False)
        costs = [
            sum(ot.emd2([], [], ot.dist(found, cloud).double().cpu().numpy()) for cloud in clouds)
            for found in (ours(), pot())
        ]
        took, rival = seconds(ours), seconds(pot)
        figures = (
            f"POT {rival:.3f} s",
            f"{rival / took:.1f}x",
            f"objective {costs[0] / costs[1]:.4f}",
        )
        show(f"barycenter, {points} points in {width} dimensions", f"{took:.3f} s", *figures)


class _StockEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            GCNConv(*s, cached=True) for s in ((width, 32), (32, 16), (32, 16))
        )

    def forward(self, x: Tensor, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        h = self.convs[0](x, edge_index).relu()
        return self.convs[1](h, edge_index), self.convs[2](h, edge_index)


def adaptation() -> None:
    """Fifty VGAE updates on five graphs, with as many edges in each update as PyG's."""
    graphs = [source.graph for source in sources(5)]
    edges = sum(graph.num_edges for graph in graphs) // 5
    method = _method(**{"model.type": "vgae", "vgae.finetune_edges": edges})
    inputs = method.inputs(graphs)

    def ours() -> None:
        tuning = FineTuning(method.network, method.settings, graphs, inputs)
        for _ in range(50):
            tuning.step()

    def stock() -> None:
        for x, graph in zip(inputs.features, graphs, strict=True):
            model, index = VGAE(_StockEncoder(x.size(1))).to(DEVICE), graph.edge_index
            optimizer = torch.optim.Adam(model.parameters(), 0.01)
            for _ in range(50):
                optimizer.zero_grad()
                loss = model.recon_loss(model.encode(x, index), graph.edges)
                (loss + model.kl_loss() / len(x)).backward()
                optimizer.step()

    took, rival = seconds(ours), seconds(stock)
    show("adaptation", f"{took:.2f} s", f"PyG's VGAE {rival:.2f} s", f"{rival / took:.1f}x")


def methods() -> None:
    """Each method and backbone: a meta-epoch, and ten updates on five graphs."""
    tasks = sources()
    cases = [{"model.type": name} for name in METHODS if name != "heuristic"]
    cases += [{"gnn.layer_type": name} for name in ("gatconv", "ginconv", *LAYERS)]
    for case in cases:
        method = _method(**case)

        def adapt(method: Any = method) -> None:
            tuning = method.adapt([task.graph for task in tasks[:5]])
            for _ in range(10):
                tuning.step()

        trains = method.meta_learner(tasks[:1]) is not None
        took = seconds(_epoch(method, tasks)[1], 1, "model.type" in case) if trains else 0
        show(*case.values(), f"epoch {took:.2f} s", f"adapt {seconds(adapt, 1, False):.2f} s")
