"""Pairs of nodes: the keys of unordered ones, and the rows of a table at their ends."""

import torch
from torch import Tensor


def count_pairs(num_nodes: int) -> int:
    return num_nodes * (num_nodes - 1) // 2


def to_keys(pairs: Tensor) -> Tensor:
    """Number the pairs ``[2, ...]`` of distinct nodes: ``u < v`` gets ``v (v - 1) / 2 + u``."""
    low, high = torch.minimum(pairs[0], pairs[1]), torch.maximum(pairs[0], pairs[1])
    return high * (high - 1) // 2 + low


def from_keys(keys: Tensor) -> Tensor:
    """Invert :func:`to_keys`. Exact up to 2**25 nodes."""
    high = ((1 + (1 + 8 * keys.double()).sqrt()) / 2).long()
    return torch.stack([keys - high * (high - 1) // 2, high])


def canonical(edge_index: Tensor) -> Tensor:
    """Each undirected edge once, as ``u < v`` in key order, without self loops."""
    edge_index = edge_index.long()
    return from_keys(to_keys(edge_index[:, edge_index[0] != edge_index[1]]).unique())


def both_ways(edges: Tensor) -> Tensor:
    return torch.cat([edges, edges.flip(0)], dim=1)


def contains(sorted_keys: Tensor, keys: Tensor) -> Tensor:
    """Which of ``keys`` are in ``sorted_keys``."""
    if len(sorted_keys) == 0:
        return torch.zeros_like(keys, dtype=torch.bool)
    at = torch.searchsorted(sorted_keys, keys).clamp_(max=len(sorted_keys) - 1)
    return sorted_keys[at] == keys


def spread_sample(
    size: int,
    shape: tuple[int, ...],
    device: torch.device,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Uniform indices below ``size``, one from each equal stretch along the last dimension.

    A sample at least as long as ``size`` thus covers nearly everything, like a full batch.
    """
    count = shape[-1]
    jitter = torch.randint(max(size, 1), shape, device=device, generator=generator)
    return (torch.arange(count, device=device) * size + jitter) // max(count, 1)


def rows(x: Tensor, pairs: Tensor) -> Tensor:
    """``[2, P, C]``: the rows of ``x`` at both ends."""
    return x.index_select(0, pairs.flatten()).view(2, pairs.size(1), x.size(1))


def pair_products(x: Tensor, pairs: Tensor) -> Tensor:
    """The inner product of each pair's rows, in blocks that stay in the cache."""
    blocks = pairs.split(max(1, 2**18 // x.size(1)) if x.is_cpu else 2**18, dim=1)
    return torch.cat([torch.linalg.vecdot(*rows(x, block)) for block in blocks])
