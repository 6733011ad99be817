"""The variational graph autoencoder that MD-Gram and most baselines adapt."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call

from graphgym_mdgram.data.pairs import pair_products
from graphgym_mdgram.nn.backbone import Backbone, BatchedGCN, Film, Weights, task_weights
from graphgym_mdgram.nn.batch import GraphBatch, gather
from graphgym_mdgram.nn.gating import Gated, Signature
from graphgym_mdgram.nn.link import Examples, LinkNetwork, Parts

MAX_LOG_STD = 10.0


@dataclass(frozen=True)
class Context:
    """What stays fixed while a batch of tasks adapts."""

    batch: GraphBatch
    x: Tensor
    prepared: Tensor
    films: list[Film] | None


class Encoder(nn.Module):
    """A stack of backbone layers; returns the output of each."""

    def __init__(self, layers: list[Backbone], parts: Parts) -> None:
        super().__init__()
        self.layers, self.activation, self.parts = nn.ModuleList(layers), parts.activation(), parts

    def forward(self, context: Context) -> list[Tensor]:
        batch, outputs = context.batch, list[Tensor]()
        dropping = self.training and self.parts.drop_edge > 0
        for depth, layer in enumerate(self.layers):
            assert isinstance(layer, Backbone)
            if dropping and (depth == 0 or self.parts.drop_per_layer):
                batch = context.batch.drop_edges(self.parts.drop_edge)
            if depth:
                prepared = layer.prepare(self.activation(outputs[-1]), batch)
            else:
                prepared = layer.prepare(context.x, batch) if dropping else context.prepared
            outputs.append(layer(prepared, batch, context.films[depth] if context.films else None))
        return outputs


class VGAE(LinkNetwork[Context]):
    """The last layer gives mu and the log deviation; a pair's logit is an inner product.

    With ``signature_channels``, a signature gates every layer. The inner loop adapts the layers
    and their gates, but not the signature network.
    """

    def __init__(
        self, parts: Parts, in_channels: int, latent: int, signature_channels: int = 0
    ) -> None:
        super().__init__(parts)
        self.widths = [parts.hidden] * (parts.layers - 1) + [2 * latent]
        layers = [parts.backbone(a, b) for a, b in pairwise([in_channels, *self.widths])]
        self._first_propagates = isinstance(layers[0], BatchedGCN)
        self.signature = None
        if signature_channels:
            self.signature = Signature(in_channels, signature_channels, self.widths)
            layers = [Gated(*pair) for pair in zip(layers, self.widths, strict=True)]
        self.encoder = Encoder(layers, parts)
        self._prepare = layers[0].prepare
        self.noise_channels = latent

    def context(self, x: Tensor, batch: GraphBatch) -> Context:
        prepared, films = self._prepare(x, batch), None
        if self.signature is not None:
            films = self.signature(
                prepared if self._first_propagates else batch.propagate(x), batch
            )
        return Context(batch, x, prepared, films)

    def initial_weights(self, context: Context) -> Weights:
        return task_weights(self.encoder, context.batch.size)

    def posterior(self, weights: Weights, context: Context) -> tuple[Tensor, Tensor]:
        mu, log_std = functional_call(self.encoder, weights, (context,))[-1].chunk(2, dim=-1)
        return mu, log_std

    def forward(
        self, weights: Weights, context: Context, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor | float]:
        batch = context.batch
        mu, log_std = self.posterior(weights, context)
        log_std = log_std.clamp(max=MAX_LOG_STD)
        std = log_std.exp()
        left, right = gather(torch.addcmul(mu, std, examples.noise), examples.pairs)
        # The mean KL over nodes, divided by the node count as in Kipf and Welling (2016).
        terms = batch.mean(0.5 * (mu * mu + std * std) - log_std) - 0.5
        kl = (terms * batch.share[..., :1]).sum()
        return (left * right).sum(-1), kl

    def predictor(
        self, weights: Weights, context: Context, support: Examples
    ) -> Callable[[int, Tensor], Tensor]:
        mu = self.posterior(weights, context)[0].contiguous()
        return lambda task, pairs: pair_products(mu[task], pairs)

    def node_vectors(self, weights: Weights, context: Context) -> list[Tensor]:
        return [self.posterior(weights, context)[0]]
