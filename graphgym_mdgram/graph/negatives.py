"""Negatives to evaluate against: uniform, degree-matched, or hard ones for each edge."""

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.adjacency import gcn_matrix, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import both_ways, contains
from graphgym_mdgram.graph.spaces import PairSpace, Unordered

KINDS = ("uniform", "degree", "hard")
MATCHING_ROUNDS = 50
HARD_EDGES = 2000
"""The most test edges of a graph that get hard negatives; each costs a pass over the nodes."""


def uniform_negatives(
    avoid: Tensor, num_nodes: int, count: int, rng: np.random.Generator
) -> Tensor:
    """``count`` distinct pairs outside ``avoid``, which holds each pair once."""
    free = NonEdges(avoid, Unordered(num_nodes))
    if free.size < count:
        raise InputError(
            f"it is nearly complete: {count} negatives are needed, "
            f"and only {free.size} pairs are not edges"
        )
    return free.at(torch.from_numpy(rng.choice(free.size, count, replace=False)))


def degree_matched_negatives(
    positives: Tensor, avoid: Tensor, space: PairSpace, rng: np.random.Generator
) -> Tensor:
    """As many pairs as ``positives``, made by pairing the positives' ends at random.

    Nodes then occur about equally often on both sides, so degree alone earns little.
    """
    count = positives.size(1)
    ends = positives if space.ordered else positives.flatten().expand(2, -1)
    taken, found = space.keys(avoid).sort().values, ends.new_empty(0)
    for _ in range(MATCHING_ROUNDS):
        pairs = ends.gather(1, torch.from_numpy(rng.integers(ends.size(1), size=(2, count))))
        keys = space.keys(pairs[:, space.allows(pairs)])
        found = torch.cat([found, keys[~contains(taken, keys)]])
        if len(found) >= count:
            return space.pairs(found[:count])
    raise InputError("its test edges' ends are nearly all linked, so none can be degree-matched")


def hard_negatives(
    graph: Graph, positives: Tensor, avoid: Tensor, per_edge: int, rng: np.random.Generator
) -> Tensor:
    """``[2, P, per_edge]``: each end of an edge with the non-neighbours that look most likely.

    After HeaRT (Li et al. 2023), a candidate's rank is its best under resource allocation,
    PageRank and feature cosine, all taken from the known ``graph``.
    """
    size, half = graph.num_nodes, (per_edge + 1) // 2
    ends, slot = positives.unique(return_inverse=True)
    avoid, matrix, degrees = both_ways(avoid), gcn_matrix(graph), graph.degrees()[:, None]
    unit = None if graph.x is None else torch.nn.functional.normalize(graph.x, dim=1)
    ranks = torch.arange(half, dtype=torch.float32)[:, None]
    chosen = []
    for nodes in ends.split(max(1, 2**24 // size)):
        start = torch.zeros(size, len(nodes))
        start[nodes, torch.arange(len(nodes))] = 1
        banned = start.bool()
        near = avoid[:, contains(nodes, avoid[0])]
        banned[near[1], torch.searchsorted(nodes, near[0].contiguous())] = True
        if (~banned).sum(0).min() < half:
            raise InputError(f"a node has fewer than {half} non-neighbours to use as negatives")
        # Two hops of the GCN matrix, less its end scales, weigh shared neighbours by 1 / degree.
        signals = [smooth(matrix, start, 2) * (degrees + 1).sqrt(), smooth(matrix, start, 10, 0.15)]
        signals += [] if unit is None else [unit @ unit[nodes].T]
        rank = torch.from_numpy(rng.random(start.shape, dtype=np.float32)) + half  # filler
        for signal in signals:
            best, at = signal.masked_fill(banned, 0).topk(half, dim=0)
            rank.scatter_reduce_(0, at, torch.where(best > 0, ranks, torch.inf), "amin")
        chosen.append(rank.masked_fill(banned, torch.inf).topk(half, 0, largest=False).indices.T)
    others = torch.cat(chosen)[slot]
    pairs = torch.stack([positives[..., None].expand_as(others), others])
    return pairs.permute(0, 2, 3, 1).flatten(2)[..., :per_edge].contiguous()
