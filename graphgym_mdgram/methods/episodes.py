"""Support and query sets, drawn on the device for a batch of tasks."""

from collections.abc import Sequence

import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import spread_sample
from graphgym_mdgram.graph.spaces import Unordered
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.link import Examples


class PairSampler:
    """Draws from ``edges``, and as many pairs from outside ``avoid`` (by default, ``edges``)."""

    def __init__(self, edges: Tensor, num_nodes: int, avoid: Tensor | None = None) -> None:
        self.edges = edges
        self.non_edges = NonEdges(edges if avoid is None else avoid, Unordered(num_nodes))
        if self.non_edges.size == 0 or edges.size(1) == 0:
            raise InputError("A graph needs at least one edge and one non-edge to learn from.")

    def draw(self, steps: int, count: int) -> Tensor:
        """``[steps, 2, 2 * count]``, edges first."""
        edges = self.edges[:, spread_sample(self.edges.size(1), (steps, count), self.edges.device)]
        return torch.cat([edges, self.non_edges.sample(steps, count)], dim=2).transpose(0, 1)


class EpisodeSampler:
    """Draws task by task, so that the result does not depend on how tasks are batched."""

    def __init__(
        self,
        batch: GraphBatch,
        count: int,
        noise_channels: int,
        queries: Sequence[Tensor] | None = None,
    ) -> None:
        self.batch = batch
        self.count = count
        self.noise_channels = noise_channels
        self.support = [PairSampler(graph.edges, graph.num_nodes) for graph in batch.graphs]
        self.query = [
            PairSampler(query, graph.num_nodes, torch.cat([graph.edges, query], dim=1))
            for graph, query in zip(batch.graphs, queries or [], strict=False)
        ]

    def draw(self, steps: int, with_query: bool = False) -> list[Examples]:
        """Support examples for each step, followed by the query examples if asked for."""
        pairs, noise = [], []
        for task, graph in enumerate(self.batch.graphs):
            drawn = self.support[task].draw(steps, self.count)
            if with_query:
                drawn = torch.cat([drawn, self.query[task].draw(1, self.count)])
            pairs.append(drawn)
            shape = len(drawn), graph.num_nodes, self.noise_channels
            noise.append(torch.randn(shape, device=graph.device))
        by_step = zip(torch.stack(pairs, dim=2), self.batch.pad(noise).unbind(1), strict=True)
        return [Examples(*step) for step in by_step]
