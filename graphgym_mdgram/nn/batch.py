"""Several graphs as one padded batch."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, gcn_matrix, propagate
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import rows

CHUNK_NODES = {"cpu": 12_288, "cuda": 2**19}
"""Padded nodes in one batch. It bounds memory, and on a CPU keeps activations in the cache."""

T = TypeVar("T")


class GraphBatch:
    """``T`` graphs padded to ``N`` nodes. Node values are ``[T, N, C]``, pairs ``[2, T, M]``."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self.graphs = list(graphs)
        self.size = len(graphs)
        self.width = max(graph.num_nodes for graph in graphs)
        self.device = graphs[0].device
        self._memos: dict[tuple[Hashable, ...], Any] = {}

    def memo(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """``build(self, *arguments)``, computed once for this batch."""
        key = (build, *arguments)
        if key not in self._memos:
            self._memos[key] = build(self, *arguments)
        return self._memos[key]

    @cached_property
    def union(self) -> Graph:
        """The disjoint union, with the padding as isolated nodes."""
        edges = [graph.edges + task * self.width for task, graph in enumerate(self.graphs)]
        return Graph(self.size * self.width, torch.cat(edges, dim=1))

    @cached_property
    def share(self) -> Tensor:
        """``[T, 1, N]``: one over the node count at real nodes, zero at the padding."""
        counts = [graph.num_nodes for graph in self.graphs]
        shares = [torch.full((count, 1), 1 / count, device=self.device) for count in counts]
        return self.pad(shares).mT.contiguous()

    def pad(self, values: Sequence[Tensor]) -> Tensor:
        """Stack one ``[..., nodes, C]`` tensor for each graph."""
        return torch.stack([self._padded(value) for value in values])

    def _padded(self, value: Tensor) -> Tensor:
        """PyTorch 2.6's ``F.pad`` refuses a tensor without channels."""
        *leading, nodes, channels = value.shape
        if nodes == self.width:
            return value
        return torch.cat([value, value.new_zeros(*leading, self.width - nodes, channels)], dim=-2)

    def unpad(self, x: Tensor) -> list[Tensor]:
        return [own[: graph.num_nodes] for own, graph in zip(x, self.graphs, strict=True)]

    def mean(self, x: Tensor) -> Tensor:
        """``[T, 1, C]``: the mean over each graph's own nodes."""
        return self.share.to(x.dtype) @ x

    def propagate(self, x: Tensor) -> Tensor:
        """One hop of the block-diagonal GCN matrix."""
        return propagate(self.memo(_gcn_matrix, x.dtype), x.flatten(0, 1)).view_as(x)

    def drop_edges(self, share: float) -> "GraphBatch":
        return GraphBatch([graph.without(share)[0] for graph in self.graphs])


def _gcn_matrix(batch: GraphBatch, dtype: torch.dtype) -> Csr:
    return gcn_matrix(batch.union, dtype)


def flat_pairs(x: Tensor, pairs: Tensor) -> Tensor:
    """``pairs [2, T, M]`` as ``[2, T * M]``, for the rows of ``x [T, N, C]`` laid end to end."""
    return (pairs + torch.arange(len(x), device=x.device)[:, None] * x.size(1)).flatten(1)


def gather(x: Tensor, pairs: Tensor) -> Tensor:
    """``[2, T, M, C]``: the values of ``x [T, N, C]`` at both ends of ``pairs``."""
    return rows(x.flatten(0, 1), flat_pairs(x, pairs)).view(*pairs.shape, x.size(2))


def chunks(graphs: Sequence[Graph], limit: int | None = None) -> list[list[int]]:
    """Group graph indices by size, so that no batch passes ``limit`` or is mostly padding."""
    limit = limit or CHUNK_NODES.get(graphs[0].device.type, CHUNK_NODES["cpu"])
    groups: list[list[int]] = []
    width = 0
    for index in sorted(range(len(graphs)), key=lambda i: -graphs[i].num_nodes):
        fits = groups and (len(groups[-1]) + 1) * width <= limit
        if not fits or 2 * graphs[index].num_nodes < width:
            groups.append([])
            width = graphs[index].num_nodes
        groups[-1].append(index)
    return groups
