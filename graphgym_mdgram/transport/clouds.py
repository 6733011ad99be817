"""Empirical vectors (Eqs. 3 and 4): graphs as clouds of points in one space."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import spread_sample


@dataclass(frozen=True)
class Clouds:
    """``nodes [..., n, d]`` stand for ``z_v || z_v``; ``edges`` are ``[..., m, 2d]``."""

    nodes: Tensor
    edges: Tensor

    def detach(self) -> "Clouds":
        return Clouds(self.nodes.detach(), self.edges.detach())

    def vectors(self) -> Tensor:
        """All ``n + m`` empirical vectors of Eq. 3, written out."""
        return torch.cat([torch.cat([self.nodes, self.nodes], -1), self.edges], -2)


def sample_clouds(
    embeddings: Sequence[Tensor], graphs: Sequence[Graph], num_nodes: int, num_edges: int
) -> Clouds:
    """Draw each graph's nodes, and its known edges in either direction."""
    points = []
    for z, graph in zip(embeddings, graphs, strict=True):
        nodes = spread_sample(graph.num_nodes, (num_nodes,), z.device)
        edges = graph.edge_index[:, spread_sample(2 * graph.num_edges, (num_edges,), z.device)]
        points.append(z.index_select(0, torch.cat([nodes, edges.T.flatten()])))
    nodes, ends = torch.stack(points).split([num_nodes, 2 * num_edges], dim=1)
    return Clouds(nodes, ends.reshape(len(graphs), num_edges, 2 * ends.size(-1)))
