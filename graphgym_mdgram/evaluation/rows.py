"""Scores of every node for a few sources at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

Rows = Callable[[Tensor], Tensor]
"""From sources ``[B]`` to scores ``[B, N]``, a column for each node. Higher means more likely."""

BLOCK_CELLS = 2**21
MIN_BLOCK = 16


def source_blocks(num_sources: int, num_nodes: int) -> Iterator[slice]:
    size = max(MIN_BLOCK, BLOCK_CELLS // num_nodes)
    return (slice(start, start + size) for start in range(0, num_sources, size))


def at_pairs(rows: Rows, pairs: Tensor, num_nodes: int) -> Tensor:
    """The scores of ``pairs [2, P]``. Costs a row for each distinct source."""
    sources, slot = pairs[0].unique(return_inverse=True)
    scores = torch.zeros(len(slot), device=pairs.device, dtype=torch.float32)
    for block in source_blocks(len(sources), num_nodes):
        here = (slot >= block.start) & (slot < block.stop)
        scores[here] = rows(sources[block])[slot[here] - block.start, pairs[1, here]].float()
    return scores
