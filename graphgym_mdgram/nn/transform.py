"""Maps from a graph's own feature space to one of a fixed width."""

import torch
from torch import Tensor, nn


class FeatureTransform(nn.Module):
    r"""The network :math:`\varphi_k` of Eq. 4: linear, ReLU, linear."""

    def __init__(self, in_channels: int, hidden_channels: int, out_channels: int) -> None:
        super().__init__()
        self.first = nn.Linear(in_channels, hidden_channels)
        self.second = nn.Linear(hidden_channels, out_channels)
        for linear in (self.first, self.second):
            nn.init.xavier_uniform_(linear.weight)
            nn.init.zeros_(linear.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_())


class UnitCloud(nn.Module):
    """Centres a graph's vectors and fixes their mean variance at one.

    Shrinking to a point lowers every Wasserstein distance, so an unconstrained phi collapses.
    """

    def forward(self, z: Tensor) -> Tensor:
        z = z - z.mean(0)
        return z * (torch.dot(z.flatten(), z.flatten()) / z.numel() + 1e-12).rsqrt()
