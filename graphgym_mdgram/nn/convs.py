"""Convolutions that PyG lacks, or has only in part. Each maps ``(x, edge_index)`` to ``x``."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GMMConv, LSTMAggregation, SAGEConv, SimpleConv, TAGConv
from torch_geometric.utils import degree

from graphgym_mdgram.nn.sampling import sample_neighbours
from graphgym_mdgram.seeding import generator_for


class DCNNConv(nn.Module):
    r"""Diffusion convolution (Atwood and Towsley 2016), with :math:`P = D^{-1} A`:

    .. math:: \big\Vert_{k=0}^{K} \tanh(w_k \odot P^k X) \; W + b
    """

    def __init__(self, in_channels: int, out_channels: int, hops: int, bias: bool = True) -> None:
        super().__init__()
        self.mean = SimpleConv("mean")
        self.scales = nn.Parameter(torch.ones(hops + 1, in_channels))
        self.lin = nn.Linear((hops + 1) * in_channels, out_channels, bias)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        hops = [x]
        for _ in self.scales[1:]:
            hops.append(self.mean(hops[-1], edge_index))
        return self.lin((torch.stack(hops, dim=1) * self.scales).tanh().flatten(1))


class DGCConv(nn.Module):
    r"""Diffusion graph convolution (Li et al. 2018): :math:`\sum_{k=0}^{K} P^k X W_k + b`."""

    def __init__(self, in_channels: int, out_channels: int, hops: int, bias: bool = True) -> None:
        super().__init__()
        self.conv = TAGConv(in_channels, out_channels, hops, bias, normalize=False)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.conv(x, edge_index, 1 / degree(edge_index[1], len(x), x.dtype)[edge_index[1]])


class MoNetConv(nn.Module):
    r"""Gaussian mixture kernels (Monti et al. 2017) on a learned map of
    :math:`u(i, j) = (\deg(i)^{-1/2}, \deg(j)^{-1/2})`.
    """

    def __init__(
        self, in_channels: int, out_channels: int, kernels: int, bias: bool = True
    ) -> None:
        super().__init__()
        self.coordinates = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
        self.conv = GMMConv(in_channels, out_channels, dim=2, kernel_size=kernels, bias=bias)
        nn.init.ones_(self.conv.sigma)  # a width near zero has huge second derivatives

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        degrees = degree(edge_index[1], len(x), x.dtype).clamp(min=1)
        return self.conv(x, edge_index, self.coordinates(degrees[edge_index.flip(0).T].rsqrt()))


class SampledSAGEConv(nn.Module):
    """GraphSAGE (Hamilton et al. 2017) with ``mean``, ``max`` (pooling) or ``lstm`` aggregation.

    Training draws fresh neighbours. Evaluation uses them all, but the LSTM one fixed draw.
    """

    def __init__(
        self, in_channels: int, out_channels: int, aggr: str, neighbours: int, bias: bool = True
    ) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.aggr = aggr
        self.conv = SAGEConv(
            in_channels,
            out_channels,
            _StepwiseLSTM(in_channels, in_channels) if aggr == "lstm" else aggr,
            project=aggr == "max",
            bias=bias,
        )

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        if self.training:
            edge_index = sample_neighbours(edge_index, len(x), self.neighbours)
        elif self.aggr == "lstm":
            fixed = generator_for("neighbours")
            edge_index = sample_neighbours(edge_index, len(x), self.neighbours, fixed)
        return self.conv(x, edge_index)


class _StepwiseLSTM(LSTMAggregation):
    """PyG's aggregation, one cell step at a time.

    cuDNN's fused LSTM has no second derivative and oneDNN's has a slow one. Switching them off
    would change flags that all threads share.
    """

    def forward(
        self,
        x: Tensor,
        index: Tensor | None = None,
        ptr: Tensor | None = None,
        dim_size: int | None = None,
        dim: int = -2,
    ) -> Tensor:
        sequences, _ = self.to_dense_batch(x, index, ptr, dim_size, dim)
        lstm = self.lstm
        hidden = memory = x.new_zeros(len(sequences), self.out_channels)
        for step in sequences.unbind(1):
            gates = F.linear(step, lstm.weight_ih_l0, lstm.bias_ih_l0)
            gates = gates + F.linear(hidden, lstm.weight_hh_l0, lstm.bias_hh_l0)
            admit, keep, candidate, emit = gates.chunk(4, dim=1)
            memory = keep.sigmoid() * memory + admit.sigmoid() * candidate.tanh()
            hidden = emit.sigmoid() * memory.tanh()
        return hidden
