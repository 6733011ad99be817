"""MAML's inner loop: plain gradient steps that can be differentiated through."""

from collections.abc import Iterable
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
    rows = _as_rows(weights.values())
    for examples in support[: loop.steps]:
        loss, _ = network.loss(weights, context, examples, examples)
        grads = torch.autograd.grad(
            loss, list(weights.values()), create_graph=loop.second_order, materialize_grads=True
        )
        grad = _as_rows(grads)
        excess = (grad.norm(dim=1, keepdim=True) / loop.clip).clamp(min=1)
        rows = rows + grad * (-loop.lr / excess)
        weights = _shaped_like(weights, rows)
    return weights


def _as_rows(tensors: Iterable[Tensor]) -> Tensor:
    """One row a task, so that a step takes a few operations however many weights there are."""
    return torch.cat([tensor.reshape(len(tensor), -1) for tensor in tensors], dim=1)


def _shaped_like(weights: Weights, rows: Tensor) -> Weights:
    parts = rows.split([weight.numel() // len(rows) for weight in weights.values()], dim=1)
    return {name: part.view_as(weights[name]) for name, part in zip(weights, parts, strict=True)}
