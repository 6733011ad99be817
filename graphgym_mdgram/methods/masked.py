"""Training on one graph by hiding some of its known edges and predicting them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.episodes import PairSampler
from graphgym_mdgram.nn.link import link_loss
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class MaskedSettings(Settings):
    mask: float = option(1 / 3, "Share of known edges hidden in an update.", above=0, below=1)
    edges: int = option(2048, "The most hidden edges predicted in an update.", at_least=1)


class MaskedFit(nn.Module):
    """A subclass sets ``optimizer``, and gives logits for pairs of a graph in ``forward``."""

    optimizer: torch.optim.Optimizer

    def __init__(self, graph: Graph, settings: MaskedSettings) -> None:
        super().__init__()
        self.graph = graph
        self.settings = settings
        self.non_edges = PairSampler(graph.edges, graph.num_nodes).non_edges

    def forward(self, graph: Graph, pairs: Tensor) -> Tensor:
        raise NotImplementedError

    def step(self) -> None:
        visible, hidden = self.graph.without(self.settings.mask)
        hidden = hidden[:, : self.settings.edges]
        count = hidden.size(1)
        logits = self.train()(visible, torch.cat([hidden, self.non_edges.sample(count)], dim=1))
        self.optimizer.zero_grad()
        labels = torch.arange(2 * count, device=logits.device) < count
        link_loss(logits, labels.float()).backward()
        self.optimizer.step()
