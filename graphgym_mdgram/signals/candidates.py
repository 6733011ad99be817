"""Each source's candidates: the signals' proposals, merged by rank."""

from collections.abc import Sequence

import torch
from torch import Tensor

from graphgym_mdgram.graph.pairs import contains
from graphgym_mdgram.graph.spaces import PairSpace
from graphgym_mdgram.signals.base import NOBODY, row_tops

_RANK_OFFSET = 2  # small, so that one signal's first choice beats the tail of many
_CANDIDATE_PAIRS = 2**24
_PER_NODE = 24, 64
_SHORTLIST = 2
_PLACE_BITS = 32
_OVERLAP = 1.3  # proposals for each candidate, since some repeat


def candidates_per_node(space: PairSpace, k: int = 10) -> int:
    """How many candidates a list of ``k`` needs; very large graphs get fewer."""
    fewest, most = _PER_NODE
    usual = min(max(_CANDIDATE_PAIRS // len(space.sources), fewest), most)
    return usual + 3 * max(k - 10, 0)


def are_new(space: PairSpace, known_keys: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    """Which of ``targets [S, C]`` make a possible pair that is not among the sorted keys."""
    pairs = torch.stack([sources[:, None].expand_as(targets), targets])
    return (targets != NOBODY) & space.allows(pairs) & ~contains(known_keys, space.keys(pairs))


def merge(
    proposals: Sequence[Tensor], sources: Tensor, space: PairSpace, known_keys: Tensor, count: int
) -> Tensor:
    """``[S, at most count]``: the new targets with the largest sums of reciprocal ranks."""
    places = [torch.arange(own.size(1), device=own.device) for own in proposals]
    merits = (torch.cat(places).float() + _RANK_OFFSET).reciprocal()
    targets, order = _sorted_rows(torch.cat([own.long() for own in proposals], dim=1))
    slots = (targets.diff(prepend=targets[:, :1]) != 0).cumsum(1)
    totals = torch.zeros_like(targets, dtype=merits.dtype).scatter_add_(1, slots, merits[order])
    distinct = torch.full_like(targets, NOBODY).scatter_(1, slots, targets)
    # Few proposals are known pairs, so only the best need looking up.
    best, at = row_tops(totals, min(_SHORTLIST * count, totals.size(1)))
    shortlist = distinct.gather(1, at)
    best, at = row_tops(
        best * are_new(space, known_keys, sources, shortlist), min(count, best.size(1))
    )
    return shortlist.gather(1, at).masked_fill_(best == 0, NOBODY)


def _sorted_rows(nodes: Tensor) -> tuple[Tensor, Tensor]:
    """``nodes.sort(stable=True)``. On a CPU, NumPy's vectorised sort is several times quicker."""
    packed = nodes << _PLACE_BITS | torch.arange(nodes.size(1), device=nodes.device)
    if packed.is_cpu:
        packed.numpy().sort()
    else:
        packed = packed.sort().values
    return packed >> _PLACE_BITS, packed & (2**_PLACE_BITS - 1)


def are_scarce(space: PairSpace) -> bool:
    """Whether the graph is so large that a node gets too few candidates for every signal's best."""
    return candidates_per_node(space) < _PER_NODE[1]


def useful_depths(
    proposals: Sequence[Tensor], sources: Tensor, space: PairSpace, hidden: Tensor
) -> list[int]:
    """How much of each list to take, so that the places go to those that find ``hidden`` edges."""
    hidden_keys, merits = space.keys(hidden).sort().values, []
    for targets in proposals:
        pairs = torch.stack([sources[:, None].expand_as(targets), targets.long()])
        found = contains(hidden_keys, space.keys(pairs)) & (targets != NOBODY) & space.allows(pairs)
        by_rank = (torch.arange(targets.size(1), device=targets.device) + _RANK_OFFSET).float()
        merits.append((found.sum() + 1) / by_rank / by_rank.reciprocal().sum())
    ordered = torch.cat(merits).sort(descending=True).values
    least = ordered[: round(_OVERLAP * candidates_per_node(space))][-1]
    return [max(1, int((own >= least).sum())) for own in merits]
