"""Any registered GraphGym network, such as ``gnn``, as a method under our protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.loss import compute_loss
from torch_geometric.graphgym.optim import create_optimizer
from torch_geometric.graphgym.register import network_dict

from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.gym.plugin.config import overridden, read
from graphgym_mdgram.gym.plugin.methods import build_method
from graphgym_mdgram.methods.base import Adaptation, Method, PerGraph
from graphgym_mdgram.methods.episodes import PairSampler
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class AnyNetworkSettings(Settings):
    group = "any_network"

    edges: int = option(
        2048,
        "Known edges, and as many non-edges, in an update of a plain GraphGym network.",
        at_least=1,
    )


class AnyNetwork(Method[AnyNetworkSettings]):
    """Trains a fresh network on each target graph, with the optimizer of ``optim``."""

    settings_type = AnyNetworkSettings

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        return PerGraph([_Fit(graph, self.settings.edges) for graph in graphs])


def configured_method() -> Method[Any]:
    """What ``model.type`` names, whether it is a method or a plain network."""
    if cfg.model.type in METHODS:
        return build_method()
    return AnyNetwork(read(AnyNetworkSettings), Parts())


class _Fit:
    def __init__(self, graph: Graph, count: int) -> None:
        self.x, self.edge_index, self.count = node_features(graph), graph.edge_index, count
        with overridden({"share.dim_in": self.x.size(1)}):
            network = network_dict[cfg.model.type](dim_in=self.x.size(1), dim_out=1)
        self.network = network.to(graph.device)
        self.optimizer = create_optimizer(self.network.parameters(), cfg.optim)
        self.sampler = PairSampler(graph.edges, graph.num_nodes)

    def _forward(self, split: str, pairs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        labelled = {f"{split}_edge_index": pairs, f"{split}_edge_label": labels}
        self.network.train(split == "train")
        return self.network(Data(x=self.x, edge_index=self.edge_index, split=split, **labelled))

    def step(self) -> None:
        labels = torch.arange(2 * self.count, device=self.x.device) < self.count
        self.optimizer.zero_grad()
        pairs = self.sampler.draw(1, self.count)[0]
        compute_loss(*self._forward("train", pairs, labels.float()))[0].backward()
        self.optimizer.step()

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]:
        return lambda: self._forward("test", pairs, self.x.new_zeros(pairs.size(1)))[0].flatten()
