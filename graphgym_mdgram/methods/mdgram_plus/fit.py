"""MD-Gram+ fitted to one graph."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.support import Support
from graphgym_mdgram.methods.mdgram_plus.updates import Blend, Updates
from graphgym_mdgram.signals.descriptors import Descriptors, blocks
from graphgym_mdgram.signals.scale import Scale


@dataclass(frozen=True)
class Fitted:
    """All that scoring needs: tensors, sparse matrices and plain values in dataclasses."""

    descriptors: Descriptors
    scale: Scale
    scorer: Blend
    chance_offset: float

    def rows(self, pairs: Tensor) -> Tensor:
        return self.scale.apply(self.descriptors.rows(pairs, self.scale.layout))

    def log_odds(self, pairs: Tensor) -> Tensor:
        """That each of ``pairs [2, P]``, none of them known, is a link."""
        logits = [self.scorer(self.rows(block)) for block in blocks(pairs)]
        return torch.cat(logits) + self.chance_offset


class Adapting:
    """One graph between its updates."""

    def __init__(self, descriptors: Descriptors, support: Support, updates: Updates) -> None:
        self.descriptors, self.support, self.updates = descriptors, support, updates

    def step(self) -> None:
        self.updates.step()

    def fitted(self) -> Fitted:
        support = self.support
        return Fitted(self.descriptors, support.scale, self.updates.scorer, support.chance_offset)

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]:
        """Describes the pairs once, for all updates."""
        rows = list(map(self.fitted().rows, blocks(pairs)))
        return lambda: torch.cat(list(map(self.updates.scorer, rows)))
