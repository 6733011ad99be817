"""Exact sampling from the pairs outside a set."""

import torch
from torch import Tensor

from graphgym_mdgram.graph.spaces import PairSpace


class NonEdges:
    """The pairs of ``space`` outside ``edges``, addressed by rank.

    Sampling ranks needs no rejection, so it is exact on dense graphs and never waits for the
    device. ``edges`` must hold each pair once.
    """

    def __init__(self, edges: Tensor, space: PairSpace) -> None:
        keys = space.keys(edges).sort().values
        self._space = space
        self._free_before = keys - torch.arange(len(keys), device=keys.device)
        self.size = space.size - len(keys)

    def at(self, ranks: Tensor) -> Tensor:
        return self._space.pairs(ranks + torch.searchsorted(self._free_before, ranks, right=True))

    def sample(self, *shape: int, generator: torch.Generator | None = None) -> Tensor:
        """Uniform pairs ``[2, *shape]``, with replacement."""
        device = self._free_before.device
        return self.at(torch.randint(self.size, shape, device=device, generator=generator))
