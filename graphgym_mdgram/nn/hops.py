"""Linear aggregations over a batch's edges, as sparse matrices that the batch keeps."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.sparse import Matrix, Pattern


def neighbourhoods(batch: GraphBatch, loops: bool) -> Pattern:
    """A row for each node, with an entry for each neighbour and, with ``loops``, for itself.

    The entries are sorted by row and then by column.
    """
    size = batch.union.num_nodes
    index = batch.union.edge_index
    if loops:
        index = torch.cat([index, torch.arange(size, device=batch.device).expand(2, -1)], dim=1)
    rows, columns = index[:, (index[0] * size + index[1]).argsort()]
    return Pattern.of(rows, columns, (size, size))


@dataclass(frozen=True)
class Hop:
    """A matrix :math:`M` that sums over neighbours.

    Attributes:
        loops: A node counts among its own neighbours.
        mean: Each row is divided by its degree.
        symmetric: Each entry is divided by the root of both ends' degrees.
        chebyshev: Hop ``k`` gives Chebyshev's :math:`T_k(-M) X` instead of :math:`M^k X`.
    """

    loops: bool = False
    mean: bool = False
    symmetric: bool = False
    chebyshev: bool = False

    def once(self, x: Tensor, batch: GraphBatch) -> Tensor:
        """:math:`M X`."""
        return batch.memo(_matrix, self, x.dtype).times(x.flatten(0, 1)).view_as(x)

    def stacked(self, x: Tensor, batch: GraphBatch, hops: int) -> Tensor:
        """``[T, N, (hops + 1) C]``: :math:`X`, :math:`M X` and so on, side by side."""
        table = x.flatten(0, 1)
        for hop in range(1, hops + 1):
            table = batch.memo(_appending_matrix, self, hop, x.dtype).times(table)
        return table.view(*x.shape[:2], -1)

    def values(self, batch: GraphBatch, dtype: torch.dtype) -> Tensor:
        """In the order of :func:`neighbourhoods`."""
        pattern = batch.memo(neighbourhoods, self.loops)
        degrees = pattern.by_row.starts.diff().to(dtype)
        values = degrees.new_ones(len(pattern.rows))
        if self.mean:
            values = values / degrees[pattern.rows]
        if self.symmetric:
            values = values * (degrees[pattern.rows] * degrees[pattern.columns]).rsqrt()
        return values


def _matrix(batch: GraphBatch, kind: Hop, dtype: torch.dtype) -> Matrix:
    return batch.memo(neighbourhoods, kind.loops).matrix(kind.values(batch, dtype))


def _appending_matrix(batch: GraphBatch, kind: Hop, hop: int, dtype: torch.dtype) -> Matrix:
    """Takes a table with ``hop`` rows for each node to one with that hop's row appended.

    A node's rows lie together, so the product is already the hops side by side, and neither it
    nor its gradients need a concatenation.
    """
    edges = batch.memo(neighbourhoods, kind.loops)
    size = batch.union.num_nodes
    before = torch.arange(size * hop, device=batch.device).view(size, hop)
    after = torch.arange(size * (hop + 1), device=batch.device).view(size, hop + 1)
    weights = kind.values(batch, dtype)
    entries = [(after[:, :-1].flatten(), before.flatten(), weights.new_ones(size * hop))]
    if kind.chebyshev and hop == 1:
        weights = -weights
    elif kind.chebyshev:  # T_k = -2 M T_{k-1} - T_{k-2}
        weights = -2 * weights
        entries.append((after[:, -1], before[:, -2], -weights.new_ones(size)))
    entries.append((after[edges.rows, -1], before[edges.columns, -1], weights))
    rows, columns, values = map(torch.cat, zip(*entries, strict=True))
    return Pattern.of(rows, columns, (after.numel(), before.numel())).matrix(values)
