"""The normalised adjacency matrix rebuilt from its leading singular vectors."""

from dataclasses import dataclass
from typing import Self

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
from graphgym_mdgram.signals.spectrum import orthonormal

_RANKS = 4, 384
_NODES_A_RANK = 16
_ROUNDS = 3
_SHARES = {"whole": 1.0, "third": 1 / 3}  # of the rank


@dataclass(frozen=True)
class LowRank(Group):
    smooth = True

    vectors: Tensor  # [2, N, R]: each node's as a source and as a target, weakest direction first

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
        vectors = basis.new_zeros(2, graph.num_nodes, basis.size(1))
        vectors[0, : len(reached)] = reached @ rotation
        vectors[1, graph.space.targets.start :] = basis @ rotation
        # An entry of typical size is then about a hundred.
        scale = (100 / walk.values.mean().nan_to_num(1)).sqrt()
        return cls((vectors * scale).half())

    def describe(self, pairs: Tensor) -> Signals:
        source, target = self.vectors[0, pairs[0]].float(), self.vectors[1, pairs[1]].float()
        terms, signals = source * target, Signals()
        for name, share in _SHARES.items():
            signals[name] = terms[:, -max(1, round(share * terms.size(1))) :].sum(1).asinh()
        norms = source.norm(dim=1) * target.norm(dim=1)
        return signals | {"cosine": terms.sum(1) / (norms + 1e-3)}
