r"""DCNN's map :math:`\sigma(x \odot s) W`, with two orders of derivatives in closed form.

Its input holds every hop, so it is several times as wide as its output. Autograd would pass over
it some twenty times an inner step. Here each block of nodes goes through all those passes while it
is in the cache.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

BLOCK_ENTRIES = 2**18
"""Of the input, on a CPU. Other devices take the whole batch at once."""


def squashed_product(x: Tensor, scale: Tensor, weight: Tensor) -> Tensor:
    """``sigmoid(x [T, N, A] * scale [T, 1, A]) @ weight [T, A, B]``."""
    return _Product.apply(x, scale, weight)


def _blocks(x: Tensor) -> Iterator[tuple[slice, tuple[slice, slice]]]:
    """Each block's index over the tasks, and over the tasks and nodes."""
    if not x.is_cpu:
        yield slice(None), (slice(None), slice(None))
        return
    nodes = max(1, BLOCK_ENTRIES // x.size(2))
    for task in range(len(x)):
        tasks = slice(task, task + 1)
        for start in range(0, x.size(1), nodes):
            yield tasks, (tasks, slice(start, start + nodes))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, scale, weight)
        out = x.new_empty(*x.shape[:2], weight.size(2))
        for tasks, block in _blocks(x):
            torch.bmm((x[block] * scale[tasks]).sigmoid_(), weight[tasks], out=out[block])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return _Gradients.apply(grad, *ctx.saved_tensors, torch.is_grad_enabled())


class _Gradients(torch.autograd.Function):
    """With ``z = x * scale`` and ``h = sigmoid(z)``, whose slope is ``h (1 - h)``."""

    @staticmethod
    def forward(
        ctx: Any, grad: Tensor, x: Tensor, scale: Tensor, weight: Tensor, twice: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        to_x = x.new_empty(x.shape)
        to_z = x.new_empty(x.shape) if twice else to_x  # only the second derivative needs it
        to_scale, to_weight = x.new_zeros(scale.shape), x.new_zeros(weight.shape)
        for tasks, block in _blocks(x):
            own_x, own_grad, own_to_z = x[block], grad[block], to_z[block]
            h = (own_x * scale[tasks]).sigmoid_()
            to_weight[tasks].baddbmm_(h.mT, own_grad)
            slope = h.addcmul_(h, h, value=-1)
            torch.bmm(own_grad, weight[tasks].mT, out=own_to_z).mul_(slope)
            to_scale[tasks].add_(torch.mul(own_to_z, own_x, out=slope).sum(1, keepdim=True))
            torch.mul(own_to_z, scale[tasks], out=to_x[block])
        ctx.save_for_backward(grad, x, scale, weight, to_z)
        ctx.set_materialize_grads(False)
        return to_x, to_scale, to_weight

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, along_x: Tensor | None, along_scale: Tensor | None, along_weight: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        """How the output and the three gradients change when the inputs move ``along``."""
        grad, x, scale, weight, to_z = ctx.saved_tensors
        along_scale = torch.zeros_like(scale) if along_scale is None else along_scale
        along_weight = torch.zeros_like(weight) if along_weight is None else along_weight
        to_grad, to_x = x.new_empty(grad.shape), x.new_empty(x.shape)
        to_scale, to_weight = x.new_zeros(scale.shape), x.new_zeros(weight.shape)
        for tasks, block in _blocks(x):
            own_x, own_grad, own_to_z = x[block], grad[block], to_z[block]
            h = (own_x * scale[tasks]).sigmoid_()
            slope = torch.addcmul(h, h, h, value=-1)
            along_z = own_x * along_scale[tasks]
            if along_x is not None:
                along_z.addcmul_(along_x[block], scale[tasks])
                to_scale[tasks].add_((along_x[block] * own_to_z).sum(1, keepdim=True))
            along_h = along_z * slope
            torch.bmm(h, along_weight[tasks], out=to_grad[block]).baddbmm_(along_h, weight[tasks])
            to_weight[tasks].baddbmm_(along_h.mT, own_grad)
            # The change of to_z: through the slope, whose own is slope (1 - 2 h), and the weight.
            change = along_z.mul_(own_to_z)
            change.addcmul_(change, h, value=-2)
            change.addcmul_(torch.bmm(own_grad, along_weight[tasks].mT, out=h), slope)
            to_scale[tasks].add_(torch.mul(change, own_x, out=h).sum(1, keepdim=True))
            torch.mul(change, scale[tasks], out=to_x[block]).addcmul_(own_to_z, along_scale[tasks])
        return to_grad, to_x, to_scale, to_weight, None
