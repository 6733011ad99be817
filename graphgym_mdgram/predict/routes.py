"""The short paths between two nodes that tell most, in either direction along each link."""

from typing import NamedTuple

import numpy as np

from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph

_SEARCHED_NEIGHBOURS = 256  # of a hub: those with fewest links


class Routes(NamedTuple):
    common_neighbours: int
    inner_nodes: list[tuple[int, ...]]
    """Of each path: a common neighbour or, if there is none, the two on a path of three links."""


class RouteFinder:
    """A path counts for less the more links its inner nodes have."""

    def __init__(self, graph: Graph) -> None:
        self.adjacency = scipy_adjacency(graph.undirected())
        self.degrees = np.diff(self.adjacency.indptr)

    def between(self, source: int, target: int, count: int) -> Routes:
        first, last = self._neighbours(source, target), self._neighbours(target, source)
        common = np.intersect1d(first, last, assume_unique=True)
        if len(common):
            return Routes(len(common), [(node,) for node in self._rarest(common, count).tolist()])
        return Routes(0, self._three_links(self._rarest(first, _SEARCHED_NEIGHBOURS), last, count))

    def _neighbours(self, node: int, other_end: int) -> np.ndarray:
        start, stop = self.adjacency.indptr[node : node + 2]
        neighbours = self.adjacency.indices[start:stop]
        return neighbours[neighbours != other_end]

    def _rarest(self, nodes: np.ndarray, count: int) -> np.ndarray:
        return nodes[self.degrees[nodes].argsort(kind="stable")[:count]]

    def _three_links(
        self, first: np.ndarray, last: np.ndarray, count: int
    ) -> list[tuple[int, ...]]:
        """The source's neighbours that most weight of paths goes through, each with its best."""
        onwards = self.adjacency[first]
        arrives = np.isin(onwards.indices, last)
        rows = np.arange(len(first)).repeat(np.diff(onwards.indptr))[arrives]
        seconds = onwards.indices[arrives]
        weights = (self.degrees[first[rows]].astype(float) * self.degrees[seconds]) ** -0.5
        totals = np.bincount(rows, weights)
        best = [row for row in np.argsort(-totals, kind="stable")[:count] if totals[row] > 0]
        return [(int(first[row]), int(self._rarest(seconds[rows == row], 1)[0])) for row in best]
