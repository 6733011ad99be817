"""Decoders: from the codes of a pair's two ends to its logit."""

from collections.abc import Callable
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call, vmap

from graphgym_mdgram.graph.pairs import pair_products, rows
from graphgym_mdgram.nn.backbone import Weights
from graphgym_mdgram.nn.batch import gather
from graphgym_mdgram.nn.registration import registering
from graphgym_mdgram.nn.variational import inner_products

PAIRS_AT_ONCE = 2**16


class Decoder(nn.Module):
    """A subclass writes :meth:`forward` for one task. Each task adapts its own parameters."""

    def __init__(self, channels: int) -> None:
        super().__init__()

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """Logits ``[M]`` from both ends' codes ``[M, channels]``."""
        raise NotImplementedError

    def node_vectors(self, z: Tensor) -> list[Tensor]:
        """Tables whose inner products are the logits, if there are such."""
        return []

    def on_batch(self, weights: Weights, z: Tensor, pairs: Tensor) -> Tensor:
        """``[T, M]`` from codes ``[T, N, C]`` and ``pairs [2, T, M]``."""
        return vmap(self._with_weights, randomness="different")(weights, *gather(z, pairs))

    def on_graph(self, weights: Weights, z: Tensor, pairs: Tensor) -> Tensor:
        """``[P]`` from one task's weights, its codes ``[N, C]`` and ``pairs [2, P]``."""
        blocks = pairs.split(PAIRS_AT_ONCE, dim=1)
        return torch.cat([self._with_weights(weights, *rows(z, block)) for block in blocks])

    def _with_weights(self, weights: Weights, left: Tensor, right: Tensor) -> Tensor:
        return functional_call(self, weights, (left, right))


DECODERS: dict[str, type[Decoder]] = {}
"""By their ``model.edge_decoding``."""

D = TypeVar("D", bound=type[Decoder])


def register_decoder(name: str) -> Callable[[D], D]:
    """A class decorator that makes a decoder a value of ``model.edge_decoding``."""
    return registering(DECODERS, "decoder", name)


@register_decoder("dot")
class InnerProduct(Decoder):
    """The VGAE's own decoder, with derivatives in closed form."""

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.linalg.vecdot(left, right)

    def node_vectors(self, z: Tensor) -> list[Tensor]:
        return [z]

    def on_batch(self, weights: Weights, z: Tensor, pairs: Tensor) -> Tensor:
        return inner_products(z, pairs)

    def on_graph(self, weights: Weights, z: Tensor, pairs: Tensor) -> Tensor:
        return pair_products(z, pairs)


@register_decoder("cosine_similarity")
class Cosine(Decoder):
    """As in GraphGym, the cosine itself is the logit."""

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.linalg.vecdot(F.normalize(left, dim=-1), F.normalize(right, dim=-1))

    def node_vectors(self, z: Tensor) -> list[Tensor]:
        return [F.normalize(z, dim=-1)]


@register_decoder("concat")
class Concatenation(Decoder):
    """An MLP on both codes side by side, averaged over the two orders of an undirected pair.

    It always has a hidden layer: a linear map would score each end without regard to the other.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        width = 2 * channels
        self.mlp = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        one_way = self.mlp(torch.cat([left, right], dim=-1))
        other_way = self.mlp(torch.cat([right, left], dim=-1))
        return (one_way + other_way).squeeze(-1) / 2
