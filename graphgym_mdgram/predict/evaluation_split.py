"""Hiding part of a user's graph, so that what remains looks like a graph they could have had."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph


@dataclass(frozen=True)
class Trial:
    """A graph with some edges hidden. Its nodes have new numbers.

    Attributes:
        hidden: ``[2, H]``: hidden edges between nodes of ``known``, in random order.
        hidden_non_links: The same for measured non-links. It may be empty.
        unreachable: The number of hidden edges that took one of their nodes with them.
    """

    known: Graph
    hidden: Tensor
    hidden_non_links: Tensor
    unreachable: int
    by_time: bool


def hold_out(graph: Graph, share: float, generator: torch.Generator) -> Trial:
    """Hide the last ``share`` of the events or, without times, that share of the edges at random.

    A node that only hidden pairs name is removed. Left in, it would give the answer away: nobody's
    edge list has it before its first edge, and here its lack of edges would mean a hidden one.
    """
    events = graph.events
    by_time = events is not None and bool(events.times[0] < events.times[-1])
    if by_time:
        known, hidden = graph.before(share)
        hidden = _shuffled(hidden, generator)
    else:
        known, hidden = replace(graph, events=None).without(share, generator)
    hidden_non_links = hidden[:, :0]
    if graph.non_links is not None:
        count = math.ceil(share * graph.non_links.size(1))
        hidden_non_links, kept = _shuffled(graph.non_links, generator).tensor_split([count], dim=1)
        known = replace(known, non_links=kept)
    stays = _named(known) | ~_named(graph)
    known, numbers = _renumbered(known, stays, generator)
    reachable, reachable_non_links = (
        numbers[pairs[:, stays[pairs].all(0)]] for pairs in (hidden, hidden_non_links)
    )
    unreachable = hidden.size(1) - reachable.size(1)
    return Trial(known, reachable, reachable_non_links, unreachable, by_time)


def _shuffled(pairs: Tensor, generator: torch.Generator) -> Tensor:
    return pairs[:, torch.randperm(pairs.size(1), generator=generator)]


def _named(graph: Graph) -> Tensor:
    """Which nodes are in an edge or a known non-link."""
    return graph.known_pairs.flatten().bincount(minlength=graph.num_nodes) > 0


def _renumbered(graph: Graph, stays: Tensor, generator: torch.Generator) -> tuple[Graph, Tensor]:
    """The graph on the nodes that stay, and each one's new number.

    Each side is shuffled. Ids often follow time or community, and a list that breaks its ties by
    number must gain nothing from that.
    """
    nodes = _shuffled(stays.nonzero().T, generator)[0]
    first_side = nodes < graph.num_sources
    nodes = torch.cat([nodes[first_side], nodes[~first_side]])
    numbers = nodes.new_full((graph.num_nodes,), -1)
    numbers[nodes] = torch.arange(len(nodes))
    x = None if graph.x is None else graph.x[nodes]
    empty = Graph(len(nodes), graph.edges[:, :0], x, graph.kind, int(first_side.sum()))
    links, weights, times = graph.edges, graph.weights, None
    if events := graph.events:
        links, weights, times = links[:, events.edge], events.weights, events.times
    non_links = None if graph.non_links is None else numbers[graph.non_links]
    return empty.with_rows(numbers[links], weights, times, non_links), numbers
