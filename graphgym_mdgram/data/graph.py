"""What a method may see of a graph, and what is held out from it."""

import math
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

from graphgym_mdgram.data.pairs import both_ways

T = TypeVar("T")

MAX_NODES = 2_000_000
MAX_EDGES = 20_000_000
MAX_FEATURE_CELLS = 250_000_000


@dataclass(frozen=True)
class Graph:
    """An undirected graph without self loops.

    Attributes:
        edges: ``[2, E]``, as :func:`~graphgym_mdgram.data.pairs.canonical` returns them.
        x: Standardised features ``[N, F]``, or ``None``.
    """

    num_nodes: int
    edges: Tensor
    x: Tensor | None = None

    @property
    def num_edges(self) -> int:
        return self.edges.size(1)

    @property
    def edge_index(self) -> Tensor:
        """The edges in both directions, as PyG wants them."""
        return both_ways(self.edges)

    @property
    def device(self) -> torch.device:
        return self.edges.device

    def degrees(self) -> Tensor:
        ends = self.edges.flatten()
        ones = torch.ones(len(ends), device=self.device)
        return ones.new_zeros(self.num_nodes).index_add_(0, ends, ones)

    def with_edges(self, edges: Tensor) -> "Graph":
        return replace(self, edges=edges)

    def without(self, share: float) -> tuple["Graph", Tensor]:
        """The graph less a random ``share`` of its edges, and those edges in random order."""
        order = torch.randperm(self.num_edges, device=self.device)
        hidden, kept = order.tensor_split([math.ceil(share * self.num_edges)])
        return self.with_edges(self.edges[:, kept.sort().values]), self.edges[:, hidden]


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
    """A meta-test task. Methods get ``graph`` alone; ``test`` is keyed by kind of negatives."""

    name: str
    graph: Graph
    val: HeldOut
    test: dict[str, HeldOut]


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
