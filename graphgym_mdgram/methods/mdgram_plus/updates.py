"""Adapting to one graph: one scorer for the top of its lists, and one for all other pairs."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.examples import Examples
from graphgym_mdgram.methods.mdgram_plus.list_updates import ListUpdates
from graphgym_mdgram.methods.mdgram_plus.pair_updates import PairUpdates
from graphgym_mdgram.nn.pair_network import PairScorer

_HANDOVER = -4.0, -0.5  # the logits between which both scorers count; an average candidate has 0
_CACHED_ROWS = 2**12


@dataclass(frozen=True)
class Blend:
    """Both scorers estimate the same logit. Each counts most where it has had most examples."""

    by_pairs: PairScorer
    by_lists: PairScorer | None

    def __call__(self, rows: Tensor) -> Tensor:
        if self.by_lists is None:
            return _in_blocks(self.by_pairs, rows)
        listed, (low, high) = _in_blocks(self.by_lists, rows), _HANDOVER
        below = (listed < high).nonzero()[:, 0]
        way = ((listed[below] - low) / (high - low)).relu()
        share = way.square() * (3 - 2 * way)  # without a kink at either end
        blended = _in_blocks(self.by_pairs, rows[below]).lerp(listed[below], share)
        return listed.index_copy(0, below, blended)


def _in_blocks(scorer: PairScorer, rows: Tensor) -> Tensor:
    """On a CPU, few enough rows at a time that the layers stay in the cache."""
    return torch.cat(list(map(scorer, rows.split(_CACHED_ROWS)))) if rows.is_cpu else scorer(rows)


class Updates:
    """An update is one step of each scorer that has not converged yet."""

    def __init__(
        self,
        start: PairScorer,
        examples: Examples,
        list_steps: int,
        lr: float,
        generator: torch.Generator | None,
    ) -> None:
        copies = {name: own.detach().contiguous().clone() for name, own in start.weights.items()}
        start = start.with_weights(**copies)
        self.by_pairs = PairUpdates(start, examples)
        self.by_lists = None
        if examples.lists:
            self.by_lists = ListUpdates(start, examples, list_steps, lr, generator)
        self.parts = [part for part in (self.by_pairs, self.by_lists) if part]
        self.useful_steps = max(part.useful_steps for part in self.parts)
        self.steps = 0

    @property
    def scorer(self) -> Blend:
        return Blend(self.by_pairs.scorer, self.by_lists.scorer if self.by_lists else None)

    def step(self) -> None:
        for part in self.parts:
            if self.steps < part.useful_steps:
                part.step()
        self.steps += 1
