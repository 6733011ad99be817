"""Graph-BERT's linkless subgraphs: which nodes each holds, and their roles and distances."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.nn import WLConv

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.adjacency import Csr, gcn_matrix, product, smooth
from graphgym_mdgram.graph.graph import Graph

MAX_NODES = 50_000
"""PageRank from every node takes time in proportion to the nodes times the edges."""

FAR = 6
"""Members at least this many hops from the centre count as equally far."""

_PAGERANK_STEPS = 30
_SCORES_AT_ONCE = {"cpu": 2**18, "cuda": 2**26}


def wl_roles(graph: Graph, rounds: int, count: int) -> Tensor:
    """``[N]``: Weisfeiler-Lehman colours, numbered from the commonest.

    The last of the ``count`` roles stands for all that are rarer than the others.
    """
    colours = graph.edges.new_zeros(graph.num_nodes)
    for _ in range(rounds):
        colours = WLConv()(colours, graph.edge_index)
    ranks = colours.bincount().argsort(descending=True, stable=True).argsort()
    return ranks[colours].clamp(max=count - 1)


@dataclass(frozen=True)
class Subgraphs:
    """For each of ``B`` centres, itself and then its most intimate nodes, ``[B, 1 + size]``.

    A centre that reaches fewer than ``size`` nodes fills the remaining places itself.
    """

    members: Tensor
    hops: Tensor


class Intimacy:
    r"""The matrix :math:`S = \alpha (I - (1 - \alpha) \hat{A})^{-1}`, for the GCN's matrix.

    A node's subgraph is found when it is first asked for, and then kept.
    """

    def __init__(self, graph: Graph, size: int, restart: float) -> None:
        if graph.num_nodes > MAX_NODES:
            raise InputError(
                f"Graph-BERT takes at most {MAX_NODES:,} nodes, not {graph.num_nodes:,}."
            )
        self.matrix: Csr = gcn_matrix(graph)
        self.size = size
        self.restart = restart
        nodes = torch.arange(graph.num_nodes, device=graph.device)
        self._members = nodes[:, None].repeat(1, 1 + size)
        self._hops = torch.zeros_like(self._members)
        self._found = torch.zeros_like(nodes, dtype=torch.bool)

    def subgraphs(self, centres: Tensor) -> Subgraphs:
        for block in self._blocks(centres[~self._found[centres]]):
            self._find(block)
        return Subgraphs(self._members[centres], self._hops[centres])

    def among(self, nodes: Tensor) -> Tensor:
        """``[B, B]``: the rows and columns of ``nodes [B]``."""
        return torch.cat([self._scores(block)[:, nodes] for block in self._blocks(nodes)])

    def _blocks(self, centres: Tensor) -> Iterator[Tensor]:
        budget = _SCORES_AT_ONCE.get(centres.device.type, _SCORES_AT_ONCE["cpu"])
        step = max(1, budget // len(self._found))
        return (centres[start : start + step] for start in range(0, len(centres), step))

    def _starts(self, centres: Tensor) -> Tensor:
        """``[N, B]``: a column for each centre, with a 1 in its row."""
        starts = self.matrix.values.new_zeros(len(self._found), len(centres))
        return starts.scatter_(0, centres[None], 1)

    def _scores(self, centres: Tensor) -> Tensor:
        return smooth(self.matrix, self._starts(centres), _PAGERANK_STEPS, self.restart).T

    def _find(self, centres: Tensor) -> None:
        scores = self._scores(centres).scatter(1, centres[:, None], 0)
        best, members = scores.topk(min(self.size, scores.size(1)))
        members = members.where(best > 0, centres[:, None])
        reach = self._starts(centres)
        hops = torch.zeros_like(members)
        for _ in range(FAR):
            hops += reach.T.gather(1, members) == 0
            reach = product(self.matrix, reach)
        places = slice(1, 1 + members.size(1))
        self._members[centres, places] = members
        self._hops[centres, places] = hops
        self._found[centres] = True
