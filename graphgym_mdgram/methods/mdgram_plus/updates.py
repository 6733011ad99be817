"""The two ways to adapt a scorer to a graph's support set."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adam import adam

from graphgym_mdgram.methods.mdgram_plus.examples import Examples
from graphgym_mdgram.methods.mdgram_plus.losses import batch_loss
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings
from graphgym_mdgram.methods.mdgram_plus.support import Support
from graphgym_mdgram.nn.pair_network import PairNetwork, PairScorer

_BATCH_EDGES = 256
_BATCH_LISTS = 64
_LINKS_AN_UPDATE = 8  # few examples are soon learned by heart
_MOST_UPDATES = 200
_AVERAGING = 3  # the mean of the steps weighs step t by about t ** this
_STEP_SIZES = (1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 0.0)


class AdamUpdates:
    """Adam on all weights. ``scorer`` is a running mean of its steps, which evens out the noise.

    It calls the functional form, since building a ``torch.optim.Adam`` imports the compiler.
    """

    def __init__(
        self, scorer: PairScorer, examples: Examples, lr: float, generator: torch.Generator | None
    ) -> None:
        self.examples, self.lr, self.generator = examples, lr, generator
        self.useful_steps = min(len(examples.links) // _LINKS_AN_UPDATE, _MOST_UPDATES)
        self.steps = 0
        self.scorer = scorer
        copies = {name: own.clone().requires_grad_() for name, own in scorer.weights.items()}
        self.latest = scorer.with_weights(**copies)
        self.means = [torch.zeros_like(own) for own in copies.values()]
        self.squares = [torch.zeros_like(own) for own in copies.values()]
        self.counts = [own.new_zeros(()) for own in copies.values()]

    def step(self) -> None:
        if self.steps >= self.useful_steps:
            return
        self.steps += 1
        weights = list(self.latest.weights.values())
        with torch.enable_grad():
            loss = batch_loss(
                self.latest, self.examples, _BATCH_EDGES, _BATCH_LISTS, self.generator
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


class NewtonUpdates:
    """Logistic regression of the head on links and random pairs, under a Gaussian prior."""

    useful_steps = 10  # Newton's method has converged by then

    def __init__(self, scorer: PairScorer, examples: Examples) -> None:
        self.scorer, self.prior = scorer, scorer.weights["head"]
        links, others = scorer.head_inputs(examples.links), scorer.head_inputs(examples.others)
        self.inputs = torch.cat([links, -others])  # so that every margin should be positive
        signs = torch.cat([links.new_ones(len(links)), -links.new_ones(len(others))])
        self.offsets = signs * (examples.list_odds - examples.pair_odds)
        # Each class weighs as much as the links do.
        self.weights = torch.where(signs > 0, signs, len(links) / len(others))

    def step(self) -> None:
        """The step is halved until it is best, so the objective never rises."""
        inputs, head, precision = (
            self.inputs,
            self.scorer.weights["head"],
            self.scorer.prior_precision,
        )
        wrong = (-(inputs @ head + self.offsets)).sigmoid()
        gradient = precision * (head - self.prior) - inputs.T @ (self.weights * wrong)
        curvature = (inputs * (self.weights * (wrong * (1 - wrong) + 1e-3))[:, None]).T @ inputs
        step = torch.linalg.solve_ex(curvature + precision.diag(), gradient).result
        heads = head - torch.stack([size * step for size in _STEP_SIZES])
        best = self._objective(heads).argmin(0, keepdim=True)
        self.scorer = self.scorer.with_weights(head=heads[best][0])

    def _objective(self, heads: Tensor) -> Tensor:
        data = F.softplus(-(heads @ self.inputs.T + self.offsets)) @ self.weights
        return data + (heads - self.prior).square() @ self.scorer.prior_precision / 2


@torch.no_grad()
def start_updates(
    network: PairNetwork,
    support: Support,
    ordered: bool,
    settings: MDGramPlusSettings,
    generator: torch.Generator | None,
) -> AdamUpdates | NewtonUpdates:
    scorer = network.specialise(support.scale.layout, support.signature, ordered)
    copies = {name: own.detach().contiguous().clone() for name, own in scorer.weights.items()}
    scorer = scorer.with_weights(**copies)
    if settings.update == "newton":
        return NewtonUpdates(scorer, support.examples)
    return AdamUpdates(scorer, support.examples, settings.finetune_lr, generator)
