"""What the edges' weights and times add, and the pairs that are known not to be links."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.signals.algebra import Algebra, Matrix, algebra_for
from graphgym_mdgram.signals.base import Fitting, Signals, at_ends
from graphgym_mdgram.signals.degrees import most_popular
from graphgym_mdgram.signals.kernels import three_steps, two_steps
from graphgym_mdgram.signals.links import Links
from graphgym_mdgram.signals.ranking import Rankings

# Time is counted in shares of the events, which suits any unit, pace and pause.
_HALF_LIVES = {"now": 0.005, "lately": 0.03, "long": 0.2}
_PATH_HALF_LIFE = 0.1
_FAINTEST = 1e-3  # an edge's least weight in a path


def quantiles(values: Tensor) -> Tensor:
    """Each value's rank as a share of all, with ties at their mean rank."""
    ordered = values.sort().values
    bounds = torch.searchsorted(ordered, values) + torch.searchsorted(ordered, values, right=True)
    return bounds.float() / (2 * len(values))


def _totals(graph: Graph, ends: Tensor, values: Tensor) -> Tensor:
    """Each node's sum of ``values`` over the times that it occurs in ``ends [..., V]``."""
    flat = values.expand(ends.shape).flatten()
    return values.new_zeros(graph.num_nodes).index_add_(0, ends.flatten(), flat)


def _weighted_paths(values: Tensor, algebra: Algebra) -> Iterator[tuple[str, Matrix]]:
    """Paths on which each edge counts by its value."""
    graph = algebra.graph
    links = Links.of(graph, values=values + _FAINTEST)
    yield "three_steps", three_steps(links, algebra)
    if algebra.square:
        yield "two_steps", two_steps(links, algebra)
    if graph.kind is Kind.DIRECTED:
        yield "reply", algebra.matrix(links.T)
        yield "three_steps_any_way", three_steps(links + links.T, algebra)


@dataclass(frozen=True)
class _Attribute(Rankings):
    by_node: dict[str, Tensor]

    def describe(self, pairs: Tensor) -> Signals:
        return super().describe(pairs) | at_ends(self.by_node, pairs)


@dataclass(frozen=True)
class Weights(_Attribute):
    """Only their order counts, so ratings, counts and signed amounts are alike."""

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.weights is None:
            return None
        algebra, ranks = fitting.shared(algebra_for), quantiles(graph.weights)
        sources, targets = graph.space.listed(graph.edges)
        centred = Links.of(graph, values=ranks - 0.5).values
        by_node = {
            name: _totals(graph, ends, centred) / (ends.bincount(minlength=graph.num_nodes) + 1)
            for name, ends in (("mean_given", sources), ("mean_received", targets))
        }
        return cls(graph.space, cls.rank(_weighted_paths(ranks**2, algebra), algebra), by_node)


@dataclass(frozen=True)
class Recency(_Attribute):
    active: Tensor  # [half-lives, POPULAR]: the busiest targets

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if (events := graph.events) is None:
            return None
        algebra, ends = fitting.shared(algebra_for), graph.edges[:, events.edge]
        age = 1 - quantiles(events.times)
        edge_age = age.new_ones(graph.num_edges).scatter_reduce_(0, events.edge, age, "amin")
        first_age = age.new_zeros(graph.num_edges).scatter_reduce_(0, events.edge, age, "amax")
        receivers = ends[1] if graph.space.ordered else ends
        new_receivers = graph.edges[1] if graph.space.ordered else graph.edges

        def node_age(reduce: str, start: float) -> Tensor:
            ages = age.new_full((graph.num_nodes,), start)
            return (ages.scatter_reduce_(0, ends.flatten(), age.repeat(2), reduce) + 1e-3).log()

        by_node = {"last_event": node_age("amin", 1), "first_event": node_age("amax", 0)}
        for name, half_life in _HALF_LIVES.items():
            fresh, new = 0.5 ** (age / half_life), 0.5 ** (first_age / half_life)
            by_node[f"events_{name}"] = _totals(graph, ends, fresh)
            by_node[f"received_{name}"] = _totals(graph, receivers, fresh)
            by_node[f"new_links_{name}"] = _totals(graph, graph.edges, new)
            by_node[f"new_received_{name}"] = _totals(graph, new_receivers, new)
        active = [most_popular(by_node[f"received_{name}"]) for name in _HALF_LIVES]
        for name in by_node.keys() - {"last_event", "first_event"}:
            by_node[name] = (10 * by_node[name]).log1p()
        paths = _weighted_paths(0.5 ** (edge_age / _PATH_HALF_LIFE), algebra)
        return cls(graph.space, cls.rank(paths, algebra), by_node, torch.stack(active))

    def propose(self, sources: Tensor) -> list[Tensor]:
        return super().propose(sources) + [own.expand(len(sources), -1) for own in self.active]


@dataclass(frozen=True)
class NonLinks(_Attribute):
    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.non_links is None:
            return None
        algebra, links = fitting.shared(algebra_for), Links.of(graph)
        # Towards the targets that share their sources with those that a source has turned down.
        paths = three_steps(links, algebra, first=Links.of(graph, graph.non_links))
        ones = links.values.new_ones(graph.non_links.size(1))
        refusals, degrees = _totals(graph, graph.non_links, ones), graph.degrees()
        by_node = {"count": refusals.log1p(), "odds": ((degrees + 0.5) / (refusals + 0.5)).log()}
        return cls(graph.space, cls.rank([("three_steps", paths)], algebra), by_node)

    def propose(self, sources: Tensor) -> list[Tensor]:
        return []
