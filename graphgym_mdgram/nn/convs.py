"""Convolutions that PyG lacks, or has only in part. Each maps ``(x, edge_index)`` to ``x``."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.backends import cudnn, mkldnn
from torch_geometric.nn import GMMConv, SAGEConv, SimpleConv, TAGConv
from torch_geometric.utils import degree

from graphgym_mdgram.seeding import seeded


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


def sample_neighbours(edge_index: Tensor, num_nodes: int, count: int) -> Tensor:
    """``count`` incoming edges of each node that has any, with replacement, sorted by target."""
    order = (edge_index[1] * num_nodes + edge_index[0]).argsort()
    degrees = degree(edge_index[1], num_nodes, torch.long)
    starts, sizes = (degrees.cumsum(0) - degrees)[degrees > 0], degrees[degrees > 0]
    draws = torch.randint(2**31, (len(sizes), count), device=edge_index.device)
    return edge_index[:, order[(starts[:, None] + draws % sizes[:, None]).flatten()]]


class SampledSAGEConv(nn.Module):
    """GraphSAGE (Hamilton et al. 2017) with ``mean``, ``max`` (pooling) or ``lstm`` aggregation.

    Training draws fresh neighbours. Evaluation uses them all, but the LSTM one fixed draw.
    """

    def __init__(
        self, in_channels: int, out_channels: int, aggr: str, neighbours: int, bias: bool = True
    ) -> None:
        super().__init__()
        self.neighbours, self.recurrent = neighbours, aggr == "lstm"
        self.conv = SAGEConv(in_channels, out_channels, aggr, project=aggr == "max", bias=bias)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        if self.training or self.recurrent:
            with nullcontext() if self.training else seeded("neighbours"):
                edge_index = sample_neighbours(edge_index, len(x), self.neighbours)
        if not self.recurrent:
            return self.conv(x, edge_index)
        # cuDNN's fused LSTM has no second derivative, and oneDNN's has a slow one.
        with cudnn.flags(enabled=False), mkldnn.flags(enabled=False, allow_tf32=None):
            return self.conv(x, edge_index)
