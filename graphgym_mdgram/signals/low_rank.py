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
    smooth = True

    sources: Tensor  # [sources, R], weakest direction first
    targets: Tensor
    norms: Tensor  # [2, N]: of each node as a source and as a target

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.graph
        if graph.num_nodes > COSTLY_NODES:
            return None
        walk = Links.of(graph).damped(0.4, 0.4)
        rank = min(max(min(walk.shape) // _NODES_A_RANK, _RANKS[0]), _RANKS[1])
        there, back = walk.csr(), walk.T.csr()
        basis = fitting.normal(walk.shape[1], affordable(rank, 2 * graph.num_nodes))
        for _ in range(_ROUNDS):
            basis = orthonormal(product(back, product(there, basis)))
        reached = product(there, basis)
        rotation = eigenpairs(reached.T @ reached)[1]
        # An entry of typical size is then about a hundred.
        rotation *= (100 / walk.values.mean().nan_to_num(1)).sqrt()
        sources, targets = reached @ rotation, basis @ rotation
        norms = basis.new_zeros(2, graph.num_nodes)
        norms[0, : len(sources)] = sources.norm(dim=1)
        norms[1, graph.space.targets.start :] = targets.norm(dim=1)
        return cls(sources, targets, norms)

    def describe(self, pairs: Tensor) -> Signals:
        rank, first_target = self.targets.size(1), self.norms.size(1) - len(self.targets)
        strongest_first = torch.arange(rank, device=pairs.device).flip(0)
        filters = [strongest_first < max(1, round(share * rank)) for share in _SHARES]
        places = torch.stack([pairs[0], pairs[1] - first_target])
        whole, third = dots(self.sources, self.targets, places, torch.stack(filters).float())
        cosine = whole / (self.norms.gather(1, pairs).prod(0) + 1e-3)
        return {"whole": whole.asinh(), "third": third.asinh(), "cosine": cosine}
