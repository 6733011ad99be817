"""Nearest neighbours by inner product: exact among few points, and by cells among many."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.signals.base import row_tops, unit

EXACT_POINTS = 8192
_BLOCK_ENTRIES = 2**22
_QUERY_BLOCK = 2**18
_CELL_POINTS = 256
_PROBED_CELLS = 4
_CLUSTERING_STEPS = 5
_CLUSTERING_POINTS = 40  # for each cell

_Select = Callable[[Tensor, int], tuple[Tensor, Tensor]]


def nearest(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The inner products and indices ``[Q, k]`` of each query's best points, best first."""
    k = min(k, len(points))
    if len(points) <= EXACT_POINTS:
        return _exact(queries, points, k, torch.topk)  # stored models depend on its ties
    centres = _cluster(points)
    members = _group(_exact(points, centres, 1)[1].flatten(), len(centres))
    blocks = queries.split(_QUERY_BLOCK)
    return _joined([_search_cells(block, points, centres, members, k) for block in blocks])


def _joined(parts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    return torch.cat([part[0] for part in parts]), torch.cat([part[1] for part in parts])


def _exact(
    queries: Tensor, points: Tensor, k: int, select: _Select = row_tops
) -> tuple[Tensor, Tensor]:
    blocks = queries.split(max(1, _BLOCK_ENTRIES // len(points)))
    return _joined([select(block @ points.T, k) for block in blocks])


def _cluster(points: Tensor) -> Tensor:
    """Spherical k-means on a sample, which is the same on every call."""
    cells = max(_PROBED_CELLS, min(len(points) // _CELL_POINTS, 2 * math.isqrt(len(points))))
    order = torch.randperm(len(points), generator=generator_for("cells"), device="cpu")
    sample = points[order[: cells * _CLUSTERING_POINTS].to(points.device)]
    centres = unit(sample[:cells])
    for _ in range(_CLUSTERING_STEPS):
        home = _exact(sample, centres, 1)[1].flatten()
        centres = unit(centres.index_add(0, home, sample))
    return centres


def _group(labels: Tensor, count: int) -> tuple[Tensor, ...]:
    """The positions of each label."""
    return labels.argsort(stable=True).split(torch.bincount(labels, minlength=count).tolist())


def _search_cells(
    queries: Tensor, points: Tensor, centres: Tensor, members: tuple[Tensor, ...], k: int
) -> tuple[Tensor, Tensor]:
    """Each cell answers all the queries that probe it in one product."""
    probes = _exact(queries, centres, _PROBED_CELLS)[1].flatten()
    products = queries.new_full((len(probes), k), -torch.inf)
    found = torch.zeros_like(products, dtype=torch.long)
    for inside, asking in zip(members, _group(probes, len(centres)), strict=True):
        if count := min(k, len(inside)):
            best, at = _exact(queries[asking // _PROBED_CELLS], points[inside], count)
            products[asking, :count] = best
            found[asking, :count] = inside[at]
    products, at = row_tops(products.view(len(queries), -1), k)
    found = found.view(len(queries), -1).gather(1, at)
    # Where the probed cells hold fewer than k points, repeat the best one.
    missing = products.isinf()
    products = products.where(~missing, products[:, :1]).nan_to_num(neginf=0)
    return products, found.where(~missing, found[:, :1])
