"""Sparse adjacency matrices, and a product with them that differentiates any number of times."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph


class Csr(NamedTuple):
    """A square matrix in compressed sparse rows."""

    starts: Tensor
    columns: Tensor
    values: Tensor


def csr(edge_index: Tensor, values: Tensor, size: int) -> Csr:
    """From entries in any order, without waiting for the device. Repeated entries add up."""
    rows, order = edge_index[0].int().sort(stable=True)
    bounds = torch.arange(size + 1, device=rows.device, dtype=rows.dtype)
    starts = torch.searchsorted(rows, bounds, out_int32=True)
    return Csr(starts, edge_index[1].int()[order], values[order])


def gcn_matrix(graph: Graph, dtype: torch.dtype = torch.float32) -> Csr:
    r""":math:`\hat{D}^{-1/2} (A + I) \hat{D}^{-1/2}`."""
    loops = torch.arange(graph.num_nodes, device=graph.device).expand(2, -1)
    index = torch.cat([graph.edge_index, loops], dim=1)
    scale = (graph.degrees().to(dtype) + 1).rsqrt()
    return csr(index, scale[index[0]] * scale[index[1]], graph.num_nodes)


def product(matrix: Csr, x: Tensor) -> Tensor:
    """``matrix @ x`` without gradients. Summing bags of rows beats ``torch.sparse``."""
    return F.embedding_bag(
        matrix.columns,
        x.detach().contiguous(),
        matrix.starts,
        mode="sum",
        per_sample_weights=matrix.values,
        include_last_offset=True,
    )


def smooth(matrix: Csr, x: Tensor, hops: int, restart: float = 0.0) -> Tensor:
    """``hops`` products; with ``restart``, the power iteration of personalised PageRank."""
    out = x
    for _ in range(hops):
        out = product(matrix, out)
        if restart:
            out.lerp_(x, restart)
    return out


class _Propagate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Csr, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return product(matrix, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, propagate(ctx.matrix, grad)


def propagate(matrix: Csr, x: Tensor) -> Tensor:
    """``matrix @ x`` for a symmetric CSR matrix, which is its own transpose in every gradient."""
    return _Propagate.apply(matrix, x)


def scipy_adjacency(graph: Graph) -> scipy.sparse.csr_array:
    rows, columns = graph.edge_index.int().cpu().numpy()
    ones = np.ones(len(rows), dtype=np.float32)
    return scipy.sparse.csr_array((ones, (rows, columns)), shape=(graph.num_nodes,) * 2)


def shared_neighbours(graph: Graph, pairs: Tensor) -> Iterator[scipy.sparse.csr_array]:
    """Blocks of the ``[P, N]`` matrix that marks each pair's common neighbours."""
    adjacency, ends = scipy_adjacency(graph), pairs.cpu().numpy()
    work = np.diff(adjacency.indptr)[ends].sum(0).cumsum() // 2**24  # hubs make long rows
    for u, v in np.split(ends, np.flatnonzero(np.diff(work)) + 1, axis=1):
        yield adjacency[u] * adjacency[v]
