"""Long paths and communities, from the leading eigenvectors of a normalised adjacency matrix."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, csr, gcn_matrix, product, smooth
from graphgym_mdgram.signals.base import (
    Fitting,
    Group,
    Signals,
    affordable,
    closeness,
    eigenpairs,
    unit,
)
from graphgym_mdgram.signals.lookups import cosines, dots

_ROUNDS = 4
_HOPS_A_ROUND = 3
_CODE_WIDTH = 64
_CODE_HOPS = {"near_overlap": 4, "far_overlap": 12}  # each goes on from the one before


class Walk(NamedTuple):
    """Walks of ``length`` edges, seen through the leading ``rank`` eigenvectors.

    Odd lengths keep the eigenvalues' signs, so they also describe bipartite graphs.
    """

    length: int
    rank: int


_WALKS = Walk(1, 64), Walk(2, 64), Walk(3, 64), Walk(6, 64), Walk(1, 16), Walk(1, 4)


def orthonormal(x: Tensor) -> Tensor:
    """An orthonormal basis by way of the small Gram matrix; directions without mass become zero."""
    values, vectors = eigenpairs((x.T @ x).double())
    scale = torch.where(values > 1e-6 * values[-1], values.rsqrt(), 0)
    return x @ (vectors * scale).to(x.dtype)


@dataclass(frozen=True)
class Walks:
    """Walk kernels of a symmetric matrix, at low rank by randomised subspace iteration."""

    names: list[str]
    vectors: Tensor  # [N, R]
    filters: Tensor  # [walks, R]: each eigenvector's weight in each kernel
    norms: Tensor  # [walks, N]

    @classmethod
    def fit(cls, matrix: Csr, walks: tuple[Walk, ...], fitting: Fitting) -> Self:
        size = fitting.graph.num_nodes
        basis = fitting.normal(size, affordable(max(walk.rank for walk in walks), size))
        for _ in range(_ROUNDS):
            basis = orthonormal(smooth(matrix, basis, _HOPS_A_ROUND))
        values, rotation = eigenpairs(basis.T @ product(matrix, basis))
        vectors = basis @ rotation
        values = values / values.abs().max().clamp(min=1e-12)
        place = values.abs().argsort(descending=True).argsort()
        filters = torch.stack([values**walk.length * (place < walk.rank) for walk in walks])
        norms = (filters.abs() @ vectors.square().T * size + 1e-3).sqrt()
        return cls(
            [f"walk{walk.length}_rank{walk.rank}" for walk in walks], vectors, filters, norms
        )

    def describe(self, pairs: Tensor) -> Signals:
        norms = self.norms.index_select(1, pairs.flatten()).view(len(self.norms), *pairs.shape)
        kernels = dots(self.vectors, self.vectors, pairs, self.filters * len(self.vectors))
        angles = closeness(0.98 * kernels / (norms[:, 0] * norms[:, 1]))
        return {
            **{f"{name}_cosine": own for name, own in zip(self.names, angles, strict=True)},
            **dict(zip(self.names, kernels.asinh(), strict=True)),
            f"{self.names[0]}_norm": norms[0].log1p(),
            f"{self.names[-1]}_norm": norms[-1].log1p(),
        }


@dataclass(frozen=True)
class Spectrum(Group):
    """The spectrum of the known edges, and diffused random codes for what low rank misses."""

    smooth = True

    walks: Walks
    codes: dict[str, Tensor]

    @classmethod
    def fit(cls, fitting: Fitting) -> Self:
        graph = fitting.undirected
        degrees, index = graph.degrees(), graph.edge_index
        # Adding the mean degree keeps small components from taking the leading eigenvectors.
        scale = (degrees + degrees.mean() + 1e-6).rsqrt()
        regularised = csr(index, scale[index[0]] * scale[index[1]], graph.num_nodes)
        walks = Walks.fit(regularised, _WALKS, fitting)

        diffused = fitting.normal(graph.num_nodes, affordable(_CODE_WIDTH, graph.num_nodes))
        matrix = gcn_matrix(graph)
        stationary = unit((degrees + 1).sqrt())[:, None]
        codes = {}
        for name, hops in _CODE_HOPS.items():
            diffused = smooth(matrix, diffused, hops)
            diffused -= stationary @ (stationary.T @ diffused)  # it tells no pair apart
            codes[name] = unit(diffused)
        return cls(walks, codes)

    def describe(self, pairs: Tensor) -> Signals:
        overlaps = {name: closeness(cosines(codes, pairs)) for name, codes in self.codes.items()}
        return self.walks.describe(pairs) | overlaps
