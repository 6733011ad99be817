"""Scores that need no training, and that a learned method has to beat, for given pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.evaluation import rivals
from graphgym_mdgram.evaluation.ease import DEFAULT_RIDGE, ease
from graphgym_mdgram.evaluation.rows import Rows, at_pairs
from graphgym_mdgram.graph.adjacency import shared_neighbours
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import both_ways, pair_products
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.methods.base import Adaptation, Method, Scorer
from graphgym_mdgram.settings import Settings, option

PairScores = Callable[[Tensor], Tensor]
"""From pairs ``[2, P]`` of one graph to their scores."""


def _from_rows(rival: Callable[..., Rows], graph: Graph, **options: float) -> PairScores:
    return partial(at_pairs, rival(graph, **options), num_nodes=graph.num_nodes)


def _cosine(graph: Graph, hops: int, restart: float) -> PairScores:
    return partial(pair_products, rivals.unit_features(graph, hops, restart))


def _degree_product(graph: Graph) -> PairScores:
    """Degrees count the node itself, so that a node without known edges still has a rank."""
    degrees = graph.degrees() + 1
    return lambda pairs: degrees[pairs].prod(0)


def _neighbour_sum(graph: Graph, weight: rivals.Weight) -> PairScores:
    """``rivals.neighbours`` at some pairs. Intersecting two neighbourhoods costs far less."""
    if graph.kind is Kind.TWO_SIDED:
        return _from_rows(partial(rivals.neighbours, weight=weight), graph)
    plain = graph.undirected()
    weights = rivals.inner_weights(plain, weight)

    def scores(pairs: Tensor) -> Tensor:
        sums = [block @ weights for block in shared_neighbours(plain, pairs)]
        return torch.from_numpy(np.concatenate(sums)).to(graph.device)

    return scores


def _pagerank(graph: Graph) -> PairScores:
    """Personalised PageRank from each end to the other, added."""
    one_way = _from_rows(rivals.pagerank, graph)
    return lambda pairs: one_way(both_ways(pairs)).view(2, -1).sum(0)


PREPARE: dict[str, Callable[..., PairScores]] = {
    **{name: partial(_cosine, hops=h, restart=r) for name, (h, r) in rivals.SMOOTHINGS.items()},
    "degree": _degree_product,
    **{name: partial(_neighbour_sum, weight=w) for name, w in rivals.NEIGHBOUR_WEIGHTS.items()},
    "pagerank": _pagerank,
    "three_edge_paths": partial(_from_rows, rivals.three_edge_paths),
    "ease": partial(_from_rows, ease),
}
"""Each does the work that depends on the graph alone, so that it is done once."""


def _score(name: str, graph: Graph, pairs: Tensor) -> Tensor:
    return PREPARE[name](graph)(pairs)


HEURISTICS: dict[str, Callable[[Graph, Tensor], Tensor]] = {
    name: partial(_score, name) for name in PREPARE
}


@dataclass(frozen=True)
class HeuristicSettings(Settings):
    group = "heuristic"

    name: str = option("diffused_cosine", "Which score.", tuple(HEURISTICS))
    ridge: float = option(DEFAULT_RIDGE, "The ridge of `ease`.", above=0)


class Heuristic(Method[HeuristicSettings]):
    settings_type = HeuristicSettings

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        name = self.settings.name
        options = {"ridge": self.settings.ridge} if name == "ease" else {}
        return _Fixed([PREPARE[name](graph, **options) for graph in graphs])


class _Fixed(Adaptation):
    useful_steps = 0

    def __init__(self, prepared: Sequence[PairScores]) -> None:
        self.prepared = prepared

    def scorer(self, pairs: Sequence[Tensor]) -> Scorer:
        scores = [score(own) for score, own in zip(self.prepared, pairs, strict=True)]
        return lambda: scores
