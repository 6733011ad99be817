"""A sparse matrix as its entries, on any device. Repeated entries add up."""

from dataclasses import dataclass, replace

import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, csr
from graphgym_mdgram.graph.graph import Graph


@dataclass(frozen=True)
class Links:
    rows: Tensor
    columns: Tensor
    values: Tensor
    shape: tuple[int, int]

    @classmethod
    def of(cls, graph: Graph, pairs: Tensor | None = None, values: Tensor | None = None) -> "Links":
        """Sources by targets: ``values``, or ones, at ``pairs``, or else at the graph's edges."""
        space = graph.space
        rows, columns = space.listed(graph.edges if pairs is None else pairs)
        if values is None:
            values = torch.ones_like(rows, dtype=torch.float32)
        elif not space.ordered:
            values = values.repeat(2)
        shape = len(space.sources), len(space.targets)
        return cls(rows, columns - space.targets.start, values, shape)

    @classmethod
    def of_lists(cls, values: Tensor, columns: Tensor, width: int) -> "Links":
        """From ``[rows, C]`` values and columns. Entries that are not positive are left out."""
        rows, places = (values > 0).nonzero().T
        return cls(rows, columns[rows, places].long(), values[rows, places], (len(values), width))

    @property
    def T(self) -> "Links":
        return Links(self.columns, self.rows, self.values, self.shape[::-1])

    def __add__(self, other: "Links") -> "Links":
        rows, columns = torch.cat([self.rows, other.rows]), torch.cat([self.columns, other.columns])
        return Links(rows, columns, torch.cat([self.values, other.values]), self.shape)

    def sums(self) -> Tensor:
        """Of each row."""
        return self.values.new_zeros(self.shape[0]).index_add_(0, self.rows, self.values)

    def damped(self, by_row: float, by_column: float) -> "Links":
        """Each entry over its row's sum and its column's sum, each raised to a power."""
        left = self.sums().clamp(min=1e-6).pow(-by_row)
        right = self.T.sums().clamp(min=1e-6).pow(-by_column)
        return replace(self, values=self.values * left[self.rows] * right[self.columns])

    def with_loops(self) -> "Links":
        """Of a square matrix: with ones on the diagonal."""
        nodes = torch.arange(self.shape[0], device=self.rows.device)
        return self + Links(nodes, nodes, self.values.new_ones(len(nodes)), self.shape)

    def dense(self) -> Tensor:
        flat = self.values.new_zeros(self.shape[0] * self.shape[1])
        return flat.index_add_(0, self.rows * self.shape[1] + self.columns, self.values).view(
            self.shape
        )

    def csr(self) -> Csr:
        return csr(torch.stack([self.rows, self.columns]), self.values, self.shape[0])

    def scipy(self) -> sp.csr_array:
        at = self.rows.int().cpu().numpy(), self.columns.int().cpu().numpy()
        return sp.csr_array((self.values.cpu().numpy(), at), shape=self.shape)
