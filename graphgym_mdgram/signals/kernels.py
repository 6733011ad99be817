"""Polynomial kernels: short paths under several normalisations, and the votes of similar nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.signals.algebra import Algebra, Matrix, algebra_for
from graphgym_mdgram.signals.base import COSTLY_NODES, Fitting
from graphgym_mdgram.signals.links import Links
from graphgym_mdgram.signals.ranking import Rankings

_VOTERS = 24
_TWO_SIDED_VOTERS = 64  # such a graph has few other signals
_VOTE_POWER = 4  # of the cosine, so that near twins outvote the rest
_WALK_STEPS = 5
_WALK_GOES_ON = 0.85


@dataclass(frozen=True)
class Kernels(Rankings):
    @classmethod
    def fit(cls, fitting: Fitting) -> Self:
        algebra = fitting.shared(algebra_for)
        return cls(fitting.graph.space, cls.rank(_kernels(algebra, fitting), algebra))


def _kernels(algebra: Algebra, fitting: Fitting) -> Iterator[tuple[str, Matrix]]:
    links, plain = Links.of(fitting.graph), Links.of(fitting.undirected)
    affordable = fitting.graph.num_nodes <= COSTLY_NODES
    if algebra.square:
        yield "two_steps", two_steps(plain, algebra)
    if algebra.square and affordable:
        yield "pagerank", _pagerank(plain, algebra)
        yield "close_two_steps", _close_two_steps(fitting.undirected, algebra)
    yield "three_steps", three_steps(links, algebra)
    if affordable:
        yield "source_votes", algebra.finish(_voters(links, algebra), algebra.matrix(links))
    if affordable and fitting.graph.space.ordered:  # otherwise they are the sources' votes again
        yield "target_votes", target_votes(links, _voters(links.T, algebra), algebra)


def two_steps(links: Links, algebra: Algebra) -> Matrix:
    """Resource allocation: each common neighbour counts by one over its degree."""
    return algebra.finish(links.damped(0, 0.5), algebra.matrix(links.damped(0.5, 0)))


def three_steps(links: Links, algebra: Algebra, first: Links | None = None) -> Matrix:
    """Along a link, or one of ``first``; back along another; and on along a third.

    A popular node says little on the way, but is a likely end, so the end is damped least.
    """
    back, onward = links.T.damped(0.375, 0.25), links.damped(0.25, 0.25)
    return algebra.three_steps((first or links).damped(0.4, 0.375), back, onward)


def _close_two_steps(graph: Graph, algebra: Algebra) -> Matrix:
    """Two edges, each counting by the overlap of its ends' neighbourhoods."""
    common = algebra.overlaps(Links.of(graph), graph.edges)
    links = Links.of(graph, values=(common + 1) ** 2 / graph.degrees()[graph.edges].prod(0))
    return algebra.finish(links, algebra.matrix(links))


def _pagerank(links: Links, algebra: Algebra) -> Matrix:
    """The first terms of personalised PageRank, normalised at both ends."""
    walk = links.with_loops().damped(0.5, 0.5)
    reached = start = algebra.matrix(walk)
    for _ in range(_WALK_STEPS - 2):
        reached = algebra.plus(start, _WALK_GOES_ON, algebra.step(walk, reached))
    return algebra.finish(walk, reached)


def _voters(links: Links, algebra: Algebra) -> Links:
    """For each row, the other rows with the most similar entries."""
    count = _VOTERS if algebra.square else _TWO_SIDED_VOTERS
    return voters(*algebra.similar_rows(links.damped(0.5, 0), count + 1))


def voters(cosines: Tensor, similar: Tensor) -> Links:
    """From each node's ``similar`` ones, itself perhaps among them, weights that add up to 1."""
    own = torch.arange(len(similar), device=similar.device)[:, None]
    weights = cosines.clamp(min=0).pow(_VOTE_POWER) * (similar != own)
    return Links.of_lists(weights, similar, len(similar)).damped(1, 0)


def target_votes(links: Links, voters: Links, algebra: Algebra) -> Matrix:
    """For each target, the share of its voters that a source links to."""
    return algebra.times_links(links, voters.T)
