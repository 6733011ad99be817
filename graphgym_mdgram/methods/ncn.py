"""Neural Common Neighbor (Wang, Yang and Zhang 2024), trained on the target alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import scipy.sparse
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.graph.adjacency import gcn_matrix, propagate, shared_neighbours
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import rows
from graphgym_mdgram.methods.base import Adaptation, Method, PerGraph
from graphgym_mdgram.methods.masked import MaskedFit, MaskedSettings
from graphgym_mdgram.settings import option

RESIDUAL_WEIGHT = 0.1
"""How much of a node's own vector is added to the propagated one."""
BLOCK_PAIRS = 2**13


@dataclass(frozen=True)
class NCNSettings(MaskedSettings):
    group = "ncn"

    dim: int = option(64, "Width of node vectors and of the MLPs.", at_least=1)
    hops: int = option(3, "Propagation steps of the encoder.", at_least=1)
    dropout: float = option(0.5, "Dropout on the features.", at_least=0, below=1)
    lr: float = option(0.01, "Adam's rate.", above=0)


class NCN(Method[NCNSettings]):
    settings_type = NCNSettings

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        return PerGraph([NCNFit(graph, self.settings) for graph in graphs])


def common_neighbour_sum(graph: Graph, pairs: Tensor) -> Callable[[Tensor], Tensor]:
    """A function from node vectors to their sum over each pair's common neighbours."""
    marks = scipy.sparse.vstack(list(shared_neighbours(graph, pairs)), format="csr")
    nodes, starts = (
        torch.from_numpy(part).long().to(graph.device) for part in (marks.indices, marks.indptr)
    )
    return lambda h: F.embedding_bag(nodes, h, starts, mode="sum", include_last_offset=True)


def _dense_layer(dim: int) -> nn.Module:
    return nn.Sequential(nn.Linear(dim, dim), nn.LayerNorm(dim), nn.ReLU())


class NCNFit(MaskedFit):
    """An MLP on the product of the ends' vectors and the sum of their common neighbours'."""

    def __init__(self, graph: Graph, settings: NCNSettings) -> None:
        super().__init__(graph, settings)
        self.hops = settings.hops
        dim, width = settings.dim, node_features(graph).size(1)
        self.embed = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(width, dim))
        self.ends = _dense_layer(dim)
        self.shared = _dense_layer(dim)
        self.head = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, 1))
        self.optimizer = torch.optim.Adam(self.to(graph.device).parameters(), settings.lr)

    def _logits(self, graph: Graph, pairs: Tensor, shared: Callable[[Tensor], Tensor]) -> Tensor:
        h, matrix = self.embed(node_features(graph)), gcn_matrix(graph)
        own = h
        for _ in range(self.hops):
            h = propagate(matrix, h)
        h = h + RESIDUAL_WEIGHT * own
        blocks = zip(pairs.split(BLOCK_PAIRS, dim=1), shared(h).split(BLOCK_PAIRS), strict=True)
        joined = (self.ends(torch.mul(*rows(h, p))) + self.shared(total) for p, total in blocks)
        return torch.cat([self.head(block).flatten() for block in joined])

    def forward(self, graph: Graph, pairs: Tensor) -> Tensor:
        return self._logits(graph, pairs, common_neighbour_sum(graph, pairs))

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]:
        shared = common_neighbour_sum(self.graph, pairs)
        return lambda: self.eval()._logits(self.graph, pairs, shared)
