"""Graphs of every kind, and the stored models that the predictor's tests use."""

import torch

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.named import NamedGraph
from tests.helpers import ROOT, small_graph

FORMAT1 = ROOT / "tests" / "format1"
OLD_PLUS = FORMAT1 / "mdgram_plus" / "0"
MDGRAM = FORMAT1 / "mdgram" / "0"


def of_kind(kind, nodes=120, attributes=False, **traits):
    """With ``attributes``, it has weights, times and known non-links."""
    plain, generator = small_graph(nodes=nodes, **traits), torch.Generator().manual_seed(0)
    sources = nodes // 2 if kind is Kind.TWO_SIDED else 0
    empty = Graph(nodes, plain.edges[:, :0], plain.x, kind, sources)
    turned = (torch.rand(plain.num_edges, generator=generator) < 0.5) & (kind is Kind.DIRECTED)
    links = plain.edges.flip(0).where(turned, plain.edges)
    if not attributes:
        return empty.with_rows(links)
    weights, times = torch.rand(2, plain.num_edges, generator=generator)
    return empty.with_rows(
        links, weights, times, torch.randint(nodes, (2, 3 * nodes), generator=generator)
    )


def named(graph):
    return NamedGraph.of(graph)


def pair_set(pairs):
    return set(map(tuple, pairs.T.tolist()))
