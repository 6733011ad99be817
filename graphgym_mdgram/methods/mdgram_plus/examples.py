"""What the network learns from: hidden edges against random pairs, and within their own lists."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import contains
from graphgym_mdgram.signals.base import NOBODY
from graphgym_mdgram.signals.candidates import candidates_per_node, merge
from graphgym_mdgram.signals.descriptors import Descriptors, blocks
from graphgym_mdgram.signals.layout import Layout

_SHARE_WITHOUT_HIDDEN = 0.25  # of the lists; they say little about order, but fix the chances


@dataclass(frozen=True)
class Lists:
    """Some sources' candidates, padded to one length."""

    rows: Tensor  # [S, C, width]
    filled: Tensor  # [S, C]: which places hold a candidate
    hits: Tensor  # [S, C]: which are hidden edges
    stands_for: Tensor  # [S]: how many of the graph's lists each one represents

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Tensor) -> "Lists":
        return Lists(*(values[chosen] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(torch.cat(column) for column in columns))

    def log_odds(self) -> float:
        """That a candidate is a hidden edge."""
        hits, filled = (
            self.stands_for @ marks.sum(1).float() for marks in (self.hits, self.filled)
        )
        return math.log((hits.item() + 0.5) / (filled.item() - hits.item() + 0.5))


@dataclass(frozen=True)
class Examples:
    """Rows of signals. A logit of the network plus ``list_odds`` is the log odds of a link.

    Attributes:
        list_odds: The log odds that a candidate is a hidden edge; 0 without lists.
        pair_odds: The same for a random pair; 0 without lists.
    """

    links: Tensor
    others: Tensor
    lists: Lists | None = None
    list_odds: float = 0.0
    pair_odds: float = 0.0

    @classmethod
    def of(cls, links: Tensor, others: Tensor, lists: Lists | None, pair_odds: float) -> Self:
        if lists is None or not lists.filled.any():
            return cls(links, others)
        return cls(links, others, lists, lists.log_odds(), pair_odds)

    @property
    def pair_offset(self) -> float:
        """Turns a logit into the log odds of a link, were links as common as random pairs."""
        return self.list_odds - self.pair_odds

    def transformed(self, change: Callable[[Tensor], Tensor]) -> "Examples":
        lists = self.lists and replace(self.lists, rows=change(self.lists.rows))
        return replace(self, links=change(self.links), others=change(self.others), lists=lists)

    def draw(self, num_edges: int, num_lists: int, generator: torch.Generator | None) -> "Examples":
        """A batch of ``num_edges`` links, as many random pairs, and ``num_lists`` lists."""

        def places(pool: Tensor | Lists, count: int) -> Tensor:
            return torch.randint(len(pool), (count,), device=self.links.device, generator=generator)

        links, others = (pool[places(pool, num_edges)] for pool in (self.links, self.others))
        lists = self.lists.take(places(self.lists, num_lists)) if self.lists else None
        return replace(self, links=links, others=others, lists=lists)

    def rivals(self) -> Tensor:
        """The non-links that links must be told from: mostly near misses, if there are lists."""
        if self.lists is None:
            return self.others
        misses = (self.lists.filled & ~self.lists.hits).flatten().nonzero()[:, 0]
        chosen = misses[:: max(1, len(misses) // len(self.others))]
        return torch.cat([self.lists.rows.flatten(0, 1)[chosen], self.others[::4]])


def describe_lists(
    graph: Graph,
    hidden: Tensor,
    descriptors: Descriptors,
    layout: Layout,
    count: int,
    generator: torch.Generator | None,
) -> Lists | None:
    """Up to ``count`` lists of ``graph``, most of them of sources with a ``hidden`` edge.

    ``None`` if no signal that is switched on proposes candidates.
    """
    space, present = graph.space, is_present(graph)
    lost = torch.zeros_like(present).index_fill_(0, space.listed(hidden)[0], True)
    rest = (present & ~lost)[: len(space.sources)]
    with_hidden, weight = _sample(lost, math.ceil(count * (1 - _SHARE_WITHOUT_HIDDEN)), generator)
    wanted = math.ceil(len(with_hidden) * _SHARE_WITHOUT_HIDDEN / (1 - _SHARE_WITHOUT_HIDDEN))
    others, other_weight = _sample(rest, wanted, generator)
    sources = torch.cat([with_hidden, others])

    if not (proposals := descriptors.propose(sources)):
        return None
    known, length = space.keys(graph.known_pairs).sort().values, candidates_per_node(space)
    targets = merge(proposals, sources, space, known, length)
    filled = (targets != NOBODY) & present[targets]
    pairs = torch.stack([sources[:, None].expand_as(targets), targets])
    rows = targets.new_zeros(*targets.shape, layout.width, dtype=torch.float16)
    for places in blocks(filled.flatten().nonzero().T):
        described = descriptors.rows(pairs.flatten(1)[:, places[0]], layout)
        rows.flatten(0, 1).index_copy_(0, places[0], described.half())
    hits = filled & contains(space.keys(hidden).sort().values, space.keys(pairs))
    return Lists(rows, filled, hits, torch.cat([weight, other_weight]))


def is_present(graph: Graph) -> Tensor:
    """Which nodes exist. In a timed graph, those without an event or a feature are yet to come."""
    degrees = graph.degrees()
    return degrees > 0 if graph.events is not None and graph.x is None else degrees >= 0


def _sample(marks: Tensor, count: int, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
    """Up to ``count`` of the marked nodes, and how many each stands for."""
    nodes = marks.nonzero().flatten()
    order = torch.randperm(len(nodes), device=nodes.device, generator=generator)
    chosen = nodes[order[:count]].sort().values
    return chosen, torch.full_like(chosen, len(nodes) / max(len(chosen), 1), dtype=torch.float32)
