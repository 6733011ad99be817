"""The products behind the kernels: exact for a small graph, and pruned for a large one.

A kernel is written once, in these few operations. ``Matrix`` is whichever form the algebra uses.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import product
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.sparse_rows import (
    column_tops,
    overlaps,
    ranked,
    strongest,
    strongest_product,
    strongest_sum,
)
from graphgym_mdgram.signals.base import Fitting, row_tops
from graphgym_mdgram.signals.links import Links

Matrix = Any

DENSE_ENTRIES = 2**25
_ALWAYS_DENSE_SIDE = 1200
_DENSE_REACH = 0.08  # of a list, within two edges
_CACHED_COLUMNS = 64
_DENSE_FACTOR = 0.2  # the density from which a dense product beats a sparse one
_TABLE_ENTRIES = 2**22
_PRODUCT_WORK = 10**8
_FANOUTS = 10, 128
_HUB_LINKS = 512


class Algebra:
    """``width`` is how many of a source's best targets a kernel keeps."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.square = graph.space.sources == graph.space.targets
        known = Links.of(graph, graph.known_pairs)
        self.known = known.with_loops() if self.square else known
        sources, targets = known.shape
        wanted = max(128, len(known.values) // sources)
        self.width = min(wanted, max(16, _TABLE_ENTRIES // sources), targets)

    def matrix(self, links: Links) -> Matrix:
        raise NotImplementedError

    def step(self, links: Links, matrix: Matrix) -> Matrix:
        """``links @ matrix``, to be multiplied further."""
        raise NotImplementedError

    def finish(self, links: Links, matrix: Matrix) -> Matrix:
        """``links @ matrix`` as scores of sources by targets. Known pairs need none."""
        return self.step(links, matrix)

    def plus(self, matrix: Matrix, weight: float, other: Matrix) -> Matrix:
        return matrix + weight * other

    def three_steps(self, first: Links, second: Links, third: Links) -> Matrix:
        return self.finish(first, self.step(second, self.matrix(third)))

    def times_links(self, links: Links, others: Links) -> Matrix:
        """:meth:`finish` for a second factor that may be too large to hold as a ``Matrix``."""
        raise NotImplementedError

    def similar_rows(self, links: Links, count: int) -> tuple[Tensor, Tensor]:
        """:meth:`best` of ``links @ links.T``."""
        return self.best(self.step(links, self.matrix(links.T)), count)

    def overlaps(self, links: Links, pairs: Tensor) -> Tensor:
        """For each pair of rows of a matrix of ones, the number of columns that both have."""
        raise NotImplementedError

    def new_pairs(self, scores: Matrix) -> Matrix:
        """``scores`` less the known pairs; the mean of both directions if they are one pair."""
        raise NotImplementedError

    def best(self, matrix: Matrix, count: int) -> tuple[Tensor, Tensor]:
        """The values and columns ``[rows, count]`` of each row's largest entries, largest first."""
        raise NotImplementedError

    def best_by_column(self, matrix: Matrix, count: int) -> Tensor:
        """The values of :meth:`best` for the columns."""
        return self.best(matrix.T, count)[0]


class Dense(Algebra):
    """Tensors on the graph's device."""

    def matrix(self, links: Links) -> Tensor:
        return links.dense()

    def step(self, links: Links, matrix: Tensor) -> Tensor:
        if len(links.values) > _DENSE_FACTOR * links.shape[0] * links.shape[1]:
            return links.dense() @ matrix
        rows, width = links.csr(), _CACHED_COLUMNS if matrix.is_cpu else matrix.size(1)
        return torch.cat([product(rows, block) for block in matrix.split(width, dim=1)], dim=1)

    def three_steps(self, first: Links, second: Links, third: Links) -> Tensor:
        if first.shape[0] < third.shape[1]:  # go through the smaller side's square
            return super().three_steps(third.T, second.T, first.T).T
        return super().three_steps(first, second, third)

    def times_links(self, links: Links, others: Links) -> Tensor:
        return self.step(others.T, links.T.dense()).T

    def similar_rows(self, links: Links, count: int) -> tuple[Tensor, Tensor]:
        if links.shape[0] ** 2 > DENSE_ENTRIES:  # the long side of a two-sided graph
            return Pruned(self.graph).similar_rows(links, count)
        return super().similar_rows(links, count)

    def overlaps(self, links: Links, pairs: Tensor) -> Tensor:
        return self.step(links, links.T.dense())[pairs[0], pairs[1]]

    def new_pairs(self, scores: Tensor) -> Tensor:
        scores = scores.clone() if self.graph.space.ordered else scores.lerp(scores.T, 0.5)
        scores[self.known.rows, self.known.columns] = 0
        return scores

    def best(self, matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
        return row_tops(matrix, min(count, matrix.size(1)))


class Pruned(Algebra):
    """scipy matrices whose rows keep their largest entries, so that the work is near linear."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        limits = (
            _PRODUCT_WORK // max(len(self.known.values), 1),
            _TABLE_ENTRIES // self.known.shape[0],
        )
        self.fanout = int(np.clip(min(limits), *_FANOUTS))
        self.skipped = self.known.scipy()

    def matrix(self, links: Links) -> sp.csr_array:
        return strongest(links.scipy(), 2 * self.fanout)

    def step(self, links: Links, matrix: sp.csr_array) -> sp.csr_array:
        return strongest_product(strongest(links.scipy(), _HUB_LINKS), matrix, self.fanout)

    def finish(self, links: Links, matrix: sp.csr_array) -> sp.csr_array:
        left = strongest(links.scipy(), _HUB_LINKS)
        return strongest_product(left, matrix, self.width, self.skipped)

    def times_links(self, links: Links, others: Links) -> sp.csr_array:
        return self.finish(links, others.scipy())

    def overlaps(self, links: Links, pairs: Tensor) -> Tensor:
        rows = strongest(links.damped(0, 0.5).scipy(), _HUB_LINKS)
        counts = overlaps(rows, sp.csr_array(rows.shape), pairs.cpu().numpy())[0]
        return torch.from_numpy(counts).to(pairs.device)

    def new_pairs(self, scores: sp.csr_array) -> sp.csr_array:
        if self.graph.space.ordered:
            return strongest(scores.tocsr(), scores.shape[1], self.skipped)
        return strongest_sum([scores, scores.T.tocsr()], [0.5, 0.5], self.width, self.skipped)

    def plus(self, matrix: sp.csr_array, weight: float, other: sp.csr_array) -> sp.csr_array:
        return strongest_sum([matrix, other], [1, weight], matrix.shape[1])

    def best(self, matrix: sp.csr_array, count: int) -> tuple[Tensor, Tensor]:
        values, columns = map(torch.from_numpy, ranked(matrix.tocsr(), min(count, matrix.shape[1])))
        return values.to(self.graph.device), columns.to(self.graph.device)

    def best_by_column(self, matrix: sp.csr_array, count: int) -> Tensor:
        values = column_tops(matrix, min(count, matrix.shape[0]))
        return torch.from_numpy(values).to(self.graph.device)


def is_sparse(graph: Graph) -> bool:
    """Whether short paths reach so few of a node's possible targets that pruning loses little."""
    space = graph.space
    sides, entries = (len(space.sources), len(space.targets)), space.listed(graph.edges).size(1)
    return entries**2 / math.prod(sides) / min(sides) <= _DENSE_REACH


def algebra_for(fitting: Fitting) -> Algebra:
    """Dense where that is quick, and where short paths reach too far for pruning."""
    graph = fitting.graph
    sides = len(graph.space.sources), len(graph.space.targets)
    suits = min(sides) <= _ALWAYS_DENSE_SIDE or not is_sparse(graph)
    return Dense(graph) if suits and math.prod(sides) <= DENSE_ENTRIES else Pruned(graph)
