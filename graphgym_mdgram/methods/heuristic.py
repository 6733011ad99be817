"""Scores that need no training, and that a learned method has to beat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.graph.adjacency import csr, gcn_matrix, shared_neighbours, smooth
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import pair_products
from graphgym_mdgram.methods.base import Adaptation, Method, Scorer
from graphgym_mdgram.settings import Settings, option


def cosine(graph: Graph, pairs: Tensor, hops: int = 0, restart: float = 0.0) -> Tensor:
    x = smooth(gcn_matrix(graph), F.normalize(node_features(graph)), hops, restart)
    return pair_products(F.normalize(x), pairs)


def degree_product(graph: Graph, pairs: Tensor) -> Tensor:
    """Degrees count the node itself, so that a node without known edges still has a rank."""
    return (graph.degrees() + 1)[pairs].prod(0)


def neighbour_sum(
    graph: Graph, pairs: Tensor, weight: Callable[[np.ndarray], np.ndarray]
) -> Tensor:
    """The sum of ``weight(degree)`` over common neighbours, whose degree is at least 2."""
    weights = weight(graph.degrees().clamp(min=2).cpu().numpy())
    sums = [block @ weights for block in shared_neighbours(graph, pairs)]
    return torch.from_numpy(np.concatenate(sums)).to(graph.device)


def pagerank(graph: Graph, pairs: Tensor, restart: float = 0.15, hops: int = 20) -> Tensor:
    """Personalised PageRank from each end to the other, added. Costs a pass for each node."""
    index, scores = graph.edge_index, torch.zeros(pairs.shape, device=graph.device)
    walk = csr(index, 1 / graph.degrees()[index[1]], graph.num_nodes)
    nodes, slot = pairs.unique(return_inverse=True)
    width = max(16, 2**19 // graph.num_nodes)
    for first in range(0, len(nodes), width):
        start = F.one_hot(nodes[first : first + width], graph.num_nodes).T.float().contiguous()
        here = (slot >= first) & (slot < first + width)
        scores[here] = smooth(walk, start, hops, restart)[pairs.flip(0)[here], slot[here] - first]
    return scores.sum(0)


HEURISTICS: dict[str, Callable[[Graph, Tensor], Tensor]] = {
    "cosine": cosine,
    "smoothed_cosine": partial(cosine, hops=2),
    "diffused_cosine": partial(cosine, hops=20, restart=0.1),
    "degree": degree_product,
    "common_neighbours": partial(neighbour_sum, weight=np.ones_like),
    "adamic_adar": partial(neighbour_sum, weight=lambda degree: 1 / np.log(degree)),
    "resource_allocation": partial(neighbour_sum, weight=np.reciprocal),
    "pagerank": pagerank,
}


@dataclass(frozen=True)
class HeuristicSettings(Settings):
    group = "heuristic"

    name: str = option("diffused_cosine", "Which score.", tuple(HEURISTICS))


class Heuristic(Method[HeuristicSettings]):
    settings_type = HeuristicSettings

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        return _Fixed(HEURISTICS[self.settings.name], graphs)


class _Fixed(Adaptation):
    useful_steps = 0

    def __init__(self, score: Callable[[Graph, Tensor], Tensor], graphs: Sequence[Graph]) -> None:
        self.score, self.graphs = score, graphs

    def scorer(self, pairs: Sequence[Tensor]) -> Scorer:
        scores = list(map(self.score, self.graphs, pairs))
        return lambda: scores
