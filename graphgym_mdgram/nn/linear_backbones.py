"""Batched forms of the layers whose aggregation is a fixed linear map."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.nn.backbone import Batched, Film, modulate, modulated_affine, task_linear
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.hops import Hop, neighbourhoods
from graphgym_mdgram.nn.sampling import NeighbourDraw
from graphgym_mdgram.nn.sparse import Pattern
from graphgym_mdgram.nn.squashed import squashed_product


class Polynomial(Batched):
    r""":math:`\sum_{k=0}^{K} M^k X W_k + b`, as one product with all hops side by side."""

    hop: Hop

    def terms(self) -> tuple[list[Tensor], Tensor]:
        """The layer's :math:`W_k`, each ``[..., in, out]``, and its bias."""
        raise NotImplementedError

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return self.hop.stacked(x, batch, len(self.terms()[0]) - 1)

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        weights, bias = self.terms()
        return modulated_affine(prepared, torch.cat(weights, dim=-2), bias[..., None, :], film)


class BatchedNN4G(Polynomial):
    """PyG's ``GraphConv``."""

    hop = Hop()

    def terms(self) -> tuple[list[Tensor], Tensor]:
        return [self.conv.lin_root.weight.mT, self.conv.lin_rel.weight.mT], self.conv.lin_rel.bias


class BatchedSAGE(Polynomial):
    """PyG's ``SAGEConv``, on the mean of all neighbours."""

    hop = Hop(mean=True)

    def terms(self) -> tuple[list[Tensor], Tensor]:
        return [self.conv.lin_r.weight.mT, self.conv.lin_l.weight.mT], self.conv.lin_l.bias


class BatchedSampledSAGE(Batched):
    """``SampledSAGEConv`` with the mean. It draws the neighbours that the layer itself would.

    One product gives each node two rows, its own term and its message. A sparse one adds those up.
    """

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        sage = self.conv.conv
        own, message = sage.lin_r.weight.mT, sage.lin_l.weight.mT
        bias = sage.lin_l.bias[..., None, :]
        if film is not None:
            own, message, bias = own * film.scale, message * film.scale, modulate(bias, film)
        width = bias.size(-1)
        rows = modulated_affine(prepared, torch.cat([own, message], -1), F.pad(bias, (0, width)))
        shares = self._shares(batch, prepared.dtype)
        values = F.pad(shares, (0, batch.union.num_nodes), value=1)
        sums = batch.memo(_messages_then_own).matrix(values).times(rows.view(-1, width))
        return sums.view(batch.size, -1, width)

    def _shares(self, batch: GraphBatch, dtype: torch.dtype) -> Tensor:
        """A neighbour weighs its share of the draws, so the matrix keeps its pattern."""
        if not self.training:
            return Hop(mean=True).values(batch, dtype)
        drawn = batch.memo(_neighbour_draw).places(self.conv.neighbours)
        counts = drawn.bincount(minlength=2 * batch.union.num_edges)
        return counts.to(dtype) / self.conv.neighbours


def _neighbour_draw(batch: GraphBatch) -> NeighbourDraw:
    return NeighbourDraw(batch.memo(neighbourhoods, False).by_row.starts.diff())


def _messages_then_own(batch: GraphBatch) -> Pattern:
    """Takes the odd row of each neighbour, and then the even row of the node itself."""
    edges = batch.memo(neighbourhoods, False)
    nodes = torch.arange(batch.union.num_nodes, device=batch.device)
    rows, columns = torch.cat([edges.rows, nodes]), torch.cat([2 * edges.columns + 1, 2 * nodes])
    return Pattern.of(rows, columns, (len(nodes), 2 * len(nodes)))


class BatchedGeneral(Polynomial):
    """GraphGym's ``GeneralConvLayer``, with the sum or the mean."""

    def __init__(self, layer: nn.Module, self_message: str) -> None:
        super().__init__(layer)
        self.self_message = self_message
        normalised = self.conv.normalize
        self.hop = Hop(loops=normalised, symmetric=normalised, mean=self.conv.aggr == "mean")

    def terms(self) -> tuple[list[Tensor], Tensor]:
        weight = self.conv.weight
        if self.self_message == "concat":
            own = self.conv.weight_self
        else:
            own = weight if self.self_message == "add" else torch.zeros_like(weight)
        return [own, weight], self.conv.bias


class BatchedDGC(Polynomial):
    """``DGCConv``."""

    hop = Hop(mean=True)

    def terms(self) -> tuple[list[Tensor], Tensor]:
        return [linear.weight.mT for linear in self.conv.conv.lins], self.conv.conv.bias


class BatchedCheb(Polynomial):
    """PyG's ``ChebConv``, which takes the Laplacian's largest eigenvalue to be 2."""

    hop = Hop(symmetric=True, chebyshev=True)

    def terms(self) -> tuple[list[Tensor], Tensor]:
        return [linear.weight.mT for linear in self.conv.lins], self.conv.bias


class BatchedGIN(Batched):
    """PyG's ``GINConv`` as GraphGym builds it: epsilon 0, and an MLP of two layers."""

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return Hop(loops=True).once(x, batch)

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        first, activation, second = self.conv.nn
        return task_linear(second, activation(task_linear(first, prepared)), film)


class BatchedDCNN(Batched):
    """``DCNNConv``."""

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return Hop(mean=True).stacked(x, batch, self.conv.scales.size(-2) - 1)

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        scales = self.conv.scales.flatten(-2)[..., None, :]
        # tanh(z) = 2 sigmoid(2 z) - 1, which on some processors is ten times as fast.
        weight = self.conv.lin.weight.mT
        bias = self.conv.lin.bias[..., None, :] - weight.sum(-2, keepdim=True)
        if film is not None:
            weight, bias = weight * film.scale, modulate(bias, film)
        doubled = (2 * part.expand(batch.size, -1, -1) for part in (scales, weight))
        return squashed_product(prepared, *doubled) + bias
