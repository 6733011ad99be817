"""Long paths and communities, from the leading eigenvectors of a normalised adjacency matrix."""

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, csr, gcn_matrix, product, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import rows
from graphgym_mdgram.signals.base import Columns, affordable, closeness, unit


def orthonormal(x: Tensor) -> Tensor:
    """An orthonormal basis by way of the small Gram matrix; directions without mass become zero."""
    values, vectors = torch.linalg.eigh((x.T @ x).double())
    scale = torch.where(values > 1e-6 * values[-1], values.rsqrt(), 0)
    return x @ (vectors * scale).to(x.dtype)


class Spectrum:
    """Walk kernels of a symmetric matrix, at low rank by randomised subspace iteration.

    A kernel is a power of the eigenvalues, kept for the leading few: ``(power, rank)``. Odd
    powers keep the sign, so they also describe bipartite and heterophilous graphs.
    """

    def __init__(self, matrix: Csr, width: int, kernels: list[tuple[int, int]]) -> None:
        self.size = len(matrix.starts) - 1
        basis = torch.randn(self.size, affordable(width, self.size), device=matrix.starts.device)
        for _ in range(4):
            basis = orthonormal(smooth(matrix, basis, 3))
        values, rotation = torch.linalg.eigh(basis.T @ product(matrix, basis))
        self.vectors = basis @ rotation
        values = values / values.abs().max().clamp(min=1e-12)
        order = values.abs().argsort(descending=True).argsort()
        self.filters = torch.stack([values**power * (order < rank) for power, rank in kernels], 1)
        self.norms = (self.vectors.square() @ self.filters.abs() * self.size + 1e-3).sqrt()

    def describe(self, pairs: Tensor) -> Columns:
        norms = rows(self.norms, pairs)
        kernels = torch.mul(*rows(self.vectors, pairs)) @ self.filters * self.size
        whole = [*closeness(0.98 * kernels / (norms[0] * norms[1])).T, *kernels.asinh().T]
        return whole, [norms[..., 0].log1p(), norms[..., -1].log1p()]

    def node_vectors(self) -> Tensor:
        return unit(self.vectors * self.filters[:, 0].relu().sqrt())


class SpectralSignals:
    """The spectrum of the known edges, and diffused random codes for what low rank misses."""

    def __init__(self, graph: Graph) -> None:
        degrees, index = graph.degrees(), graph.edge_index
        # Adding the mean degree keeps small components from taking the leading eigenvectors.
        scale = (degrees + degrees.mean() + 1e-6).rsqrt()
        matrix = csr(index, scale[index[0]] * scale[index[1]], graph.num_nodes)
        self.spectrum = Spectrum(matrix, 64, [(1, 64), (2, 64), (3, 64), (6, 64), (1, 16), (1, 4)])
        codes = torch.randn(graph.num_nodes, affordable(64, graph.num_nodes), device=graph.device)
        matrix, stationary = gcn_matrix(graph), unit((degrees + 1).sqrt())[:, None]
        self.codes = []
        for hops in (4, 12):
            codes = smooth(matrix, codes, hops)
            codes -= stationary @ (stationary.T @ codes)  # it tells no pair apart
            self.codes.append(unit(codes))

    def describe(self, pairs: Tensor) -> Columns:
        whole, ends = self.spectrum.describe(pairs)
        overlaps = [closeness(torch.linalg.vecdot(*rows(codes, pairs))) for codes in self.codes]
        return whole + overlaps, ends

    def node_vectors(self) -> list[Tensor]:
        return [self.codes[0], self.spectrum.node_vectors()]
