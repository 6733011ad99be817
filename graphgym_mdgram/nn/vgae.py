"""The variational graph autoencoder that MD-Gram and most baselines adapt."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from graphgym_mdgram.nn.backbone import Backbone, BatchedGCN, Film, Weights, task_weights
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.gating import GraphSignature
from graphgym_mdgram.nn.link import Examples, LinkNetwork, Parts
from graphgym_mdgram.nn.variational import draw_codes

_DECODER = "decoder."
"""Marks the decoder's among a task's weights. The rest are the encoder's."""


@dataclass(frozen=True)
class Context:
    """What stays fixed while a batch of tasks adapts."""

    batch: GraphBatch
    x: Tensor
    prepared: Tensor
    films: list[Film] | None


class Encoder(nn.Module):
    """A stack of backbone layers, with DropEdge and with dropout on each layer's input."""

    def __init__(self, layers: list[Backbone], parts: Parts) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.activation = parts.activation()
        self.parts = parts

    def forward(self, context: Context, with_dropout: bool = True) -> list[Tensor]:
        """Every layer's output."""
        drops_edges = self.training and self.parts.drop_edge > 0
        drops_values = self.training and with_dropout and self.parts.dropout > 0
        batch = context.batch
        outputs: list[Tensor] = []
        for depth, layer in enumerate(self.layers):
            assert isinstance(layer, Backbone)
            if drops_edges and (depth == 0 or self.parts.drop_per_layer):
                batch = context.batch.drop_edges(self.parts.drop_edge)
            if depth == 0 and not drops_edges and not drops_values:
                prepared = context.prepared
            else:
                x = self.activation(outputs[-1]) if depth else context.x
                if drops_values:
                    x = F.dropout(x, self.parts.dropout)
                prepared = layer.prepare(x, batch)
            outputs.append(layer(prepared, batch, context.films[depth] if context.films else None))
        return outputs


class VGAE(LinkNetwork[Context]):
    """The last layer gives mu and the log deviation, and the decoder scores pairs of codes.

    With ``signature_channels``, a signature gates every layer. The inner loop adapts the layers,
    their gates and the decoder, but not the signature network.
    """

    def __init__(
        self, parts: Parts, in_channels: int, latent: int, signature_channels: int = 0
    ) -> None:
        super().__init__(parts)
        self.widths = [parts.hidden] * (parts.layers - 1) + [2 * latent]
        layers = [parts.backbone(*shape) for shape in pairwise([in_channels, *self.widths])]
        self._first_propagates = isinstance(layers[0], BatchedGCN)
        self.signature = None
        if signature_channels and parts.gating is not None:
            self.signature = GraphSignature(in_channels, signature_channels, self.widths)
            layers = list(map(parts.gating, layers, self.widths))
        self.encoder = Encoder(layers, parts)
        self.decoder = parts.decoder(latent)
        self._prepare = layers[0].prepare
        self.noise_channels = latent

    def context(self, x: Tensor, batch: GraphBatch) -> Context:
        prepared = self._prepare(x, batch)
        if self.signature is None:
            return Context(batch, x, prepared, None)
        propagated = prepared if self._first_propagates else batch.propagate(x)
        return Context(batch, x, prepared, self.signature(propagated, batch))

    def initial_weights(self, context: Context) -> Weights:
        of_decoder = task_weights(self.decoder, context.batch.size)
        marked = {_DECODER + name: weight for name, weight in of_decoder.items()}
        return task_weights(self.encoder, context.batch.size) | marked

    def means(self, weights: Weights, context: Context) -> Tensor:
        return self._posterior(weights, context).chunk(2, dim=-1)[0]

    def _posterior(self, weights: Weights, context: Context) -> Tensor:
        own = {name: weight for name, weight in weights.items() if not name.startswith(_DECODER)}
        return functional_call(self.encoder, own, (context,))[-1]

    def forward(
        self, weights: Weights, context: Context, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor | float]:
        h = self._posterior(weights, context)
        # The mean KL over nodes, divided by the node count as in Kipf and Welling (2016).
        z, kl = draw_codes(h, examples.noise, context.batch.share.mT.to(h.dtype).square())
        return self.decoder.on_batch(_of_decoder(weights), z, examples.pairs), kl

    def predictor(
        self, weights: Weights, context: Context, support: Examples
    ) -> Callable[[int, Tensor], Tensor]:
        mu = self.means(weights, context).contiguous()

        def predict(task: int, pairs: Tensor) -> Tensor:
            own = {name: weight[task] for name, weight in _of_decoder(weights).items()}
            return self.decoder.on_graph(own, mu[task], pairs)

        return predict

    def node_vectors(self, weights: Weights, context: Context) -> list[Tensor]:
        return self.decoder.node_vectors(self.means(weights, context))


def _of_decoder(weights: Weights) -> Weights:
    return {
        name.removeprefix(_DECODER): weight
        for name, weight in weights.items()
        if name.startswith(_DECODER)
    }
