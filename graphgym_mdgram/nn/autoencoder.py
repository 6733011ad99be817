"""Autoencoders that bring a graph's features to a fixed width, for methods that have no phi."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.nn.transform import UnitCloud

TRAINING_STEPS = 200
BATCH_NODES = 256
LEARNING_RATE = 0.005


class FixedLinear(nn.Module):
    """``x @ weight + bias``. Both are buffers: a checkpoint stores them, no optimizer sees them."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight.detach())
        self.register_buffer("bias", bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


def linear_encoder(x: Tensor, width: int) -> nn.Module:
    """The encoder of the best linear autoencoder for centred ``x``.

    Its optimum has a closed form: the leading principal subspace, in any basis. No information
    is lost when ``width`` is at least that of ``x``. The basis is random, as training leaves it.
    """
    kept = min(width, x.size(1))
    # On the CPU, because cuSOLVER can fail to converge on features of low rank.
    components = torch.linalg.eigh((x.T @ x).cpu()).eigenvectors[:, -kept:].to(x.device)
    basis = nn.init.orthogonal_(x.new_empty(kept, width))
    return FixedLinear(components @ basis, x.new_zeros(width))


def relu_encoder(x: Tensor, width: int) -> nn.Module:
    """A linear map and a ReLU, trained with a linear decoder on the squared error."""
    encoder = nn.Linear(x.size(1), width, device=x.device, dtype=x.dtype)
    decoder = nn.Linear(width, x.size(1), device=x.device, dtype=x.dtype)
    autoencoder = nn.Sequential(encoder, nn.ReLU(), decoder)
    optimizer = torch.optim.Adam(autoencoder.parameters(), LEARNING_RATE, fused=True)
    with torch.enable_grad():
        for nodes in torch.randint(len(x), (TRAINING_STEPS, BATCH_NODES), device=x.device):
            batch = x[nodes]
            optimizer.zero_grad()
            F.mse_loss(autoencoder(batch), batch).backward()
            optimizer.step()
    return nn.Sequential(FixedLinear(encoder.weight.T.contiguous(), encoder.bias), nn.ReLU())


ENCODERS: dict[str, Callable[[Tensor, int], nn.Module]] = {
    "linear_scaled": lambda x, width: nn.Sequential(linear_encoder(x, width), UnitCloud()),
    "relu": relu_encoder,
    "relu_scaled": lambda x, width: nn.Sequential(relu_encoder(x, width), UnitCloud()),
}
"""From a graph's features and a width to its fitted encoder, by the value of ``autoencoder``."""
