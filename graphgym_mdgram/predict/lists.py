"""Each source's best new links, and the best of the whole graph.

A source's candidates depend on the graph, the length of the list and the filters, never on which
other sources are asked for.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.predict.padded import gaps_last
from graphgym_mdgram.predict.scoring import Scoring
from graphgym_mdgram.progress import silent
from graphgym_mdgram.settings import check_limits
from graphgym_mdgram.signals.base import NOBODY
from graphgym_mdgram.signals.candidates import are_new, candidates_per_node, merge

USUAL_LENGTH = 10
MAX_ROWS = 20_000_000
MAX_SCORED_PAIRS = 10**9
LONGEST_PROPOSED = 100
"""The signals propose too few targets for a longer list, so it comes from every pair."""

_FEW_PAIRS = 2**18  # of a graph that has all of them scored
_FEW_CHOSEN_PAIRS = 2**22  # the same among chosen targets, which the proposals may miss
_BLOCK_PAIRS = 2**24  # whose keys are held at once
_MERGED_SOURCES = 2048


class Links(NamedTuple):
    pairs: Tensor
    log_odds: Tensor

    def take(self, chosen: Tensor) -> "Links":
        return Links(self.pairs[:, chosen], self.log_odds[chosen])


def _joined(parts: list[Links]) -> Links:
    pairs, log_odds = zip(*parts, strict=True)
    return Links(torch.cat(pairs, dim=1), torch.cat(log_odds))


@dataclass(frozen=True)
class Filters:
    """The ``targets`` that a list may hold, and the pairs ``[2, P]`` that it may not."""

    targets: Tensor | None = None
    excluded: Tensor | None = None


def check_top(k: int, num_sources: int, num_targets: int) -> int:
    """``k``, or fewer if there are fewer targets."""
    check_limits("K", k, at_least=1)
    k = min(k, num_targets)
    if k * num_sources > MAX_ROWS:
        raise InputError(f"K times the {num_sources:,} nodes is past the limit of {MAX_ROWS:,}.")
    _check_work(k, num_sources * num_targets)
    return k


def check_best(count: int, num_sources: int, num_targets: int) -> int:
    """How long each source's list must be to leave ``count`` links, which may each be in two."""
    check_limits("N", count, at_least=1, at_most=MAX_ROWS)
    k = max(USUAL_LENGTH, math.ceil(2 * count / max(num_sources, 1)))
    _check_work(k, num_sources * num_targets)
    return k


def _check_work(k: int, num_pairs: int) -> None:
    if k > LONGEST_PROPOSED and num_pairs > MAX_SCORED_PAIRS:
        raise InputError(
            f"So many links for each node need every pair scored, and the limit is "
            f"{MAX_SCORED_PAIRS:,} pairs. Ask for fewer links, or for fewer nodes."
        )


