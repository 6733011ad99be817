"""The graph signature of Eq. 10, and the ways in which it modulates a layer (Bose et al. 2019)."""

import copy
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from graphgym_mdgram.nn.backbone import Backbone, BatchedGCN, Film
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.registration import registering


class GraphSignature(nn.Module):
    r"""A scale and a shift for each layer: :math:`\tanh(W \, \mathrm{mean}_v \mathrm{GCN}(X)_v)`.

    The mean stands in for the paper's sum, which saturates tanh on thousands of nodes.
    """

    def __init__(self, in_channels: int, channels: int, layer_widths: Sequence[int]) -> None:
        super().__init__()
        self.conv = BatchedGCN(in_channels, channels)
        self.heads = nn.ModuleList(nn.Linear(channels, 2 * width) for width in layer_widths)

    def forward(self, propagated: Tensor, batch: GraphBatch) -> list[Film]:
        code = batch.mean(self.conv(propagated, batch).relu())
        return [Film(*head(code).tanh().chunk(2, dim=-1)) for head in self.heads]


class Gating(Backbone):
    """Wraps any backbone. A subclass's ``forward`` decides how the signature's film acts on it.

    A parameter of shape ``[1, C]`` arrives as ``[T, 1, C]``, since each task adapts its own.
    """

    def __init__(self, backbone: Backbone, out_channels: int) -> None:
        super().__init__()
        self.backbone = backbone

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return self.backbone.prepare(x, batch)


GATINGS: dict[str, type[Gating] | None] = {"none": None}
"""By their ``gnn_layer.gating``."""

G = TypeVar("G", bound=type[Gating])


def register_gating(name: str) -> Callable[[G], G]:
    """A class decorator that makes a gating a value of ``gnn_layer.gating``."""
    return registering(GATINGS, "gating", name)


@register_gating("gs_modulation")
class GSModulation(Gating):
    r"""Always follows the signature: :math:`\gamma \odot h + \beta`."""

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film) -> Tensor:
        return self.backbone(prepared, batch, film)


@register_gating("gs_gating")
class GSGating(Gating):
    r"""Learns for each channel how far to follow the signature.

    With :math:`a = \sigma(w)`, the output is :math:`(a \gamma + 1 - a) \odot h + a \beta`.
    """

    def __init__(self, backbone: Backbone, out_channels: int) -> None:
        super().__init__(backbone, out_channels)
        self.gate = nn.Parameter(torch.zeros(1, out_channels))

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film) -> Tensor:
        opening = self.gate.sigmoid()
        scale = opening * (film.scale - 1) + 1
        return self.backbone(prepared, batch, Film(scale, opening * film.shift))


@register_gating("gs_weights")
class GSWeights(GSGating):
    r"""Mixes the layer with a modulated copy that has weights of its own.

    With :math:`a = \sigma(w)`, the output is :math:`(1 - a) \odot h + a (\gamma \odot h' + \beta)`.
    """

    def __init__(self, backbone: Backbone, out_channels: int) -> None:
        super().__init__(backbone, out_channels)
        self.modulated = copy.deepcopy(backbone)

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film) -> Tensor:
        plain = self.backbone(prepared, batch)
        return torch.lerp(plain, self.modulated(prepared, batch, film), self.gate.sigmoid())
