"""The common scale of a graph's signals, and its signature on that scale."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.signals.layout import Layout

RIDGES = (0.02, 0.3)
_STORED_ROWS = 2**12
_LIMIT = 6.0
_LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Scale:
    """With links and non-links weighed alike, each signal gets mean 0 and variance 1."""

    layout: Layout
    mean: Tensor  # by name
    spread: Tensor

    @classmethod
    def fit(cls, layout: Layout, links: Tensor, others: Tensor) -> Self:
        link_variance, link_mean = _moments(layout, links)
        other_variance, other_mean = _moments(layout, others)
        variance = (link_variance + other_variance) / 2 + (link_mean - other_mean).square() / 4
        return cls(layout, (link_mean + other_mean) / 2, variance.sqrt() + _LEAST_SPREAD)

    def apply(self, rows: Tensor) -> Tensor:
        mean, spread = map(self.layout.for_each_column, (self.mean, self.spread))
        return (rows - mean).div_(spread).clamp_(-_LIMIT, _LIMIT)

    def stored(self, rows: Tensor) -> Tensor:
        """Half precision is ample for bounded values, and halves what stays in memory."""
        out = rows.new_empty(rows.shape, dtype=torch.float16)
        flat = (own.flatten(0, -2).split(_STORED_ROWS) for own in (rows, out))
        for block, place in zip(*flat, strict=True):
            place.copy_(self.apply(block))
        return out


@dataclass(frozen=True)
class Signature:
    """How each signal separates a graph's links from its non-links."""

    mean_gap: Tensor
    spread_gap: Tensor
    raw_mean: Tensor
    raw_spread: Tensor
    fisher: Tensor  # [names, RIDGES]: each signal's weight in Fisher's discriminant
    fisher_offsets: Tensor  # where those discriminants cross zero

    @classmethod
    def fit(cls, scale: Scale, links: Tensor, rivals: Tensor, random: Tensor) -> Self:
        """From rows that are not scaled yet. One discriminant is for each kind of non-link."""
        links_pooled, *non_links = (
            scale.layout.pooled(scale.apply(rows)) for rows in (links, rivals, random)
        )
        weights, offsets = zip(
            *map(partial(discriminant, links_pooled), non_links, RIDGES), strict=True
        )
        link_variance, link_mean = _moments(scale.layout, links)
        other_variance, other_mean = _moments(scale.layout, rivals)
        return cls(
            mean_gap=(link_mean - other_mean) / scale.spread,
            spread_gap=(link_variance.sqrt() - other_variance.sqrt()) / scale.spread,
            raw_mean=scale.mean.asinh(),
            raw_spread=scale.spread.log() / 2,
            fisher=torch.stack(weights, 1),
            fisher_offsets=torch.stack(offsets),
        )

    def statistics(self) -> Tensor:
        """``[names, STATISTICS]``: all that decides how far a signal is trusted."""
        moments = torch.stack([self.mean_gap, self.spread_gap, self.raw_mean, self.raw_spread], 1)
        return torch.cat([moments, self.fisher.abs()], dim=1)


STATISTICS = 4 + len(RIDGES)


def discriminant(links: Tensor, others: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """Fisher's weights, and their value midway between the classes. Few links add to the ridge."""
    within = (links.T.cov(correction=0) + others.T.cov(correction=0)) / 2
    within.diagonal().add_(ridge + 10 / len(links))
    weights = torch.linalg.solve(within, links.mean(0) - others.mean(0))
    return weights, (links.mean(0) + others.mean(0)) / 2 @ weights


def _moments(layout: Layout, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each signal's variance and mean, with both ends pooled."""
    pair, source, target = layout.split(rows)
    parts = (pair, torch.cat([source, target]))
    variances, means = zip(*(torch.var_mean(own, 0, correction=0) for own in parts), strict=True)
    return torch.cat(variances), torch.cat(means)
