"""What a group of signals is, and what the groups share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.sparse_rows import largest

T = TypeVar("T")

Signals = dict[str, Tensor]
"""By name: ``[P]`` for a signal of the whole pair, and ``[2, P]`` for one from each end."""

NOBODY = -1
"""Fills a list of nodes that is shorter than its tensor."""

TABLE_ENTRIES = 2**26
"""Entries of one table of node vectors; larger graphs get narrower tables."""

COSTLY_NODES = 200_000
"""The signals that cost most for each node are left out of larger graphs."""

_VERY_FEW = 256  # entries of a row for each one that is kept


@dataclass
class Fitting:
    """One graph while its groups are fitted. ``generator`` is ``None`` for the global stream.

    ``earlier`` holds groups that were fitted to most of its edges, for a fit to go on from.
    """

    graph: Graph
    generator: torch.Generator | None
    earlier: Mapping[type["Group"], "Group"] = field(default_factory=dict)
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict)

    @cached_property
    def undirected(self) -> Graph:
        return self.graph.undirected()

    def shared(self, make: Callable[["Fitting"], T]) -> T:
        """``make(self)``, worked out once for all the groups that need it."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    def normal(self, *shape: int) -> Tensor:
        device = self.graph.device
        return torch.randn(shape, generator=self.generator, device=device, dtype=torch.float32)


class Group:
    """Signals that share their work. A subclass is a dataclass of all that :meth:`fit` learns."""

    smooth: ClassVar[bool] = False
    """Whether it barely notices a few edges more, so that a large graph need fit it only once."""

    resumes: ClassVar[bool] = False
    """Whether :meth:`fit` can go on from its fit to fewer edges."""

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        """``None`` if the graph lacks what the group needs. Its signals are then zero."""
        raise NotImplementedError

    def describe(self, pairs: Tensor) -> Signals:
        raise NotImplementedError

    def propose(self, sources: Tensor) -> list[Tensor]:
        """Lists ``[S, C]`` of likely targets for each source, best first."""
        return []


def affordable(width: int, num_nodes: int) -> int:
    return min(width, max(16, TABLE_ENTRIES // num_nodes))


def unit(x: Tensor) -> Tensor:
    return F.normalize(x, dim=-1)


def closeness(cosine: Tensor) -> Tensor:
    """Stretches cosines near one, where the likely pairs crowd together."""
    return -(1.001 - cosine).log()


def prefixed(prefix: str, signals: Signals) -> Signals:
    return {f"{prefix}{name}": values for name, values in signals.items()}


def at_ends(by_node: dict[str, Tensor], pairs: Tensor) -> Signals:
    return {name: values[pairs] for name, values in by_node.items()}


def eigenpairs(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """``torch.linalg.eigh``. A GPU's solver can fail on a matrix of low rank; LAPACK's does not."""
    try:
        values, vectors = torch.linalg.eigh(matrix)
    except torch.linalg.LinAlgError:
        values, vectors = torch.linalg.eigh(matrix.cpu().double())
    return values.to(matrix), vectors.to(matrix)


def row_tops(matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """``matrix.topk(count)``, which on a CPU is several times slower unless it keeps very few."""
    if not matrix.is_cpu or _VERY_FEW * count <= matrix.size(1):
        return matrix.topk(count)
    values, columns = largest(matrix.numpy(), count)
    return torch.from_numpy(values), torch.from_numpy(columns)
