"""Precision, recall and NDCG of each node's first K links, among all of its candidates."""

from typing import NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.errors import DivergedError
from graphgym_mdgram.evaluation.rows import Rows, source_blocks
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import contains


class ListMetrics(NamedTuple):
    """Each is ``[S]``, in the order of :attr:`HiddenLinks.sources`."""

    precision: Tensor
    recall: Tensor
    ndcg: Tensor

    def means(self) -> dict[str, float]:
        return {name: values.mean().item() for name, values in self._asdict().items()}


class HiddenLinks:
    """Judges lists by the hidden edges that they hold.

    A source's candidates are all the targets that ``graph.space`` allows it, less its known edges
    and known non-links. A hidden edge that is also known is no candidate, so it does not count.

    Args:
        graph: What is known.
        hidden: ``[2, H]``. An undirected edge belongs in the lists of both its ends.
        max_sources: Judge a random sample of this many of the nodes with a hidden edge.

    Attributes:
        sources: ``[S]``, ascending: the nodes whose lists are judged.
    """

    def __init__(
        self,
        graph: Graph,
        hidden: Tensor,
        max_sources: int | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        space, known = graph.space, graph.known_pairs
        hidden = space.canonical(hidden)
        is_known = contains(space.keys(known).sort().values, space.keys(hidden))
        hidden = space.listed(hidden[:, ~is_known])
        sources = hidden[0].unique()
        if max_sources is not None and len(sources) > max_sources:
            order = torch.randperm(len(sources), generator=generator, device="cpu")
            sources = sources[order[:max_sources].sort().values.to(sources.device)]
        self.sources = sources
        self._space = space
        self._hidden = self._by_row(hidden)
        self._known = self._by_row(space.listed(known))

    def judge_lists(self, pairs: Tensor, k: int) -> ListMetrics:
        """``pairs [2, P]`` holds each source's targets, best first. A list may be short."""
        rows, targets = self._by_row(pairs)
        ranks = torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)
        width = self._space.num_nodes
        hidden_keys = (self._hidden[0] * width + self._hidden[1]).sort().values
        found = contains(hidden_keys, rows * width + targets) & (ranks < k)
        gains = rows.new_zeros(len(self.sources), min(k, width), dtype=torch.float64)
        gains[rows[found], ranks[found]] = 1
        return self._metrics(gains, k)

    def judge_rows(self, rows: Rows, k: int) -> ListMetrics:
        """Rank every candidate. Ties count as the mean over all their orders, favouring none."""
        gains = []
        for block in source_blocks(len(self.sources), self._space.num_nodes):
            scores = self._masked(rows(self.sources[block]), block)
            gains.append(_expected_gains(scores, _in_block(self._hidden, block), k))
        return self._metrics(torch.cat(gains), k)

    def _by_row(self, pairs: Tensor) -> Tensor:
        """The pairs of the judged sources, sorted, with each source's row in place of itself."""
        pairs = pairs[:, contains(self.sources, pairs[0].contiguous())]
        rows, order = torch.searchsorted(self.sources, pairs[0].contiguous()).sort(stable=True)
        return torch.stack([rows, pairs[1, order]])

    def _masked(self, scores: Tensor, block: slice) -> Tensor:
        """A copy in which all that is no candidate, and nothing else, scores minus infinity."""
        if scores.isnan().any():
            raise DivergedError("The scores to rank are not all numbers.")
        scores = scores.clamp(min=torch.finfo(scores.dtype).min)
        scores[:, : self._space.targets.start] = -torch.inf
        scores.scatter_(1, self.sources[block, None], -torch.inf)
        rows, targets = _in_block(self._known, block)
        scores[rows, targets] = -torch.inf
        return scores

    def _metrics(self, gains: Tensor, k: int) -> ListMetrics:
        """``gains [S, at most K]``: the chance that each place in a list holds a hidden edge."""
        places = gains.size(1)
        wanted = self._hidden[0].bincount(minlength=len(self.sources))
        discounts = 1 / torch.arange(2, places + 2, device=gains.device, dtype=gains.dtype).log2()
        ideal = discounts.cumsum(0)[wanted.clamp(max=places) - 1]
        found = gains.sum(1)
        return ListMetrics(found / k, found / wanted, gains @ discounts / ideal)


def _in_block(entries: Tensor, block: slice) -> Tensor:
    """Of ``(row, target)`` entries sorted by row, those of ``block``, with its rows from 0."""
    start, stop = torch.searchsorted(entries[0], entries.new_tensor([block.start, block.stop]))
    rows, targets = entries[:, start:stop]
    return torch.stack([rows - block.start, targets])


def _expected_gains(scores: Tensor, hidden: Tensor, k: int) -> Tensor:
    """For each of the first ``k`` places, the share of hidden edges among those with its score."""
    best = scores.topk(min(k, scores.size(1))).values
    ascending, last = best.flip(1), best[:, -1:]
    tied = torch.searchsorted(ascending, best, right=True) - torch.searchsorted(ascending, best)
    tied = torch.where(best == last, (scores == last).sum(1, keepdim=True), tied)  # past the cut
    rows, targets = hidden
    matches = (scores[rows, targets, None] == best[rows]).double()
    return matches.new_zeros(best.shape).index_add_(0, rows, matches) / tied
