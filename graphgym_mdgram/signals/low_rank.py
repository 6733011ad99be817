"""The normalised adjacency matrix rebuilt from its leading singular vectors."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import product
from graphgym_mdgram.signals.base import (
    COSTLY_NODES,
    Fitting,
    Group,
    Signals,
    affordable,
    eigenpairs,
)
from graphgym_mdgram.signals.links import Links
from graphgym_mdgram.signals.lookups import dots
from graphgym_mdgram.signals.spectrum import orthonormal

_RANKS = 4, 384
_NODES_A_RANK = 16
_ROUNDS = 3
_SHARES = 1, 1 / 3  # of the rank


@dataclass(frozen=True)
class LowRank(Group):
    smooth = resumes = True

    sources: Tensor  # [sources, R], weakest direction first
    targets: Tensor
    norms: Tensor  # [2, N]: of each node as a source and as a target

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.num_nodes > COSTLY_NODES:
            return None
        walk = Links.of(graph).damped(0.4, 0.4)
        is_turned = walk.shape[0] < walk.shape[1]  # so that the basis is of the smaller side
        there, back = (walk.T.csr(), walk.csr()) if is_turned else (walk.csr(), walk.T.csr())
        basis, rounds = cls._start(fitting, min(walk.shape), is_turned)
        for _ in range(rounds):
            basis = orthonormal(product(back, product(there, basis)))
        reached = product(there, basis)
        # With this factor, an entry of typical size is about a hundred.
        factor = (100 / walk.values.mean().nan_to_num(1)).sqrt()
        basis = basis @ (factor * eigenpairs(reached.T @ reached)[1])
        reached = product(there, basis)
        sources, targets = (basis, reached) if is_turned else (reached, basis)
        norms = basis.new_zeros(2, graph.num_nodes)
        norms[0, : len(sources)] = sources.norm(dim=1)
        norms[1, graph.space.targets.start :] = targets.norm(dim=1)
        return cls(sources, targets, norms)

    @classmethod
    def _start(cls, fitting: Fitting, size: int, is_turned: bool) -> tuple[Tensor, int]:
        """A basis, and the rounds it needs. At full rank, a fold and the whole graph share them."""
        rank = min(max(size // _NODES_A_RANK, _RANKS[0]), _RANKS[1])
        is_shared, earlier = rank == _RANKS[1], fitting.earlier.get(cls)
        if is_shared and isinstance(earlier, cls):
            return earlier.sources if is_turned else earlier.targets, 1
        basis = fitting.normal(size, affordable(rank, 2 * fitting.graph.num_nodes))
        return basis, _ROUNDS - 1 if is_shared else _ROUNDS

    def describe(self, pairs: Tensor) -> Signals:
        rank, first_target = self.targets.size(1), self.norms.size(1) - len(self.targets)
        strongest_first = torch.arange(rank, device=pairs.device).flip(0)
        filters = [strongest_first < max(1, round(share * rank)) for share in _SHARES]
        places = torch.stack([pairs[0], pairs[1] - first_target])
        whole, third = dots(self.sources, self.targets, places, torch.stack(filters).float())
        cosine = whole / (self.norms.gather(1, pairs).prod(0) + 1e-3)
        return {"whole": whole.asinh(), "third": third.asinh(), "cosine": cosine}
