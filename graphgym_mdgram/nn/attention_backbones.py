"""Batched forms of the layers that learn a weight for each edge."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from graphgym_mdgram.nn.backbone import Batched, Film, modulate, modulated_affine, task_linear
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.hops import Hop, neighbourhoods
from graphgym_mdgram.nn.sparse import Pattern

_MIN_VARIANCE = 1e-15  # what PyG's GMMConv adds to a kernel's


def row_softmax(edges: Pattern, energies: Tensor) -> Tensor:
    """The softmax of ``energies [E]`` over each node's entries."""
    zeros = energies.new_zeros(len(edges.by_row.starts) - 1)
    peaks = zeros.scatter_reduce(0, edges.rows, energies.detach(), "amax", include_self=False)
    powers = (energies - peaks.gather(0, edges.rows)).exp()
    return powers / zeros.scatter_add(0, edges.rows, powers).gather(0, edges.rows)


class BatchedGAT(Batched):
    """PyG's ``GATConv`` as GraphGym builds it: one head, with self loops."""

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        conv = self.conv
        edges = batch.memo(neighbourhoods, True)
        weight = conv.lin.weight
        attention = torch.cat([conv.att_dst, conv.att_src], dim=-2).squeeze(-3)
        # Each node's term as a target, and then its term as a source.
        ends = modulated_affine(prepared, (attention @ weight).mT).flatten()
        energies = ends.gather(0, 2 * edges.rows) + ends.gather(0, 2 * edges.columns + 1)
        shares = row_softmax(edges, F.leaky_relu(energies, conv.negative_slope))
        # A node's shares add up to 1, so the bias and the film can act before they are applied.
        messages = modulated_affine(prepared, weight.mT, conv.bias[..., None, :], film)
        return edges.times(shares, messages.flatten(0, 1)).view_as(messages)


class BatchedTransformer(Batched):
    """PyG's ``TransformerConv``, with the mean of its heads."""

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        conv = self.conv
        edges = batch.memo(neighbourhoods, False)
        queries, keys, values = (
            task_linear(linear, prepared).flatten(0, 1).chunk(conv.heads, dim=1)
            for linear in (conv.lin_query, conv.lin_key, conv.lin_value)
        )
        out = task_linear(conv.lin_skip, prepared)
        for query, key, value in zip(queries, keys, values, strict=True):
            energies = edges.inner_products(query, key) / math.sqrt(conv.out_channels)
            shares = row_softmax(edges, energies) / conv.heads
            out = out + edges.times(shares, value).view_as(out)
        return modulate(out, film)


class BatchedMoNet(Batched):
    """``MoNetConv``."""

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        gmm = self.conv.conv
        edges = batch.memo(neighbourhoods, False)
        out = modulated_affine(prepared, gmm.root.weight.mT, gmm.bias[..., None, :])
        means = Hop(mean=True).values(batch, prepared.dtype)
        weights = gmm.g.chunk(gmm.kernel_size, dim=-1)
        for weight, kernel in zip(weights, self._kernels(batch, prepared.dtype), strict=True):
            messages = modulated_affine(prepared, weight).flatten(0, 1)
            out = out + edges.times(kernel * means, messages).view_as(out)
        return modulate(out, film)

    def _kernels(self, batch: GraphBatch, dtype: torch.dtype) -> Tensor:
        """``[kernels, E]``: each Gaussian at each edge."""
        gmm = self.conv.conv
        u, places = batch.memo(_degree_coordinates, dtype)
        linear, activation = self.conv.coordinates
        learned = activation(linear.weight @ u + linear.bias[..., None])
        precision = 1 / (_MIN_VARIANCE + gmm.sigma.square())
        gaps = learned[:, None] - gmm.mu[..., None]
        kernels = (-0.5 * precision[..., None] * gaps.square()).sum(2).exp()
        return kernels.transpose(0, 1).flatten(1).index_select(1, places)


def _degree_coordinates(batch: GraphBatch, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Both ends' inverse root degrees, padded to ``[T, 2, M]``, and the places of real entries."""
    edges = batch.memo(neighbourhoods, False)
    counts = [2 * graph.num_edges for graph in batch.graphs]
    degrees = edges.by_row.starts.diff().to(dtype)
    ends = torch.stack([degrees[edges.rows], degrees[edges.columns]], dim=1).rsqrt()
    padded = pad_sequence(list(ends.split(counts)), batch_first=True)
    grid = torch.arange(batch.size * max(counts), device=batch.device).view(padded.shape[:2])
    places = [own[:count] for own, count in zip(grid, counts, strict=True)]
    return padded.mT.contiguous(), torch.cat(places)
