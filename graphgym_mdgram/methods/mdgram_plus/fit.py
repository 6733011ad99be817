"""MD-Gram+ fitted to one graph."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.chances import Chances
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
    chances: Chances

    def rows(self, pairs: Tensor) -> Tensor:
        return self.scale.apply(self.descriptors.rows(pairs, self.scale.layout))

    def log_odds(self, pairs: Tensor) -> Tensor:
        """That each of ``pairs [2, P]``, none of them known, is a link."""
        logits = [self.scorer(self.rows(block)) for block in blocks(pairs)]
        return self.chances.log_odds(torch.cat(logits))


class Adapting:
    """One graph between its updates."""

    def __init__(self, descriptors: Descriptors, support: Support, updates: Updates) -> None:
        self.descriptors, self.support, self.updates = descriptors, support, updates

    def step(self) -> None:
        self.updates.step()

    def fitted(self) -> Fitted:
        support = self.support
        by_lists, chances = self.updates.by_lists, Chances(support.chance_offset)
        if by_lists and not support.by_time:
            chances = chances.after(by_lists.steps)
        return Fitted(self.descriptors, support.scale, self.updates.scorer, chances)

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]:
        """Describes the pairs once, for all updates."""
        rows = list(map(self.fitted().rows, blocks(pairs)))
        return lambda: torch.cat(list(map(self.updates.scorer, rows)))
