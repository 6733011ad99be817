"""What is held out from a method, and the tasks of meta-training and meta-testing."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph


@dataclass(frozen=True)
class HeldOut:
    """Edges ``[2, P]`` to rank above negatives: shared ``[2, Q]``, or per edge ``[2, P, K]``."""

    positives: Tensor
    negatives: Tensor

    @property
    def pairs(self) -> Tensor:
        return torch.cat([self.positives, self.negatives.flatten(1)], dim=1)

    def separate(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Split the scores of :attr:`pairs` into the positives' and the negatives'."""
        count = self.positives.size(1)
        return scores[:count], scores[count:].view(self.negatives.shape[1:])


@dataclass(frozen=True)
class Source:
    """A meta-training task: adapt on ``graph``, learn from ``query``, select on ``val``."""

    name: str
    graph: Graph
    query: Tensor
    val: HeldOut


@dataclass(frozen=True)
class Target:
    """A meta-test task. Methods get ``graph`` alone.

    Attributes:
        test: By kind of negatives.
        test_edges: All of them, whereas generated hard negatives cover only a sample.
    """

    name: str
    graph: Graph
    val: HeldOut
    test: dict[str, HeldOut]
    test_edges: Tensor
