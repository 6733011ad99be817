"""The variational graph autoencoder that MD-Gram and most baselines adapt."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from torch import Tensor, nn
from torch.func import functional_call

from graphgym_mdgram.graph.pairs import pair_products
from graphgym_mdgram.nn.backbone import Backbone, BatchedGCN, Film, Weights, task_weights
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.gating import Gated, Signature
from graphgym_mdgram.nn.link import Examples, LinkNetwork, Parts
from graphgym_mdgram.nn.variational import draw_codes, inner_products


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

    def means(self, weights: Weights, context: Context) -> Tensor:
        return self._posterior(weights, context).chunk(2, dim=-1)[0]

    def _posterior(self, weights: Weights, context: Context) -> Tensor:
        return functional_call(self.encoder, weights, (context,))[-1]

    def forward(
        self, weights: Weights, context: Context, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor | float]:
        h = self._posterior(weights, context)
        # The mean KL over nodes, divided by the node count as in Kipf and Welling (2016).
        z, kl = draw_codes(h, examples.noise, context.batch.share.mT.to(h.dtype).square())
        return inner_products(z, examples.pairs), kl

    def predictor(
        self, weights: Weights, context: Context, support: Examples
    ) -> Callable[[int, Tensor], Tensor]:
        mu = self.means(weights, context).contiguous()
        return lambda task, pairs: pair_products(mu[task], pairs)

    def node_vectors(self, weights: Weights, context: Context) -> list[Tensor]:
        return [self.means(weights, context)]
