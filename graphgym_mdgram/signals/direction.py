"""What the arcs of a directed graph add: the reverse arc, and two arcs in each orientation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from graphgym_mdgram.graph.pairs import contains
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.signals.algebra import Algebra, Matrix, algebra_for
from graphgym_mdgram.signals.base import Fitting, Signals, at_ends
from graphgym_mdgram.signals.kernels import three_steps
from graphgym_mdgram.signals.links import Links
from graphgym_mdgram.signals.ranking import Rankings


@dataclass(frozen=True)
class Direction(Rankings):
    arcs: Tensor  # their keys
    by_node: dict[str, Tensor]

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.kind is not Kind.DIRECTED:
            return None
        algebra, space, links = fitting.shared(algebra_for), graph.space, Links.of(graph)
        arcs = space.keys(graph.edges).sort().values
        mutual = Links.of(graph, values=contains(arcs, space.keys(graph.edges.flip(0))).float())
        sent, received, returned = links.sums(), links.T.sums(), mutual.sums()
        by_node = {
            "out_degree": sent.log1p(),
            "in_degree": received.log1p(),
            "answers": returned / (received + 1),
            "is_answered": returned / (sent + 1),
        }
        return cls(space, cls.rank(_kernels(links, algebra), algebra), arcs, by_node)

    def describe(self, pairs: Tensor) -> Signals:
        backwards = pairs.flip(0)
        return {
            "reverse_arc": contains(self.arcs, self.space.keys(backwards)).float(),
            "chain_backwards": self.rankings["chain"].at(backwards).asinh(),
            **super().describe(pairs),
            **at_ends(self.by_node, pairs),
        }


def _kernels(links: Links, algebra: Algebra) -> Iterator[tuple[str, Matrix]]:
    yield "reply", algebra.matrix(links.T.damped(0, 0.5))
    yield "three_steps_any_way", three_steps(links + links.T, algebra)
    for name, first, second in (
        ("chain", links, links),
        ("shared_targets", links, links.T),
        ("shared_sources", links.T, links),
    ):
        yield name, algebra.finish(first.damped(0, 0.25), algebra.matrix(second.damped(0.25, 0)))
