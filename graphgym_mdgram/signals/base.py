"""What the groups of signals share."""

from typing import Protocol

import torch.nn.functional as F
from torch import Tensor

Columns = tuple[list[Tensor], list[Tensor]]
"""Descriptors of the pair as a whole, each ``[P]``, and from either end, each ``[2, P]``."""

VIEW_ENTRIES = 2**26
"""Entries of one table of node vectors; larger graphs get narrower tables."""


class Signals(Protocol):
    def describe(self, pairs: Tensor) -> Columns: ...

    def node_vectors(self) -> list[Tensor]:
        """Tables whose inner products resemble the main descriptors."""


def affordable(width: int, num_nodes: int) -> int:
    return min(width, max(16, VIEW_ENTRIES // num_nodes))


def unit(x: Tensor) -> Tensor:
    return F.normalize(x, dim=-1)


def closeness(cosine: Tensor) -> Tensor:
    """Stretches cosines near one, where the likely pairs crowd together."""
    return -(1.001 - cosine).log()
