"""A linear graph autoencoder, trained on the target alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.graph.adjacency import gcn_matrix, product
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import pair_products, rows
from graphgym_mdgram.methods.base import Adaptation, Method, PerGraph
from graphgym_mdgram.methods.masked import MaskedFit, MaskedSettings
from graphgym_mdgram.settings import option

FIRST_SCALE = 10.0
FIRST_BIAS = -2.0
"""The decoder's start, which turns a cosine into a logit."""


@dataclass(frozen=True)
class LinearGAESettings(MaskedSettings):
    group = "linear_gae"

    dim: int = option(256, "Width of a node's code.", at_least=1)
    lr: float = option(0.001, "Adam's rate for the linear map.", above=0)
    scalar_lr: float = option(0.05, "Adam's rate for the mix of hops and the decoder.", above=0)


class LinearGAE(Method[LinearGAESettings]):
    settings_type = LinearGAESettings

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        return PerGraph([_Fit(graph, self.settings) for graph in graphs])


class _Fit(MaskedFit):
    """A learned mix of 0, 1 and 2 hops, one linear map, and a scaled cosine."""

    def __init__(self, graph: Graph, settings: LinearGAESettings) -> None:
        super().__init__(graph, settings)
        x = node_features(graph)
        self.weight = nn.Parameter(nn.init.orthogonal_(x.new_empty(x.size(1), settings.dim)))
        self.mix = nn.Parameter(x.new_zeros(3))
        self.decoder = nn.Parameter(x.new_tensor([FIRST_SCALE, FIRST_BIAS]))
        self.optimizer = torch.optim.Adam([self.weight], settings.lr)
        self.optimizer.add_param_group(
            {"params": [self.mix, self.decoder], "lr": settings.scalar_lr}
        )
        self.known_hops = self._hops(graph)

    def _hops(self, graph: Graph) -> Tensor:
        x, matrix = F.normalize(node_features(graph)), gcn_matrix(graph)
        once = product(matrix, x)
        return torch.stack([x, once, product(matrix, once)])

    def _codes(self, hops: Tensor) -> Tensor:
        return F.normalize(torch.tensordot(self.mix.softmax(0), hops, 1) @ self.weight)

    def forward(self, graph: Graph, pairs: Tensor) -> Tensor:
        cosines = torch.linalg.vecdot(*rows(self._codes(self._hops(graph)), pairs))
        scale, bias = self.decoder
        return scale * cosines + bias

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]:
        return lambda: pair_products(self._codes(self.known_hops), pairs)
