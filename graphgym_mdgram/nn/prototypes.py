"""Prototype networks over node pairs, for G-META and MVG-Meta."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.nn.backbone import Weights, task_weights
from graphgym_mdgram.nn.batch import GraphBatch, gather
from graphgym_mdgram.nn.hops import Hop
from graphgym_mdgram.nn.link import Examples, LinkNetwork

PAIRS_AT_ONCE = 2**13


class Views(NamedTuple):
    batch: GraphBatch
    inputs: list[Tensor]


def linear(weights: Weights, name: str, x: Tensor) -> Tensor:
    """Each task's copy of the ``nn.Linear`` called ``name``, on ``x [..., T, M, C]``."""
    return x @ weights[f"{name}.weight"].mT + weights[f"{name}.bias"][:, None]


class TwoHops(NamedTuple):
    """Node values ``[T, N, C]`` from which a two-layer GNN's output at any pair follows.

    Removing a pair's own edge changes the first layer at its two ends only. Correcting for that
    gives exactly what the GNN gives on the pair's two-hop subgraph, in one pass for all pairs.
    """

    size: Tensor  # of the closed neighbourhood
    message: Tensor  # the input after the first linear map
    message_sum: Tensor
    hidden: Tensor
    hidden_sum: Tensor


Update = Callable[[Tensor, Tensor], Tensor]
"""From a neighbourhood's sum and size to the node's new value."""


def two_hops(message: Tensor, first: Update, batch: GraphBatch) -> TwoHops:
    closed_sum = Hop(loops=True).once
    size = closed_sum(torch.ones_like(message[..., :1]), batch)
    total = closed_sum(message, batch)
    hidden = first(total, size)
    return TwoHops(size, message, total, hidden, closed_sum(hidden, batch))


def at_pairs(
    nodes: TwoHops, pairs: Tensor, linked: Tensor, first: Update, second: Update
) -> Tensor:
    """``[2, T, M, C]``: both ends' outputs, less the pair's edge where ``linked [T, M]`` is 1."""
    size, message, message_sum, hidden, hidden_sum = (gather(value, pairs) for value in nodes)
    linked = linked[..., None]
    size = size - linked
    own = first(message_sum - linked * message.flip(0), size)
    return second(hidden_sum - hidden + own - linked * hidden.flip(0), size)


class PrototypeNetwork(LinkNetwork[Views]):
    """A pair's logit is how much nearer it lies to the mean link than to the mean non-link."""

    def nodes(self, weights: Weights, context: Views) -> list[Tensor]:
        """The work that all pairs share, as tensors over the tasks."""
        raise NotImplementedError

    def ends(self, weights: Weights, nodes: list[Tensor], pairs: Tensor, linked: Tensor) -> Tensor:
        """Both ends' vectors ``[2, T, M, C]``. A subclass also has ``pair``, from ``2C`` inputs."""
        raise NotImplementedError

    def initial_weights(self, context: Views) -> Weights:
        return task_weights(self, context.batch.size)

    def _embed(
        self, weights: Weights, nodes: list[Tensor], pairs: Tensor, linked: Tensor
    ) -> Tensor:
        left, right = self.ends(weights, nodes, pairs, linked)
        return linear(weights, "pair", torch.cat([left + right, left * right], dim=-1))

    def _unseen(self, weights: Weights, nodes: list[Tensor], pairs: Tensor) -> Tensor:
        return self._embed(weights, nodes, pairs, nodes[0].new_zeros(pairs.shape[1:]))

    def forward(
        self, weights: Weights, context: Views, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor | float]:
        nodes = self.nodes(weights, context)
        known = self._embed(weights, nodes, support.pairs, support.labels)
        asked = known if examples is support else self._unseen(weights, nodes, examples.pairs)
        return prototype_logits(asked, known), 0.0

    def predictor(
        self, weights: Weights, context: Views, support: Examples
    ) -> Callable[[int, Tensor], Tensor]:
        nodes = self.nodes(weights, context)
        known = self._embed(weights, nodes, support.pairs, support.labels)

        def predict(task: int, pairs: Tensor) -> Tensor:
            one = slice(task, task + 1)
            own_weights = {name: weight[one] for name, weight in weights.items()}
            own_nodes = [values[one] for values in nodes]
            blocks = (
                self._unseen(own_weights, own_nodes, block[:, None])
                for block in pairs.split(PAIRS_AT_ONCE, dim=1)
            )
            return torch.cat([prototype_logits(block, known[one])[0] for block in blocks])

        return predict


def prototype_logits(asked: Tensor, support: Tensor) -> Tensor:
    """The log odds of a softmax over negative squared distances; ``support`` has links first."""
    link, other = (half.mean(1, keepdim=True) for half in support.chunk(2, dim=1))
    return (asked - other).square().sum(-1) - (asked - link).square().sum(-1)
