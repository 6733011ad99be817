"""Graphs of the other kinds, made from undirected ones. What is added stands for no real data."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.spaces import Kind

# The chance of each kind, and of each attribute.
_KINDS = {Kind.DIRECTED: 0.5, Kind.TWO_SIDED: 0.35, Kind.UNDIRECTED: 0.15}
_TIMED = 0.4
_WEIGHTED = 0.3
_LABELLED = 0.15


def varied(graph: Graph, rng: np.random.Generator) -> Graph:
    """``graph`` as a random kind, and at random with times, weights and known non-links."""
    kind = list(_KINDS)[rng.choice(len(_KINDS), p=list(_KINDS.values()))]
    if kind is Kind.DIRECTED:
        graph = directed(graph, rng)
    elif kind is Kind.TWO_SIDED:
        graph = two_sided(graph, rng)
    if graph.num_edges == 0:
        return graph
    links, times, weights = graph.edges, None, None
    if rng.random() < _TIMED:
        links, times = map(torch.from_numpy, _events(graph, rng))
    if rng.random() < _WEIGHTED:
        weights = torch.from_numpy(_weights(graph, links.numpy(), rng))
    non_links = _non_links(graph, rng) if rng.random() < _LABELLED else None
    return graph.with_rows(links, weights, times, non_links)


def directed(graph: Graph, rng: np.random.Generator) -> Graph:
    """Arcs point to the node of higher status, and some nodes answer more readily than others."""
    size, (one, other) = graph.num_nodes, graph.edges.numpy()
    status = rng.uniform(0, 1.5) * graph.degrees().log1p().numpy() + rng.standard_normal(size)
    upwards = rng.random(len(one)) < expit(rng.lognormal(0.7, 1) * (status[other] - status[one]))
    arcs = np.where(upwards, [one, other], [other, one])
    readiness = rng.uniform(-5, 2) + rng.standard_normal(size)
    answered = rng.random(len(one)) < expit(readiness[arcs[1]])
    arcs = np.hstack([arcs, arcs[::-1, answered]])
    return replace(graph, kind=Kind.DIRECTED).with_rows(torch.from_numpy(arcs))


def two_sided(graph: Graph, rng: np.random.Generator) -> Graph:
    """Its own two sides if it is bipartite; otherwise the edges across a random cut."""
    size, edges = graph.num_nodes, graph.edges
    # In the double cover, a node's two copies are connected unless its component is bipartite.
    cover = Graph(2 * size, torch.stack([graph.edge_index[0], graph.edge_index[1] + size]))
    one, other = connected_components(scipy_adjacency(cover))[1].reshape(2, size)
    if np.mean((one != other)[edges[0]]) > 0.9:
        is_source = (one < other) ^ (rng.random() < 0.5)
    else:
        is_source = rng.random(size) < rng.uniform(0.25, 0.75)
    order = torch.from_numpy(np.argsort(~is_source, kind="stable"))
    x, count = graph.x, int(is_source.sum())
    if x is not None:
        x = torch.block_diag(x[order[:count]] * (rng.random() < 0.5), x[order[count:]])
    empty = Graph(size, edges[:, :0], x, Kind.TWO_SIDED, count)
    return empty.with_rows(order.argsort()[edges].sort(0).values)


def _events(graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Links occur while their ends are busy, replies come soon after, and some links recur."""
    size, links = graph.num_nodes, graph.edges.numpy()
    joined = rng.random(size) ** (1 + rng.uniform(0, 1) * graph.degrees().log1p().numpy())
    stays = rng.lognormal(rng.uniform(-3.5, -1), 1, size)
    _, first, pair = np.unique(np.sort(links, axis=0), True, True, axis=1)
    ends = links[:, first]
    later = np.where(joined[ends[0]] > joined[ends[1]], ends[0], ends[1])
    met = np.minimum(joined[later] + rng.exponential(stays[later]), 1 + rng.random(len(later)))
    times = met[pair.ravel()] + rng.lognormal(rng.uniform(-7, -3), 2, links.shape[1])
    again = rng.integers(len(times), size=int(len(times) * rng.choice([0, 0.5, 2])))
    links = np.hstack([links, links[:, again]])
    times = np.concatenate([times, times[again] + rng.lognormal(-4, 1.5, len(again))])
    recorded = times <= np.quantile(times, 0.85)  # the record ends while the graph still grows
    return links[:, recorded], times[recorded]


def _weights(graph: Graph, links: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Heavier between similar neighbourhoods, with a bias at each end."""
    adjacency = scipy_adjacency(graph.undirected())
    codes = adjacency @ (adjacency @ rng.standard_normal((graph.num_nodes, 16)))
    codes /= np.linalg.norm(codes, axis=1, keepdims=True) + 1e-9
    closeness = (codes[links[0]] * codes[links[1]]).sum(1)
    bias = rng.standard_normal(graph.num_nodes)[links].sum(0)
    noise = rng.standard_normal(len(bias))
    return (rng.uniform(0, 6) * closeness + rng.uniform(0, 1) * bias + noise).round()


def _non_links(graph: Graph, rng: np.random.Generator) -> torch.Tensor:
    free = NonEdges(graph.edges, graph.space)
    count = min(int(graph.num_edges * rng.lognormal(0.7, 1)), free.size // 2)
    return free.at(torch.from_numpy(rng.choice(free.size, count, replace=False)))
