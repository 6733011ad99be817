"""Each task's linear map, with derivatives of every order in the layout of its input.

PyTorch's own second derivative of ``bmm`` comes out transposed. Adding it to other gradients then
reads memory out of order, which costs more than the product.
"""

from typing import Any

import torch
from torch import Tensor


class _ToInput(torch.autograd.Function):
    """Stands for the product, but only carries its gradient to ``x``.

    As a node of its own, it is skipped when only the weights' gradient is asked for. It also hands
    ``x`` on to :class:`_Gram` alone, so that it can add to the gradient from there in place.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: list[Tensor]) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(*weight)
        ctx.set_materialize_grads(False)
        return x.new_zeros(()).expand(*x.shape[:2], weight[0].size(2)), x

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, to_x: Tensor | None) -> tuple[Tensor | None, None]:
        if grad is None:
            return to_x, None
        weight = ctx.saved_tensors[0].mT
        return affine(grad, weight) if to_x is None else to_x.baddbmm_(grad, weight), None


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: list[Tensor], _: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        ctx.save_for_backward(*x)
        return affine(x[0], weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        *_, weight_needs, bias_needs = ctx.needs_input_grad
        to_weight = _gram(ctx.saved_tensors[0], grad) if weight_needs else None
        to_bias = grad.sum(1, keepdim=True) if bias_needs else None
        return None, grad, to_weight, to_bias


class _Gram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor) -> Tensor:
        ctx.save_for_backward(x, y)
        return _gram(x, y)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, y = ctx.saved_tensors
        x_needs, y_needs = ctx.needs_input_grad
        return affine(y, grad.mT) if x_needs else None, affine(x, grad) if y_needs else None


def _gram(x: Tensor, y: Tensor) -> Tensor:
    """``x.mT @ y``. For a narrow ``y``, MKL finds its transpose many times faster."""
    return _Gram.apply(x, y) if torch.is_grad_enabled() else y.mT.bmm(x).mT


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``x [T, N, A] @ weight [T, A, B] + bias [T, 1, B]``."""
    if not torch.is_grad_enabled():
        return x.bmm(weight) if bias is None else torch.baddbmm(bias, x, weight)
    # A tensor inside a list is hidden from autograd, so each node has only its own gradients.
    product, x = _ToInput.apply(x, [weight])
    return _Affine.apply([x], product, weight, bias)
