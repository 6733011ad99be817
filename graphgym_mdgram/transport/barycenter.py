"""The free-support Wasserstein barycenter of Eq. 6, for all clouds at once."""

import math

import torch
from torch import Tensor

PLAN_ENTRIES = {"cpu": 2**21, "cuda": 2**28}
"""Entries of the transport plans held at once."""

_ROUND = 5  # scaling steps between two looks at the scalings; each moves them by at most n
_SPREAD = math.exp(12)  # from a wider spread, a round could raise floored entries to notice
_FLOOR = -60.0  # smaller exponents matter to no sum, and denormal numbers are slow


@torch.no_grad()
def barycenter(
    clouds: Tensor, support: Tensor, regularisation: float, iterations: int, sinkhorn_steps: int
) -> Tensor:
    """Move ``support [m, d]`` towards the barycenter of ``clouds [K, n, d]``, with equal masses.

    Each iteration is that of WBT and of POT's ``free_support_sinkhorn_barycenter``: solve for the
    entropic plan to each cloud, then go to the mean of the barycentric projections.
    ``regularisation`` is relative to the mean squared distance between the first support and the
    clouds, so the result moves and scales with the data.
    """
    centre = clouds.mean((0, 1))
    clouds, support = clouds - centre, support - centre
    mean_cost = clouds.square().sum(-1).mean() + support.square().sum(-1).mean()
    epsilon = (regularisation * mean_cost).clamp(min=torch.finfo(clouds.dtype).tiny)
    budget = PLAN_ENTRIES.get(clouds.device.type, PLAN_ENTRIES["cpu"])
    groups = clouds.split(max(1, budget // (clouds.size(1) * len(support))))
    # Squared norms only shift a row or a column of the cost, so the potentials absorb them.
    potentials = [-group.square().sum(-1)[:, None] / epsilon for group in groups]
    for _ in range(iterations):
        total = torch.zeros_like(support)
        for group, potential in zip(groups, potentials, strict=True):
            gain = (2 / epsilon * support) @ group.mT
            total += _project(gain, potential, group, sinkhorn_steps).sum(0)
        support = total / len(clouds)
    return support + centre


def _project(gain: Tensor, potential: Tensor, clouds: Tensor, steps: int) -> Tensor:
    """Each support point's mean partner under the plan ``exp(gain + potentials)``.

    ``potential [K, 1, n]`` is updated in place, as the next call's warm start.
    """
    rows, columns = gain.shape[1:]
    plan = torch.empty_like(gain)
    done = 0
    while done < steps:
        torch.add(gain, potential, out=plan)
        plan -= plan.amax(2, keepdim=True)
        peak = plan.amax(1, keepdim=True)
        plan.sub_(peak).clamp_(min=_FLOOR).exp_()  # every row and column now holds a 1
        right = peak.clamp(min=_FLOOR / 3).exp()
        for step in range(steps - done):
            if step and step % _ROUND == 0 and not _in_range(right):
                break
            left = 1 / (right @ plan.mT)
            right = (rows / columns) / (left @ plan)
            done += 1
        potential += right.log() - peak
    return plan @ (right.mT * clouds) / (right @ plan.mT).mT


def _in_range(scalings: Tensor) -> bool:
    """Whether the plan can be kept. A GPU is not asked: that would make it wait."""
    if not scalings.is_cpu:
        return False
    values = scalings.numpy()
    return bool((values.max(2) / _SPREAD <= values.min(2)).all())
