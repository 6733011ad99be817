"""Which of a graph's own edges are hidden, so that it can teach its own model."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.methods.mdgram_plus.examples import is_present
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings

_FOLD_WORK = 14_000  # in nodes; each fold with lists fits every group again
_EDGES_A_NODE = 5  # that cost as much as a node
_FEW_LINKS = 1500  # with fewer than this to learn from, each fold hides twice as much
_LEAST_FOLD_EDGES = 6
_LEAST_FUTURE_LINKS = 20
_HIDDEN_FOR_LISTS = 10  # times ``support_edges``, or a large graph's lists would hold few
_USUAL_NODES = 5000
_EDGES_A_NODE_OF_EFFORT = 50
_MOST_EFFORT = 4


class Sizes(NamedTuple):
    """Bounds on a support set, over all its folds."""

    folds: int
    hidden: int  # edges
    edges: int  # of those, set against random pairs
    negatives: int  # random pairs, as a multiple of ``edges``
    lists: int
    most_folds: int = 10  # that are described, if there are lists

    @classmethod
    def for_target(cls, graph: Graph, settings: MDGramPlusSettings) -> "Sizes":
        edges, lists = settings.support_edges, settings.support_lists
        hidden = edges * _HIDDEN_FOR_LISTS if lists else edges
        return cls(settings.folds, hidden, edges, settings.negatives, round(lists * effort(graph)))


def effort(graph: Graph) -> float:
    """A large graph has more to teach, and next to describing it, learning more costs little."""
    size = graph.num_nodes + graph.num_edges / _EDGES_A_NODE_OF_EFFORT
    return min(max(size / _USUAL_NODES, 1), _MOST_EFFORT)


class Fold(NamedTuple):
    graph: Graph
    hidden: Tensor
    share: float  # that is hidden, of the edges or the events


def random_pairs(fold: Fold, count: int, generator: torch.Generator | None) -> Tensor:
    """Up to ``count`` pairs that are neither known nor hidden."""
    graph = fold.graph
    free = NonEdges(torch.cat([graph.known_pairs, fold.hidden], dim=1), graph.space)
    if free.size == 0:  # every other pair is a known non-link
        free = NonEdges(torch.cat([graph.edges, fold.hidden], dim=1), graph.space)
    pairs = free.sample(min(count, free.size), generator=generator)
    if graph.events is None:
        return pairs
    present = is_present(graph)[pairs].all(0)
    return pairs[:, present] if present.any() else pairs


def pair_odds(fold: Fold) -> float:
    """The log odds that a random pair is hidden."""
    graph, hidden = fold.graph, fold.hidden.size(1)
    pairs = graph.space.size * is_present(graph).float().mean().item() ** 2
    return math.log(hidden / max(pairs - graph.known_pairs.size(1) - hidden, 1))


def future_fold(graph: Graph, share: float) -> Fold:
    """The last ``share`` of the events hidden, as the new links among nodes that came before."""
    past, new = graph.before(share)
    return Fold(past, new[:, is_present(past)[new].all(0)], share)


def hide(graph: Graph, chosen: Tensor, generator: torch.Generator | None) -> Fold:
    """Hide the ``chosen`` edges, and as large a share of the known non-links."""
    share = len(chosen) / graph.num_edges
    visible = torch.ones(graph.num_edges, dtype=torch.bool, device=graph.device)
    rest = graph.keeping(visible.index_fill_(0, chosen, False))
    if graph.non_links is not None:
        draws = torch.empty_like(graph.non_links[0], dtype=torch.float32)
        rest = replace(
            rest, non_links=graph.non_links[:, draws.uniform_(generator=generator) > share]
        )
    return Fold(rest, graph.edges[:, chosen], share)


def _affordable_folds(graph: Graph, sizes: Sizes) -> int:
    work = graph.num_nodes + graph.num_edges // _EDGES_A_NODE
    limits = _FOLD_WORK // work, graph.num_edges // _LEAST_FOLD_EDGES
    return max(2, min(*limits, sizes.most_folds))


def random_folds(graph: Graph, sizes: Sizes, generator: torch.Generator | None) -> list[Fold]:
    order = torch.randperm(graph.num_edges, device=graph.device, generator=generator)
    size = min(math.ceil(graph.num_edges / sizes.folds), sizes.hidden)
    count = max(1, round(sizes.edges / size))
    if sizes.lists:
        to_fill_lists = round(sizes.lists / len(graph.space.sources))
        count = min(max(count, to_fill_lists), _affordable_folds(graph, sizes))
        if count < sizes.folds and count * size < min(_FEW_LINKS, sizes.edges):
            size = math.ceil(graph.num_edges / max(count, sizes.folds // 2, 2))
    return [hide(graph, chosen, generator) for chosen in order.split(size)[:count]]


def future_folds(graph: Graph, sizes: Sizes) -> list[Fold]:
    """Cuts further and further back; none if the times leave too little to learn from."""
    if graph.events is None or not sizes.lists:
        return []
    folds: list[Fold] = []
    found = 0
    for _ in range(min(_affordable_folds(graph, sizes) + 1, sizes.folds)):
        fold = future_fold(graph, 1 / sizes.folds)
        graph, found = fold.graph, found + fold.hidden.size(1)
        if fold.hidden.numel():
            folds.append(fold)
        if found >= sizes.edges:
            break
    return folds if found >= _LEAST_FUTURE_LINKS else []
