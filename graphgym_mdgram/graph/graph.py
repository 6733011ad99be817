"""A graph of any kind, with its optional features, weights, times and known non-links."""

import math
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

from graphgym_mdgram.graph.pairs import both_ways, canonical, contains
from graphgym_mdgram.graph.spaces import Kind, PairSpace, pair_space

T = TypeVar("T")


@dataclass(frozen=True)
class Events:
    """Every time that a link occurred, earliest first. A link may occur many times.

    Attributes:
        edge: ``[V]``: the link's column in :attr:`Graph.edges`.
        times: ``[V]`` in float64, in any unit.
        weights: ``[V]``, or ``None``.
    """

    edge: Tensor
    times: Tensor
    weights: Tensor | None = None


@dataclass(frozen=True)
class Graph:
    """A graph without self loops or repeated edges.

    Attributes:
        edges: ``[2, E]``, as ``space.canonical`` returns them.
        x: Standardised features ``[N, F]``, or ``None``. Each side of a two-sided graph has
            columns of its own, which are zero on the other side.
        num_sources: Of a two-sided graph, how many of the first nodes form its first side.
        weights: ``[E]``, of either sign, or ``None``.
        non_links: ``[2, L]``: pairs that are known not to be links, or ``None``.
    """

    num_nodes: int
    edges: Tensor
    x: Tensor | None = None
    kind: Kind = Kind.UNDIRECTED
    num_sources: int = 0
    weights: Tensor | None = None
    events: Events | None = None
    non_links: Tensor | None = None

    @property
    def space(self) -> PairSpace:
        return pair_space(self.kind, self.num_nodes, self.num_sources)

    @property
    def num_edges(self) -> int:
        return self.edges.size(1)

    @property
    def edge_index(self) -> Tensor:
        """The edges in both directions, as PyG wants those of an undirected graph."""
        return both_ways(self.edges)

    @property
    def device(self) -> torch.device:
        return self.edges.device

    @property
    def known_pairs(self) -> Tensor:
        """The edges and then the known non-links: all that needs no prediction."""
        return self.edges if self.non_links is None else torch.cat([self.edges, self.non_links], 1)

    def degrees(self) -> Tensor:
        ends = self.edges.flatten()
        ones = torch.ones(len(ends), device=self.device, dtype=torch.float32)
        return ones.new_zeros(self.num_nodes).index_add_(0, ends, ones)

    def undirected(self) -> "Graph":
        """The nodes, features and edges alone, without direction or sides."""
        edges = canonical(self.edges) if self.space.ordered else self.edges
        return Graph(self.num_nodes, edges, self.x)

    def with_edges(self, edges: Tensor) -> "Graph":
        """The same nodes with other edges, which have no weights or times."""
        return replace(self, edges=edges, weights=None, events=None)

    def with_rows(
        self,
        links: Tensor,
        weights: Tensor | None = None,
        times: Tensor | None = None,
        non_links: Tensor | None = None,
    ) -> "Graph":
        """The same nodes with the rows of a table: ``links [2, R]``, with their weights and times.

        Pairs that the graph cannot have, such as self loops, are dropped. Repeats are one edge,
        whose weight is their sum. A pair that is both a link and a non-link is a link.
        """
        space, links = self.space, links.long()
        allowed = space.allows(links)
        keys, edge = space.keys(links)[allowed].unique(return_inverse=True)
        totals, events = None, None
        if weights is not None:
            weights = weights[allowed].float()
            totals = weights.new_zeros(len(keys)).index_add_(0, edge, weights)
        if times is not None:
            by_edge = edge.argsort(stable=True)  # so that the order of the rows changes nothing
            times, by_time = times[allowed].double()[by_edge].sort(stable=True)
            order = by_edge[by_time]
            events = Events(edge[order], times, None if weights is None else weights[order])
        if non_links is not None:
            non_links = space.canonical(non_links)
            non_links = non_links[:, ~contains(keys, space.keys(non_links))]
        edges = space.pairs(keys)
        return replace(self, edges=edges, weights=totals, events=events, non_links=non_links)

    def keeping(self, kept: Tensor) -> "Graph":
        """The edges where the mask ``kept [E]`` is true, with their weights and times."""
        weights, events = None if self.weights is None else self.weights[kept], self.events
        if events is not None:
            stays = kept[events.edge]
            own = None if events.weights is None else events.weights[stays]
            events = Events((kept.cumsum(0) - 1)[events.edge[stays]], events.times[stays], own)
        return replace(self, edges=self.edges[:, kept], weights=weights, events=events)

    def without(
        self, share: float, generator: torch.Generator | None = None
    ) -> tuple["Graph", Tensor]:
        """The graph less a random ``share`` of its edges, and those edges in random order."""
        order = torch.randperm(self.num_edges, device=self.device, generator=generator)
        hidden, kept = order.tensor_split([math.ceil(share * self.num_edges)])
        if self.weights is None and self.events is None:  # a mask would make a GPU wait
            return self.with_edges(self.edges[:, kept.sort().values]), self.edges[:, hidden]
        mask = torch.ones_like(order, dtype=torch.bool).index_fill_(0, hidden, False)
        return self.keeping(mask), self.edges[:, hidden]

    def before(self, share: float) -> tuple["Graph", Tensor]:
        """The graph before the last ``share`` of its events, and the edges that are new since.

        Events at one time stay together, on whichever side leaves the cut nearer to ``share``.
        """
        events = self.events
        if events is None:
            raise ValueError("The graph has no times.")
        ends = events.times.unique_consecutive(return_counts=True)[1].cumsum(0)
        cuts = ends[:-1] if len(ends) > 1 else ends
        count = int(cuts[(cuts - (1 - share) * len(events.times)).abs().argmin()])
        weights = None if events.weights is None else events.weights[:count]
        links = self.edges[:, events.edge[:count]]
        past = self.with_rows(links, weights, events.times[:count], self.non_links)
        new = torch.ones(self.num_edges, dtype=torch.bool, device=self.device)
        return past, self.edges[:, new.index_fill_(0, events.edge[:count], False)]


def to_device(value: T, device: torch.device) -> T:
    """A copy of nested dataclasses, lists and dicts with every tensor on ``device``."""
    moved: Any = value
    if isinstance(value, Tensor):
        moved = value.to(device)
    elif isinstance(value, list):
        moved = [to_device(item, device) for item in value]
    elif isinstance(value, dict):
        moved = {key: to_device(item, device) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: to_device(getattr(value, f.name), device) for f in fields(value)}
        moved = replace(value, **parts)
    return moved
