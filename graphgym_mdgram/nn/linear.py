"""Each task's linear map, with derivatives of every order in the layout of its input.

PyTorch's own second derivative of ``bmm`` comes out transposed. Adding it to other gradients then
reads memory out of order, which costs more than the product.
"""

from typing import Any

import torch
from torch import Tensor


class _ToInput(torch.autograd.Function):
    """Stands for the product, but only carries its gradient to ``x``.

    As a node of its own, it is skipped when only the weights' gradient is asked for.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: list[Tensor]) -> Tensor:
        ctx.save_for_backward(*weight)
        return x.new_zeros(()).expand(*x.shape[:2], weight[0].size(2))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return affine(grad, ctx.saved_tensors[0].mT), None


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: list[Tensor], _: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        ctx.save_for_backward(*x)
        return x[0].bmm(weight) if bias is None else torch.baddbmm(bias, x[0], weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        *_, weight_needs, bias_needs = ctx.needs_input_grad
        to_weight = _Gram.apply(*ctx.saved_tensors, grad) if weight_needs else None
        to_bias = grad.sum(1, keepdim=True) if bias_needs else None
        return None, grad, to_weight, to_bias


class _Gram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor) -> Tensor:
        ctx.save_for_backward(x, y)
        return x.mT.bmm(y)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, y = ctx.saved_tensors
        x_needs, y_needs = ctx.needs_input_grad
        return affine(y, grad.mT) if x_needs else None, affine(x, grad) if y_needs else None


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``x [T, N, A] @ weight [T, A, B] + bias [T, 1, B]``."""
    # A tensor inside a list is hidden from autograd, so each node has only its own gradients.
    return _Affine.apply([x], _ToInput.apply(x, [weight]), weight, bias)
