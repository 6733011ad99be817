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


def autoencode(x: Tensor, width: int) -> Tensor:
    """The codes of the best linear autoencoder for centred ``x``, at unit mean variance.

    Its optimum has a closed form: the leading principal subspace, in any basis. No information
    is lost when ``width`` is at least that of ``x``. The basis is random, as training leaves it.
    """
    kept = min(width, x.size(1))
    components = torch.linalg.eigh(x.T @ x).eigenvectors[:, -kept:]
    basis = nn.init.orthogonal_(x.new_empty(kept, width))
    return UnitCloud()(x @ (components @ basis))
