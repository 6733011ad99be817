"""Ridge regression of each target's column on the others (EASE; Steck 2019).

A large graph solves it in blocks of nearby targets, each with the outside targets that most often
occur with them. One block that holds every target is the exact solution.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import product
from graphgym_mdgram.graph.sparse_rows import dense_product
from graphgym_mdgram.signals.algebra import Algebra, Dense, Matrix, Pruned, algebra_for
from graphgym_mdgram.signals.base import COSTLY_NODES, Fitting, row_tops, unit
from graphgym_mdgram.signals.links import Links
from graphgym_mdgram.signals.ranking import Rankings

_BLOCK_PER_DEGREE = 48
_BLOCK_SIZES = 128, 1024
_SOLVE_WORK = 6 * 10**9  # targets times the square of a block's size
_CODE_WIDTH = 32
_CODE_ROUNDS = 6


def ridge_weights(gram: Tensor, ridge: float) -> Tensor:
    """Column ``j`` predicts column ``j`` of a matrix from its others. ``gram`` is overwritten."""
    gram.diagonal().add_(ridge)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram)).T
    return inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0)


@dataclass(frozen=True)
class Ridge(Rankings):
    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.num_nodes > COSTLY_NODES or graph.num_edges == 0:
            return None
        algebra = fitting.shared(algebra_for)
        return cls(graph.space, cls.rank(_kernels(algebra, fitting), algebra))


def _kernels(algebra: Algebra, fitting: Fitting) -> Iterator[tuple[str, Matrix]]:
    links = Links.of(fitting.graph)
    closed = links.with_loops() if algebra.square else links  # with loops it sees triangles too
    # Each matrix with its ridge, as a multiple of the mean diagonal of its Gram matrix.
    problems = {
        "sharp": (links.damped(0.1, 0.1), 0.7),
        "broad": (closed.damped(0.3, 0.3), 4.0),
    }
    blocks = [] if isinstance(algebra, Dense) else list(_blocks(links, fitting))
    for name, (matrix, ridge) in problems.items():
        if isinstance(algebra, Pruned):
            weights = _blockwise(matrix, ridge, blocks, algebra.fanout // 2)
        elif matrix.shape[0] < matrix.shape[1]:  # regress the smaller side on itself
            yield name, algebra.finish(matrix.T, _exact(matrix.T, ridge, algebra)).T
            continue
        else:
            weights = _exact(matrix, ridge, algebra)
        yield name, algebra.finish(matrix, weights)
        if algebra.square:  # how far one end stands in for the other
            yield f"{name}_weight", weights


def _mean_diagonal(links: Links) -> float:
    return float(links.values.square().sum()) / len(links.columns.unique())


def _exact(links: Links, ridge: float, algebra: Algebra) -> Tensor:
    gram = algebra.step(links.T, algebra.matrix(links))
    return ridge_weights(gram, ridge * _mean_diagonal(links))


@dataclass(frozen=True)
class _Block:
    """``targets`` begins with the ``solved`` ones, whose weights this block supplies."""

    targets: np.ndarray
    solved: int


def _blocks(links: Links, fitting: Fitting) -> Iterator[_Block]:
    count, walk = links.shape[1], links.damped(0.5, 0.5)
    wanted = min(_BLOCK_PER_DEGREE * len(links.values) / count, (_SOLVE_WORK / count) ** 0.5)
    size = int(np.clip(wanted, *_BLOCK_SIZES))
    by_source = links.damped(1, 0).scipy()
    by_target = links.T.scipy()
    for inside in _halves(_codes(walk, fitting), np.arange(count), size):
        everyone = sp.csr_array(np.ones((1, len(inside)), np.float32))
        affinity = everyone @ by_target[inside] @ by_source
        is_outside = ~np.isin(affinity.indices, inside)
        strongest = np.argsort(-affinity.data[is_outside], kind="stable")[:size]
        yield _Block(np.concatenate([inside, affinity.indices[is_outside][strongest]]), len(inside))


def _codes(walk: Links, fitting: Fitting) -> Tensor:
    """Random vectors, diffused until targets with the same sources have similar ones."""
    there, back = walk.csr(), walk.T.csr()
    codes = fitting.normal(walk.shape[1], _CODE_WIDTH)
    for _ in range(_CODE_ROUNDS):
        codes = product(back, product(there, codes))
    return unit(codes).cpu()


def _halves(codes: Tensor, nodes: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Cut at the median of the codes' principal axis, until each part has at most ``size``."""
    if len(nodes) <= size:
        yield nodes
        return
    centred = codes[nodes] - codes[nodes].mean(0)
    axis = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    for half in np.array_split(nodes[(centred @ axis).argsort(stable=True).numpy()], 2):
        yield from _halves(codes, half, size)


def _blockwise(links: Links, ridge: float, blocks: list[_Block], kept: int) -> sp.csr_array:
    """Targets by targets, with each column's ``kept`` largest weights of either sign."""
    by_target, ridge = links.T.scipy(), ridge * _mean_diagonal(links)
    rows, columns, values = [], [], []
    for block in blocks:
        own = by_target[block.targets]
        gram = torch.from_numpy(dense_product(own, own.T.tocsr())).to(links.values.device)
        weights = ridge_weights(gram, ridge).T[: block.solved].contiguous()
        largest = row_tops(weights.abs(), min(kept, len(gram)))[1]
        rows.append(block.targets[largest.cpu().numpy()].ravel())
        columns.append(block.targets[: block.solved].repeat(largest.size(1)))
        values.append(weights.gather(1, largest).cpu().numpy().ravel())
    at = np.concatenate(rows).astype(np.int32), np.concatenate(columns).astype(np.int32)
    weights = sp.csr_array((np.concatenate(values), at), shape=(links.shape[1],) * 2)
    weights.eliminate_zeros()
    return weights
