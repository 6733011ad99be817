"""Adapting all of a scorer's weights to a graph's lists of candidates."""

import torch
from torch.optim.adam import adam

from graphgym_mdgram.methods.mdgram_plus.examples import Examples
from graphgym_mdgram.methods.mdgram_plus.losses import batch_loss
from graphgym_mdgram.nn.pair_network import PairScorer

_BATCH_EDGES = 256
_BATCH_LISTS = 64
_LINKS_AN_UPDATE = 8  # few examples are soon learned by heart
_AVERAGING = 3  # the mean of the steps weighs step t by about t ** this


class ListUpdates:
    """Adam on all weights. ``scorer`` is a running mean of its steps, which evens out the noise.

    It calls the functional form, since building a ``torch.optim.Adam`` imports the compiler.
    """

    def __init__(
        self,
        scorer: PairScorer,
        examples: Examples,
        most_steps: int,
        lr: float,
        generator: torch.Generator | None,
    ) -> None:
        self.examples, self.lr, self.generator = examples, lr, generator
        self.useful_steps = min(len(examples.links) // _LINKS_AN_UPDATE, most_steps)
        self.steps = 0
        self.scorer = scorer
        copies = {name: own.clone().requires_grad_() for name, own in scorer.weights.items()}
        self.latest = scorer.with_weights(**copies)
        self.means = [torch.zeros_like(own) for own in copies.values()]
        self.squares = [torch.zeros_like(own) for own in copies.values()]
        self.counts = [own.new_zeros(()) for own in copies.values()]

    def step(self) -> None:
        self.steps += 1
        weights = list(self.latest.weights.values())
        with torch.enable_grad():
            loss = batch_loss(
                self.latest, self.examples.draw(_BATCH_EDGES, _BATCH_LISTS, self.generator)
            )
            gradients = [own.contiguous() for own in torch.autograd.grad(loss.total, weights)]
        with torch.no_grad():
            adam(
                *(weights, gradients, self.means, self.squares, [], self.counts),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.lr,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
            share = (_AVERAGING + 1) / (self.steps + _AVERAGING)
            mean = {
                name: own.lerp(self.latest.weights[name], share)
                for name, own in self.scorer.weights.items()
            }
        self.scorer = self.scorer.with_weights(**mean)
