"""The VGAE's draw of codes, its KL term and its decoder, with their derivatives in closed form.

Second-order autograd would pass over the node tables several times as often.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphgym_mdgram.graph.pairs import rows
from graphgym_mdgram.nn.batch import flat_pairs

MAX_LOG_STD = 10.0
"""Above this the deviation stays at the bound, where the KL term still pulls it down."""


class _Draw(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, noise: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        mu, log_std = h.chunk(2, dim=-1)
        log_std = log_std.clamp(max=MAX_LOG_STD)
        std = log_std.exp()
        spread = std * noise
        excess = torch.addcmul(h.new_full((), -1), std, std, out=std)  # the variance less one
        terms = torch.add(excess, log_std, alpha=-2, out=log_std).addcmul_(mu, mu)
        ctx.save_for_backward(h, spread, excess, weight)
        ctx.set_materialize_grads(False)
        return mu + spread, (weight.mT @ terms).sum() / 2

    @staticmethod
    def backward(ctx: Any, to_z: Tensor | None, to_kl: Tensor | None) -> tuple[Tensor, None, None]:
        h, spread, excess, weight = ctx.saved_tensors
        to_z = torch.zeros_like(spread) if to_z is None else to_z
        weight = None if to_kl is None else weight * to_kl
        return _DrawGradient.apply(h, to_z, weight, spread, excess), None, None


class _DrawGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, h: Tensor, to_z: Tensor, weight: Tensor | None, spread: Tensor, excess: Tensor
    ) -> Tensor:
        ctx.save_for_backward(h, to_z, weight, spread, excess)
        grad = torch.empty_like(h)
        to_mu, to_log_std = grad.chunk(2, dim=-1)
        torch.mul(to_z, spread, out=to_log_std)
        if weight is None:
            to_mu.copy_(to_z)
        else:
            torch.addcmul(to_z, weight, h.chunk(2, dim=-1)[0], out=to_mu)
            to_log_std.addcmul_(weight, excess)
        return grad

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, along: Tensor) -> tuple[Tensor | None, ...]:
        h, to_z, weight, spread, excess = ctx.saved_tensors
        along_mu, along_log_std = along.chunk(2, dim=-1)
        curvature = to_z * spread
        to_weight = None
        grad = torch.zeros_like(h) if weight is None else along * weight
        if weight is not None:
            curvature.addcmul_(weight, excess, value=2).add_(weight)
        if ctx.needs_input_grad[2]:
            slopes = torch.cat([h.chunk(2, dim=-1)[0], excess], dim=-1)
            to_weight = (along * slopes).sum(-1, keepdim=True)
        grad.chunk(2, dim=-1)[1].addcmul_(curvature, along_log_std)
        return grad, torch.addcmul(along_mu, along_log_std, spread), to_weight, None, None


def draw_codes(h: Tensor, noise: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """``mu + std * noise``, and the nodes' KL terms added with ``weight [T, N, 1]``.

    ``h [T, N, 2C]`` is mu beside the log deviation.
    """
    return _Draw.apply(h, noise, weight)


class _InnerProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, pairs: Tensor) -> Tensor:
        ends = rows(z, pairs)
        ctx.save_for_backward(z, pairs, ends)
        return torch.linalg.vecdot(*ends)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _ToEnds.apply(grad, *ctx.saved_tensors), None


class _ToEnds(torch.autograd.Function):
    """Each node's sum of its partners' rows, weighted by pair."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, z: Tensor, pairs: Tensor, ends: Tensor) -> Tensor:
        ctx.save_for_backward(weights, pairs, ends)
        sent = (ends * weights[:, None]).flatten(0, 1)
        return torch.zeros_like(z).index_add_(0, pairs.flip(0).flatten(), sent)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, along: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weights, pairs, ends = ctx.saved_tensors
        moved = rows(along, pairs)
        to_weights = (moved[0] * ends[1]).addcmul_(moved[1], ends[0]).sum(1)
        return to_weights, _ToEnds.apply(weights, along, pairs, moved), None, None


def inner_products(z: Tensor, pairs: Tensor) -> Tensor:
    """``[T, M]``: the inner products of the rows of ``z [T, N, C]`` at ``pairs [2, T, M]``."""
    return _InnerProducts.apply(z.flatten(0, 1), flat_pairs(z, pairs)).view(pairs.shape[1:])
