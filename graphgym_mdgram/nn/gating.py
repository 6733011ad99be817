"""The graph signature and GS-Gating (Bose et al. 2019), for Eq. 10."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from graphgym_mdgram.nn.backbone import Backbone, BatchedGCN, Film
from graphgym_mdgram.nn.batch import GraphBatch


class Signature(nn.Module):
    r"""A scale and a shift for each layer: :math:`\tanh(W \, \mathrm{mean}_v \mathrm{GCN}(X)_v)`.

    The mean stands in for the paper's sum, which saturates tanh on thousands of nodes.
    """

    def __init__(self, in_channels: int, channels: int, layer_widths: Sequence[int]) -> None:
        super().__init__()
        self.conv = BatchedGCN(in_channels, channels)
        self.heads = nn.ModuleList(nn.Linear(channels, 2 * width) for width in layer_widths)

    def forward(self, propagated: Tensor, batch: GraphBatch) -> list[Film]:
        code = batch.mean(self.conv(propagated, batch).relu())
        return [head(code).tanh().chunk(2, dim=-1) for head in self.heads]


class Gated(Backbone):
    r"""Wraps any backbone, and learns for each channel how far to follow the signature.

    With :math:`a = \sigma(w)`, the output is :math:`(a \gamma + 1 - a) \odot h + a \beta`.
    """

    def __init__(self, backbone: Backbone, out_channels: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.gate = nn.Parameter(torch.zeros(1, out_channels))

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return self.backbone.prepare(x, batch)

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        if film is not None:
            opening = self.gate.sigmoid()
            film = torch.lerp(opening.new_ones(()), film[0], opening), opening * film[1]
        return self.backbone(prepared, batch, film)