class Search:
    """Finds links under one set of filters."""

    def __init__(self, scoring: Scoring, filters: Filters) -> None:
        self.scoring, self.space = scoring, scoring.space
        self.targets = scoring.by_popularity
        self.is_target = None
        if filters.targets is not None:
            nobody = self.targets.new_zeros(self.space.num_nodes, dtype=torch.bool)
            self.is_target = nobody.index_fill_(0, filters.targets, True)
            self.targets = self.targets[self.is_target[self.targets]]
        self.excluded_keys = None
        if filters.excluded is not None:
            self.excluded_keys = self.space.keys(self.space.canonical(filters.excluded))

    def top(self, k: int, sources: Tensor) -> Links:
        """Up to ``k`` links for each of ``sources`` in turn, best first."""
        k = check_top(k, len(sources), len(self.targets))
        parts = [self._nothing()]
        for own, targets, log_odds in self._scored(k, sources):
            best, at = log_odds.sort(descending=True, stable=True)
            parts.append(_flat(own, targets.gather(1, at[:, :k]), best[:, :k]))
        return _joined(parts)

    def best(self, count: int, sources: Tensor) -> Links:
        """The ``count`` best links from any of ``sources``, each once, best first."""
        sources = sources.unique()
        k = check_best(count, len(sources), len(self.targets))
        best = self._best_of(count, self._nothing(), self._scored(k, sources))
        if self._scores_every_pair(k) or len(sources) == 0:
            return best
        # Where most of a source's candidates are among the best, it may have more like them.
        taken = self.space.listed(best.pairs)[0].bincount(minlength=self.space.num_nodes)[sources]
        most, at = taken.topk(min(len(sources), _FEW_CHOSEN_PAIRS // len(self.targets)))
        rich = sources[at[2 * most >= candidates_per_node(self.space, k)]]
        return self._best_of(count, best, self._scored(len(self.targets), rich))

    def _best_of(self, count: int, best: Links, blocks: Iterator[tuple[Tensor, ...]]) -> Links:
        for block in blocks:
            links = _joined([best, _flat(*block)])
            # A pair is there at most twice, and only its first place is kept.
            links = links.take(links.log_odds.argsort(descending=True, stable=True)[: 3 * count])
            keys, order = self.space.keys(links.pairs).sort(stable=True)
            is_first = keys.diff(prepend=keys.new_full((1,), -1)) > 0
            best = links.take(order[is_first].sort().values[:count])
        return best

    def _nothing(self) -> Links:
        return Links(self.targets.new_zeros(2, 0), self.targets.new_zeros(0, dtype=torch.float32))

    def _scored(self, k: int, sources: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """Blocks of sources, with their candidates ``[S, C]`` and those candidates' log odds."""
        if len(sources) == 0 or len(self.targets) == 0:
            return
        every_pair = self._scores_every_pair(k)
        width = len(self.targets) if every_pair else self._candidate_count(k)
        blocks = sources.split(max(1, _BLOCK_PAIRS // width))
        progress = self.scoring.progress
        outer, inner = (progress, silent) if len(blocks) > 1 else (silent, progress)
        for block in outer(blocks, "Ranking"):
            parts = inner(block.split(_MERGED_SOURCES), "Finding candidates")
            targets = torch.cat(
                [self._everyone(own) if every_pair else self._candidates(own, k) for own in parts]
            )
            filled = targets != NOBODY
            ends = block.repeat_interleave(filled.sum(1)), targets[filled]
            log_odds = torch.full_like(targets, -torch.inf, dtype=torch.float32)
            log_odds[filled] = self.scoring.log_odds(self.space.keys(torch.stack(ends)), inner)
            yield block, targets, log_odds

    def _candidate_count(self, k: int) -> int:
        return self.scoring.model.breadth * candidates_per_node(self.space, k)

    def _scores_every_pair(self, k: int) -> bool:
        few = _FEW_PAIRS if self.is_target is None else _FEW_CHOSEN_PAIRS
        return (
            k > LONGEST_PROPOSED
            or len(self.space.sources) * len(self.targets) <= few
            or len(self.targets) <= 2 * self._candidate_count(k)
        )

    def _everyone(self, sources: Tensor) -> Tensor:
        return self._only_new(sources, self.targets.expand(len(sources), -1))

    def _candidates(self, sources: Tensor, k: int) -> Tensor:
        count = self._candidate_count(k)
        proposals = [self._filtered(sources, own) for own in self.scoring.model.propose(sources)]
        found = merge(proposals, sources, self.space, self.scoring.known_keys, count)
        found = F.pad(found, (0, count - found.size(1)), value=NOBODY)
        return self._filled(sources, found, k if self.is_target is None else count)

    def _filled(self, sources: Tensor, found: Tensor, wanted: int) -> Tensor:
        """``found``, with popular targets after the entries of each row that has too few."""
        start, width = 0, 2 * wanted
        while start < len(self.targets):
            short = (found[:, wanted - 1] == NOBODY).nonzero().flatten()
            if len(short) == 0:
                break
            have = found[short, :wanted]
            popular = self.targets[start : start + width].repeat(len(short), 1)
            ordered = have.sort().values
            bounds = (torch.searchsorted(ordered, popular, right=side) for side in (False, True))
            more = self._only_new(sources[short], popular).masked_fill_(torch.ne(*bounds), NOBODY)
            found[short, :wanted] = gaps_last(torch.cat([have, more], dim=1))[:, :wanted]
            start, width = start + width, 2 * width
        return found

    def _only_new(self, sources: Tensor, targets: Tensor) -> Tensor:
        new = are_new(self.space, self.scoring.known_keys, sources, targets)
        return self._filtered(sources, targets.where(new, NOBODY))

    def _filtered(self, sources: Tensor, targets: Tensor) -> Tensor:
        if self.is_target is not None:
            targets = targets.where(self.is_target[targets], NOBODY)
        if self.excluded_keys is not None:
            allowed = are_new(self.space, self.excluded_keys, sources, targets.long())
            targets = targets.where(allowed, NOBODY)
        return targets


def _flat(sources: Tensor, targets: Tensor, log_odds: Tensor) -> Links:
    filled = targets != NOBODY
    pairs = torch.stack([sources.repeat_interleave(filled.sum(1)), targets[filled]])
    return Links(pairs, log_odds[filled])
