"""Small random graphs of every kind."""

import torch

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind

SHAPES = {
    "undirected": (Kind.UNDIRECTED, 0),
    "directed": (Kind.DIRECTED, 0),
    "few sources": (Kind.TWO_SIDED, 12),
    "few targets": (Kind.TWO_SIDED, 28),
}


def any_kind(shape, seed=0, nodes=40, rows=240):
    """With features, times and known non-links."""
    (kind, num_sources), generator = SHAPES[shape], torch.Generator().manual_seed(seed)
    x = torch.randn(nodes, 5, generator=generator)
    empty = Graph(nodes, torch.zeros(2, 0, dtype=torch.long), x, kind, num_sources)
    links, non_links = torch.randint(nodes, (2, 2, rows), generator=generator)
    times = torch.randint(50, (rows,), generator=generator)
    return empty.with_rows(links, times=times, non_links=non_links[:, : rows // 4])


def dense(graph, pairs):
    matrix = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64)
    matrix[tuple(graph.space.listed(pairs))] = 1
    return matrix
