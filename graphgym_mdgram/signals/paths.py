"""Degrees and short paths, from sparse matrices whose rows have bounded length."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.sparse_rows import strongest, strongest_product
from graphgym_mdgram.signals.base import Columns

NEIGHBOURS = 256
"""A hub keeps its neighbours of lowest degree, which say most about it."""
WALK_FANOUT = 32
WALK_ENDS = 64


class PathSignals:
    def __init__(self, graph: Graph) -> None:
        adjacency = scipy_adjacency(graph)
        degree = np.diff(adjacency.indptr).astype(np.float32)
        self.inverse = 1 / np.maximum(degree, 1)
        self.root = root = np.sqrt(self.inverse)
        # The jitter breaks ties without regard to the order of the nodes.
        jitter = 1 - 1e-3 * torch.rand(graph.num_nodes).numpy()
        self.one = strongest(adjacency @ sp.diags_array(root * jitter), NEIGHBOURS)
        near = strongest(self.one, WALK_FANOUT)
        self.two = strongest_product(near, sp.diags_array(root) @ near, WALK_ENDS)
        log_degree = np.log1p(degree)
        around = adjacency @ log_degree * self.inverse
        _, component = sp.csgraph.connected_components(adjacency, directed=False)
        nodes = [
            log_degree,
            degree == 0,
            around,
            adjacency @ around * self.inverse,
            np.log1p(adjacency @ self.inverse),
            np.log(np.bincount(component)[component]) / np.log(graph.num_nodes + 1),
        ]
        self.component = component
        self.nodes = torch.from_numpy(np.stack(nodes).astype(np.float32)).to(graph.device)

    def describe(self, pairs: Tensor) -> Columns:
        u, v = pairs.cpu().numpy()
        one_u, one_v, two_u, two_v = self.one[u], self.one[v], self.two[u], self.two[v]
        shared = one_u * one_v
        common, allocation = np.diff(shared.indptr), shared.sum(1)
        three_u, three_v = (two_u * one_v).sum(1), (one_u * two_v).sum(1)
        four = (two_u * two_v).sum(1)
        scale = self.root[u] * self.root[v]
        columns = [
            np.log1p(common),
            np.log1p(30 * allocation),
            np.sqrt(common * scale),
            np.log1p(30 * (three_u + three_v)),
            np.log1p(300 * (three_u + three_v) * scale),
            np.log1p(100 * four),
            np.log1p(1000 * four * scale),
            self.component[u] == self.component[v],
        ]
        whole = torch.from_numpy(np.stack(columns).astype(np.float32)).to(pairs.device)
        return list(whole), list(self.nodes[:, pairs])

    def node_vectors(self) -> list[Tensor]:
        return []
