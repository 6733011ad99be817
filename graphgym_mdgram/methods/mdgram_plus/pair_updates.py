"""Adapting a scorer's head to a graph's links and random pairs, by Newton's method."""

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.examples import Examples
from graphgym_mdgram.nn.pair_network import PairScorer

_STEP_SIZES = (1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 0.0)
_LEAST_CURVATURE = 1e-3


class PairUpdates:
    """Logistic regression under a Gaussian prior at the meta-learned head."""

    useful_steps = 10  # Newton's method has converged by then

    def __init__(self, scorer: PairScorer, examples: Examples) -> None:
        self.scorer, self.prior = scorer, scorer.weights["head"]
        links, others = scorer.head_inputs(examples.links), scorer.head_inputs(examples.others)
        self.inputs = torch.cat([links, -others])  # so that every margin should be positive
        signs = torch.cat([links.new_ones(len(links)), -links.new_ones(len(others))])
        self.offsets = signs * examples.pair_offset
        # Each class weighs as much as the links do.
        self.weights = torch.where(signs > 0, signs, len(links) / len(others))

    def step(self) -> None:
        """The step is halved until it is best, so the objective never rises."""
        inputs, head = self.inputs, self.scorer.weights["head"]
        precision = self.scorer.prior_precision
        wrong = (-(inputs @ head + self.offsets)).sigmoid()
        gradient = precision * (head - self.prior) - inputs.T @ (self.weights * wrong)
        bends = self.weights * (wrong * (1 - wrong) + _LEAST_CURVATURE)
        curvature = (inputs * bends[:, None]).T @ inputs
        step = torch.linalg.solve_ex(curvature + precision.diag(), gradient).result
        heads = head - torch.stack([size * step for size in _STEP_SIZES])
        best = self._objective(heads).argmin(0, keepdim=True)
        self.scorer = self.scorer.with_weights(head=heads[best][0])

    def _objective(self, heads: Tensor) -> Tensor:
        data = F.softplus(-(heads @ self.inputs.T + self.offsets)) @ self.weights
        return data + (heads - self.prior).square() @ self.scorer.prior_precision / 2
