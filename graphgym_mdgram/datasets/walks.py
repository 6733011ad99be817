"""Random-walk subgraphs of a graph that need not fit in memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse

from graphgym_mdgram.datasets.sources import LargeGraph
from graphgym_mdgram.errors import InputError

CHUNK_EDGES = 2**22
_PATIENCE = 1000  # steps without a new node, after which a walk starts elsewhere


class Neighbours:
    """The undirected adjacency lists, sorted by counting into a memory-mapped file."""

    def __init__(self, graph: LargeGraph, scratch: Path) -> None:
        self.degrees = np.zeros(graph.num_nodes, np.int64)
        for rows, _ in _arcs(graph):
            np.add.at(self.degrees, rows, 1)
        self.starts = np.concatenate([[0], self.degrees.cumsum()])
        dtype = np.int32 if graph.num_nodes < 2**31 else np.int64
        total = max(int(self.starts[-1]), 1)
        self.lists: np.ndarray = np.memmap(scratch / "neighbours.bin", dtype, "w+", shape=total)
        free = self.starts[:-1].copy()  # where each node's next neighbour goes
        for rows, columns in _arcs(graph):
            order = rows.argsort(kind="stable")
            nodes, first, counts = np.unique(rows[order], return_index=True, return_counts=True)
            rank_in_row = np.arange(len(rows)) - np.repeat(first, counts)
            self.lists[np.repeat(free[nodes], counts) + rank_in_row] = columns[order]
            free[nodes] += counts

    def of(self, node: int) -> np.ndarray:
        return self.lists[self.starts[node] : self.starts[node + 1]]

    def walk(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The first ``count`` distinct nodes that a walk visits, in increasing order."""
        linked = np.flatnonzero(self.degrees)
        if len(linked) < count:
            raise InputError(f"The graph has {len(linked):,} nodes with edges. Lower --nodes.")
        visited: set[int] = set()
        while len(visited) < count:
            node = int(rng.choice(linked))
            while node in visited:
                node = int(rng.choice(linked))
            idle = 0
            while len(visited) < count and idle < _PATIENCE:
                idle = idle + 1 if node in visited else 0
                visited.add(node)
                node = int(self.lists[self.starts[node] + int(rng.random() * self.degrees[node])])
        return np.array(sorted(visited))

    def induced(self, nodes: np.ndarray) -> scipy.sparse.csr_matrix:
        rows = np.repeat(np.arange(len(nodes)), self.degrees[nodes])
        others = np.concatenate([self.of(node) for node in nodes])
        columns = nodes.searchsorted(others).clip(max=len(nodes) - 1)
        inside = nodes[columns] == others
        entries = np.ones(inside.sum(), bool), (rows[inside], columns[inside])
        return scipy.sparse.csr_matrix(entries, shape=(len(nodes),) * 2)


def _arcs(graph: LargeGraph) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every edge in both directions, a chunk at a time, without self loops."""
    for start in range(0, graph.edge_index.shape[1], CHUNK_EDGES):
        ends = np.asarray(graph.edge_index[:, start : start + CHUNK_EDGES])
        if ends.min() < 0 or ends.max() >= graph.num_nodes:
            raise InputError(f"An edge names a node outside 0 to {graph.num_nodes - 1}.")
        ends = ends[:, ends[0] != ends[1]]
        yield ends.ravel(), ends[::-1].ravel()
