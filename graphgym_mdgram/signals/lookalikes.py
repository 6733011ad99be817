"""Nodes with the most similar raw features, and whom those link to, for nodes without edges."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from graphgym_mdgram.signals.algebra import Algebra, Matrix, algebra_for
from graphgym_mdgram.signals.base import COSTLY_NODES, Fitting, unit
from graphgym_mdgram.signals.kernels import target_votes, voters
from graphgym_mdgram.signals.links import Links
from graphgym_mdgram.signals.neighbours import nearest
from graphgym_mdgram.signals.ranking import Rankings

_SEARCHED = 48
_VOTERS = 16


@dataclass(frozen=True)
class Lookalikes(Rankings):
    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.x is None or graph.num_nodes > COSTLY_NODES:
            return None
        algebra = fitting.shared(algebra_for)
        return cls(graph.space, cls.rank(_kernels(unit(graph.x), algebra), algebra))


def _kernels(x: Tensor, algebra: Algebra) -> Iterator[tuple[str, Matrix]]:
    space, links = algebra.graph.space, Links.of(algebra.graph)
    cosines, similar = _most_similar(x, space.sources)
    if algebra.square:
        yield "cosine", algebra.matrix(Links.of_lists(cosines, similar, len(x)))
    own = voters(cosines[:, :_VOTERS], similar[:, :_VOTERS])
    yield "source_votes", algebra.finish(own, algebra.matrix(links))
    if not algebra.square:
        cosines, similar = _most_similar(x, space.targets)
        own = voters(cosines[:, :_VOTERS], similar[:, :_VOTERS])
    if space.ordered:
        yield "target_votes", target_votes(links, own, algebra)


def _most_similar(x: Tensor, side: range) -> tuple[Tensor, Tensor]:
    own = x[side.start : side.stop]
    return nearest(own, own, _SEARCHED)
