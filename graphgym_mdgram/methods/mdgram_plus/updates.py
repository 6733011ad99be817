"""Adapting to one graph: one scorer for the top of its lists, and one for all other pairs."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.examples import Examples
from graphgym_mdgram.methods.mdgram_plus.list_updates import ListUpdates
from graphgym_mdgram.methods.mdgram_plus.pair_updates import PairUpdates
from graphgym_mdgram.nn.pair_network import PairScorer

_HANDOVER = -2.0  # the logit at which both scorers count alike; an average candidate has 0


@dataclass(frozen=True)
class Blend:
    """Both scorers estimate the same logit. Each counts most where it has had most examples."""

    by_pairs: PairScorer
    by_lists: PairScorer | None

    def __call__(self, rows: Tensor) -> Tensor:
        if self.by_lists is None:
            return self.by_pairs(rows)
        listed = self.by_lists(rows)
        return self.by_pairs(rows).lerp(listed, (listed - _HANDOVER).sigmoid())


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
