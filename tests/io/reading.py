"""Shortcuts for the tests of reading."""

from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.options import ReadOptions

PATH = {("1", "2"), ("2", "3"), ("3", "10")}


def read(edges, features=None, target_features=None, **options):
    return load_graph(edges, features, target_features, ReadOptions(**options))


def named_pairs(named, pairs):
    ids = named.ids.tolist()
    return [(ids[u], ids[v]) for u, v in pairs.T.tolist()]


def edges(named):
    return set(named_pairs(named, named.graph.edges))


def unordered(pairs):
    return {frozenset(map(str, pair[:2])) for pair in pairs}


def weights(named):
    pairs = named_pairs(named, named.graph.edges)
    return dict(zip(pairs, named.graph.weights.tolist(), strict=True))
