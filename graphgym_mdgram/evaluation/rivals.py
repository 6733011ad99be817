"""Scores that need no training, as rows of all nodes, for every kind of graph.

Each rival takes the known graph and returns :data:`Rows`. None reads the edges' weights.
Neighbours, paths and walks ignore direction.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation import ease
from graphgym_mdgram.evaluation.rows import Rows
from graphgym_mdgram.graph.adjacency import csr, gcn_matrix, scipy_adjacency, smooth
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind

Weight = Callable[[np.ndarray], np.ndarray]
"""From the degrees of a path's inner nodes to their weights."""

NEIGHBOUR_WEIGHTS: dict[str, Weight] = {
    "common_neighbours": np.ones_like,
    "adamic_adar": lambda degree: 1 / np.log(degree),
    "resource_allocation": np.reciprocal,
}
SMOOTHINGS: dict[str, tuple[int, float]] = {
    "cosine": (0, 0.0),
    "smoothed_cosine": (2, 0.0),
    "diffused_cosine": (20, 0.1),
}
"""The hops and the restart probability of each feature cosine."""

DEFAULT_HALF_LIFE = 0.01


def same_for_all(scores: Tensor) -> Rows:
    return lambda sources: scores.expand(len(sources), -1)


def links_received(graph: Graph) -> Tensor:
    return graph.space.listed(graph.edges)[1].bincount(minlength=graph.num_nodes).float()


def popularity(graph: Graph) -> Rows:
    """The number of links to the target."""
    return same_for_all(links_received(graph))


def reciprocity(graph: Graph) -> Rows:
    """First the nodes that link to the source, then the others, each group by popularity."""
    source, target = graph.edges
    received = links_received(graph)
    popular = received / (received.max() + 1)

    def rows(sources: Tensor) -> Tensor:
        row_of = source.new_full((graph.num_nodes,), -1)
        row_of[sources] = torch.arange(len(sources), device=graph.device)
        scores, wanted = popular.repeat(len(sources), 1), row_of[target] >= 0
        scores[row_of[target[wanted]], source[wanted]] += 1
        return scores

    return rows


def recent_activity(graph: Graph, half_life: float = DEFAULT_HALF_LIFE) -> Rows:
    """The target's events, each halved for every ``half_life`` of all events that came later.

    Age is a share of the events and not a time, so that one stray date does not set the scale.
    """
    events = graph.events
    if events is None:
        raise InputError("Recent activity needs a graph with times.")
    count = len(events.times)
    later = count - torch.searchsorted(events.times, events.times, right=True)
    weights = 0.5 ** (later.double() / (half_life * count))
    activity = weights.new_zeros(graph.num_nodes)
    for ends in graph.edges:
        activity.index_add_(0, ends[events.edge], weights)
    return same_for_all(activity)


def inner_weights(graph: Graph, weight: Weight) -> np.ndarray:
    """Each node's weight inside a path, where its degree is at least 2."""
    return weight(graph.degrees().clamp(min=2).cpu().numpy())


def paths(graph: Graph, length: int, weight: Weight) -> Rows:
    """The sum, over walks of ``length`` edges, of the product of their inner nodes' weights."""
    plain = graph.undirected()
    adjacency = scipy_adjacency(plain)
    onward = (adjacency * inner_weights(plain, weight)[:, None]).tocsr()

    def rows(sources: Tensor) -> Tensor:
        reached = adjacency[sources.cpu().numpy()]
        for _ in range(length - 1):
            reached = reached @ onward
        return torch.from_numpy(reached.toarray()).to(graph.device)

    return rows


def neighbours(graph: Graph, weight: Weight) -> Rows:
    """Common neighbours. Nodes on opposite sides have none, so there paths have three edges."""
    return paths(graph, 3 if graph.kind is Kind.TWO_SIDED else 2, weight)


def three_edge_paths(graph: Graph) -> Rows:
    r""":math:`(D^{-1/2} A D^{-1/2})^3`."""
    counts = paths(graph, 3, np.reciprocal)
    scale = graph.undirected().degrees().clamp(min=1).rsqrt()
    return lambda sources: counts(sources) * scale * scale[sources, None]


def pagerank(graph: Graph, restart: float = 0.15, hops: int = 20) -> Rows:
    """Personalised PageRank from the source."""
    plain = graph.undirected()
    index = plain.edge_index
    walk = csr(index, 1 / plain.degrees()[index[1]], graph.num_nodes)

    def rows(sources: Tensor) -> Tensor:
        start = walk.values.new_zeros(graph.num_nodes, len(sources)).scatter_(0, sources[None], 1)
        return smooth(walk, start, hops, restart).T.contiguous()

    return rows


def unit_features(graph: Graph, hops: int, restart: float) -> Tensor:
    """Smoothed features of length 1, whose inner products are cosines."""
    plain = graph.undirected()
    return F.normalize(smooth(gcn_matrix(plain), F.normalize(node_features(plain)), hops, restart))


def cosine(graph: Graph, hops: int = 0, restart: float = 0.0) -> Rows:
    unit = unit_features(graph, hops, restart)
    return lambda sources: unit[sources] @ unit.T


RIVALS: dict[str, Callable[..., Rows]] = {
    "popularity": popularity,
    "reciprocity": reciprocity,
    "recent_activity": recent_activity,
    **{name: partial(neighbours, weight=weight) for name, weight in NEIGHBOUR_WEIGHTS.items()},
    "three_edge_paths": three_edge_paths,
    "pagerank": pagerank,
    **{name: partial(cosine, hops=h, restart=r) for name, (h, r) in SMOOTHINGS.items()},
    "ease": ease.ease,
}


def rivals_for(graph: Graph) -> list[str]:
    """The names of the rivals that can say something about ``graph``."""
    applies = dict.fromkeys(SMOOTHINGS, graph.x is not None)
    applies["cosine"] &= graph.kind is not Kind.TWO_SIDED  # the sides share no column
    applies["reciprocity"] = graph.kind is Kind.DIRECTED
    applies["recent_activity"] = graph.events is not None
    applies["ease"] = ease.solved_size(graph) <= ease.MAX_SIZE
    return [name for name in RIVALS if applies.get(name, True)]
