"""The backbone interface: one GNN layer, run on every task with that task's own weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.linear import affine

Weights = dict[str, Tensor]
"""Parameters by name, each with a leading dimension over the tasks."""


class Film(NamedTuple):
    """A feature-wise linear modulation of a layer's output. Both parts are ``[T, 1, C]``."""

    scale: Tensor
    shift: Tensor


def task_weights(module: nn.Module, tasks: int) -> Weights:
    """Every task's view of the parameters that learn; gradients flow back to the module."""
    learning = ((name, p) for name, p in module.named_parameters() if p.requires_grad)
    return {name: p.expand(tasks, *p.shape) for name, p in learning}


def modulate(x: Tensor, film: Film | None) -> Tensor:
    return x if film is None else x * film.scale + film.shift


def modulated_affine(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, film: Film | None = None
) -> Tensor:
    """``x [T, N, A] @ weight [A, B] + bias [1, B]``; the last two may be given for each task."""
    if film is not None:  # modulating the weights is the same, and far less work
        weight = weight * film.scale
        bias = film.shift if bias is None else modulate(bias, film)
    return affine(x, _each(weight, len(x)), None if bias is None else _each(bias, len(x)))


def _each(matrix: Tensor, tasks: int) -> Tensor:
    return matrix if matrix.dim() == 3 else matrix.expand(tasks, -1, -1)


def task_linear(linear: Any, x: Tensor, film: Film | None = None) -> Tensor:
    """Each task's copy of a linear module with a bias, on ``x [T, N, A]``."""
    return modulated_affine(x, linear.weight.mT, linear.bias[..., None, :], film)


class Backbone(nn.Module):
    """A layer to call through ``functional_call`` with :data:`Weights`.

    Its ``forward(prepared, batch, film)`` gives ``[T, N, C]``, modulated if there is a ``film``.
    """

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        """The work that needs no weights. For the first layer, once serves every inner step."""
        return x


BackboneFactory = Callable[[int, int], Backbone]


class BatchedGCN(Backbone):
    r""":math:`P X W + b` for all tasks in one sparse and one batched product."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_channels, out_channels)))
        self.bias = nn.Parameter(torch.zeros(1, out_channels))

    def prepare(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return batch.propagate(x)

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        return modulated_affine(prepared, self.weight, self.bias, film)


class Batched(Backbone):
    """A GraphGym layer's own parameters, applied to all tasks at once by a subclass.

    It holds the layer as ``PerTask`` does, so that either loads the other's weights.
    """

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    @property
    def conv(self) -> Any:
        """The convolution that the GraphGym layer wraps."""
        return self.layer.model
