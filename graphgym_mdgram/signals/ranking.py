"""A kernel's scores as each source's best new targets, and a score's standing among them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from graphgym_mdgram.graph.spaces import PairSpace
from graphgym_mdgram.signals.algebra import Algebra, Matrix
from graphgym_mdgram.signals.base import NOBODY, Group, Signals
from graphgym_mdgram.signals.lookups import listed

PROPOSED = 48
_CONTEST = 10  # the length of the lists that people read


@dataclass(frozen=True)
class Ranking:
    """Scores are in units of half a typical top-ten score. A pair in no list has zero."""

    targets: Tensor  # [sources, width], best first; those with a score of zero are padding
    scores: Tensor
    best: Tensor  # [2, N]: of each node's list as a source, and as a target
    tenth: Tensor

    @classmethod
    def of(cls, scores: Matrix, algebra: Algebra) -> Self:
        space, scores = algebra.graph.space, algebra.new_pairs(scores)
        values, targets = algebra.best(scores, algebra.width)
        incoming = algebra.best_by_column(scores, _CONTEST) if space.ordered else values
        values, incoming = values.clamp_(min=0), incoming.clamp_(min=0)
        head = values[:, :_CONTEST]
        unit = head[head > 0].median() / 2 if head.any() else 1.0

        def by_node(place: int) -> Tensor:
            table = values.new_zeros(2, space.num_nodes)
            table[0, : len(values)] = values[:, : place + 1][:, -1]
            table[1, space.targets.start :] = incoming[:, : place + 1][:, -1]
            return table / unit

        best, tenth = by_node(0), by_node(_CONTEST - 1)
        return cls(targets.int().add_(space.targets.start), values.div_(unit), best, tenth)

    def at(self, pairs: Tensor, ordered: bool = True) -> Tensor:
        score = listed(self.targets, self.scores, pairs)
        return score if ordered else score.maximum(self.at(pairs.flip(0)))

    def propose(self, sources: Tensor) -> Tensor:
        return self.targets[sources, :PROPOSED].where(self.scores[sources, :PROPOSED] > 0, NOBODY)

    def describe(self, name: str, pairs: Tensor, ordered: bool) -> Signals:
        score = self.at(pairs, ordered)
        return {
            name: score.asinh(),
            f"{name}_of_best": (score / (self.best.gather(1, pairs) + 1e-6)).clamp(max=1),
            f"{name}_to_tenth": score / (score + self.tenth.gather(1, pairs) + 0.05),
        }


@dataclass(frozen=True)
class Rankings(Group):
    """A group whose signals are kernels. Each also proposes its best targets."""

    space: PairSpace
    rankings: dict[str, Ranking]

    @staticmethod
    def rank(kernels: Iterable[tuple[str, Matrix]], algebra: Algebra) -> dict[str, Ranking]:
        """``kernels`` may be a generator, so that one matrix is held at a time."""
        return {name: Ranking.of(scores, algebra) for name, scores in kernels}

    def describe(self, pairs: Tensor) -> Signals:
        signals = Signals()
        for name, ranking in self.rankings.items():
            signals |= ranking.describe(name, pairs, self.space.ordered)
        return signals

    def propose(self, sources: Tensor) -> list[Tensor]:
        return [ranking.propose(sources) for ranking in self.rankings.values()]
