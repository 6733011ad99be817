"""The barycenter beside POT, and adaptation beside PyG."""

import warnings
from functools import partial

import ot
import torch
from torch import Tensor, nn
from torch_geometric.nn import VGAE, GCNConv

from benchmarks.common import DEVICE, seconds, show
from benchmarks.training import configured, sources
from graphgym_mdgram.methods.fine_tuning import FineTuning
from graphgym_mdgram.transport.barycenter import barycenter

_POT_MODES = (
    ("sinkhorn", torch.float32),
    ("sinkhorn", torch.float64),
    ("sinkhorn_log", torch.float32),
)


def transport() -> None:
    """Five updates of 15 clouds: MD-Gram's edge vectors, then Gaussian ones."""
    for points, dim in ((256, 64), (1000, 128)):
        method = configured(**{"mdgram.num_edge_vectors": points, "mdgram.dim": dim})
        learner = method.meta_learner(sources())
        clouds = method.clouds(learner.inputs(), learner.graphs).edges.detach()
        _beside_pot("edge vectors", clouds, method.settings.barycenter_reg)
        scales = torch.rand_like(clouds[:, :1])
        _beside_pot("Gaussian points", scales * torch.randn_like(clouds), 0.02)


def _beside_pot(name: str, clouds: Tensor, regularisation: float) -> None:
    """POT gets as few steps as ours, and the fastest mode that reaches our objective."""

    def objective(support: Tensor) -> float:
        costs = (ot.dist(support.float(), cloud).double().cpu().numpy() for cloud in clouds)
        return sum(ot.emd2([], [], cost, numItermax=10**7) for cost in costs)

    start = clouds[0] + 0.1 * torch.randn_like(clouds[0])
    masses = torch.full_like(clouds[..., 0], 1 / len(start))
    reg = regularisation * ot.dist(start, clouds.flatten(0, 1)).mean().item()
    ours = partial(barycenter, clouds, start, regularisation, 5, 20)
    took, goal, rivals = seconds(ours), objective(ours()), []
    for mode, dtype in _POT_MODES:
        inputs = (tensor.to(dtype) for tensor in (clouds, masses, start))
        pot = partial(ot.bregman.free_support_sinkhorn_barycenter, *inputs, reg, method=mode)
        pot = partial(pot, numItermax=5, numInnerItermax=20, warn=False)
        with warnings.catch_warnings(action="ignore"):  # the plain mode may underflow
            found = pot()
            if found.isfinite().all() and objective(found) <= 1.005 * goal:
                rivals.append((seconds(pot, warm_up=False), f"{mode} in {dtype}"))
    name = f"{len(start)} {name} of width {clouds.size(2)}"
    if not rivals:
        show(name, f"{took:.3f} s", "no mode of POT reaches our objective")
        return
    rival, mode = min(rivals)
    show(name, f"{took:.3f} s", f"POT {rival:.3f} s", f"{rival / took:.1f}x", mode)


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
    """Fifty VGAE updates on five graphs, at MD-Gram's input width and at the baselines'."""
    for width in (64, 256):
        _beside_pyg(width)


def _beside_pyg(width: int) -> None:
    """Both get the same inputs, and as many edges in an update."""
    graphs = [source.graph for source in sources(5)]
    edges = sum(graph.num_edges for graph in graphs) // 5
    method = configured(**{"model.type": "vgae", "vgae.dim": width, "vgae.finetune_edges": edges})
    inputs = method.inputs(graphs)

    def ours() -> None:
        tuning = FineTuning(method.network, method.settings, graphs, inputs)
        for _ in range(50):
            tuning.step()

    def stock() -> None:
        for x, graph in zip(inputs(), graphs, strict=True):
            model, index = VGAE(_StockEncoder(x.size(1))).to(DEVICE), graph.edge_index
            optimizer = torch.optim.Adam(model.parameters(), 0.01)
            for _ in range(50):
                optimizer.zero_grad()
                loss = model.recon_loss(model.encode(x, index), graph.edges)
                (loss + model.kl_loss() / len(x)).backward()
                optimizer.step()

    took, rival = seconds(ours), seconds(stock)
    show(f"width {width}", f"{took:.2f} s", f"PyG's VGAE {rival:.2f} s", f"{rival / took:.1f}x")
