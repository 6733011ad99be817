"""MAML's inner loop: plain gradient steps that can be differentiated through."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.nn.backbone import Weights
from graphgym_mdgram.nn.link import Examples, LinkNetwork


class InnerLoop(NamedTuple):
    """``clip`` bounds the norm of each task's gradient. The default takes no step."""

    steps: int = 0
    lr: float = 0.0
    second_order: bool = False
    clip: float = 0.0


def inner_loop(
    network: LinkNetwork[Any], context: Any, support: list[Examples], loop: InnerLoop
) -> Weights:
    """Eq. 12 for all tasks. The loss is a sum over tasks, so each task gets its own gradient."""
    weights = network.initial_weights(context)
    for examples in support[: loop.steps]:
        loss, _ = network.loss(weights, context, examples, examples)
        grads = torch.autograd.grad(
            loss, list(weights.values()), create_graph=loop.second_order, materialize_grads=True
        )
        rates = _clipped_rates(grads, loop)
        weights = {
            name: torch.addcmul(weight, rates.view(-1, *[1] * (grad.dim() - 1)), grad, value=-1)
            for (name, weight), grad in zip(weights.items(), grads, strict=True)
        }
    return weights


def _clipped_rates(grads: tuple[Tensor, ...], loop: InnerLoop) -> Tensor:
    """``[T]``: ``lr * min(1, clip / norm)``, where the norm is that of a task's whole gradient."""
    squared_norms = torch.cat([grad.reshape(len(grad), -1) for grad in grads], 1).square().sum(1)
    return loop.lr * loop.clip * squared_norms.clamp(min=loop.clip**2).rsqrt()
