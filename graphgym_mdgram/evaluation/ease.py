r"""EASE (Steck 2019): a ridge regression of each target's column on all the others.

With :math:`X` the 0/1 matrix of sources by targets and :math:`P = (X^T X + \lambda I)^{-1}`, the
scores are :math:`X - X P \operatorname{diag}(P)^{-1}`.
"""

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation.rows import Rows, source_blocks
from graphgym_mdgram.graph.graph import Graph

DEFAULT_RIDGE = 50.0
MAX_SIZE = 20_000
"""The most nodes, on the smaller side if there are two. Each dense matrix then takes 1.6 GB."""


def solved_size(graph: Graph) -> int:
    """The side of the dense matrix that is inverted."""
    return min(len(graph.space.sources), len(graph.space.targets))


def ease(graph: Graph, ridge: float = DEFAULT_RIDGE) -> Rows:
    """On an undirected graph, the scores are added to their transpose."""
    space = graph.space
    if solved_size(graph) > MAX_SIZE:
        raise InputError(
            f"EASE inverts a dense matrix, so it takes at most {MAX_SIZE:,} nodes (on the smaller "
            f"side, if there are two), not {solved_size(graph):,}."
        )
    source, target = space.listed(graph.edges).cpu().numpy()
    entries = np.ones(len(source), dtype=np.float32), (source, target - space.targets.start)
    links = scipy.sparse.csr_array(entries, shape=(len(space.sources), len(space.targets)))
    if len(space.sources) < len(space.targets):
        scores = _solved_on_sources(links, ridge)
    else:
        scores = _solved_on_targets(links, ridge, symmetric=not space.ordered)

    def rows(sources: Tensor) -> Tensor:
        return F.pad(scores(sources.cpu()), (space.targets.start, 0)).to(graph.device)

    return rows


def _solved_on_targets(links: scipy.sparse.csr_array, ridge: float, symmetric: bool) -> Rows:
    inverse = _gram_inverse(links.T.tocsr(), ridge)
    weights = inverse / -inverse.diagonal()
    np.fill_diagonal(weights, 0)

    def rows(sources: Tensor) -> Tensor:
        scores = links[sources.numpy()] @ weights
        if symmetric:
            scores += (links @ weights[:, sources.numpy()]).T
        return torch.from_numpy(scores)

    return rows


def _solved_on_sources(links: scipy.sparse.csr_array, ridge: float) -> Rows:
    r"""The same scores by Woodbury's identity, from :math:`K = (X X^T + \lambda I)^{-1}`.

    :math:`X P = K X`, and :math:`\lambda P_{jj} = 1 - x_j^T K x_j` for column :math:`x_j`.
    """
    inverse, columns = _gram_inverse(links, ridge), links.T.tocsr()
    blocks = (columns[block] for block in source_blocks(*columns.shape))
    leverage = np.concatenate([(block * (block @ inverse)).sum(1) for block in blocks])
    diagonal = (1 - leverage) / ridge

    def rows(sources: Tensor) -> Tensor:
        shrunk = (columns @ inverse[sources.numpy()].T).T
        return torch.from_numpy(links[sources.numpy()].toarray() - shrunk / diagonal)

    return rows


def _gram_inverse(matrix: scipy.sparse.csr_array, ridge: float) -> np.ndarray:
    r""":math:`(M M^T + \lambda I)^{-1}`."""
    size = matrix.shape[0]
    gram = torch.empty(size, size, dtype=torch.float32, device="cpu")
    for block in source_blocks(*matrix.shape):
        gram[:, block] = torch.from_numpy(matrix @ matrix[block].T.toarray())
    gram.diagonal().add_(ridge)
    gram, failure = torch.linalg.cholesky_ex(gram)
    if failure:
        raise InputError(f"EASE needs a larger ridge than {ridge:g} on this graph.")
    return torch.cholesky_inverse(gram).T.contiguous().numpy()  # LAPACK's order, transposed
