"""One Wasserstein critic for each task (Eqs. 7, 8 and 11), all trained together."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.transport.clouds import Clouds

SLOPE = 0.2
ACTIVATIONS = {"cpu": 2**19, "cuda": 2**27}
"""Entries of one layer's activations held at once. On a CPU they then stay in the cache."""

_CPU_FLAGS = Path("/proc/cpuinfo")  # Linux's. PyTorch 2.6 has no public way to ask.


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies in bfloat16; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return _CPU_FLAGS.exists() and "avx512_bf16" in _CPU_FLAGS.read_text()


class Critics:
    """Freshly initialised MLPs with leaky ReLUs, kept Lipschitz by clipping their weights."""

    def __init__(
        self,
        like: Clouds,
        width: int,
        layers: int,
        clip: float,
        learning_rate: float,
        bfloat16: bool = False,
    ) -> None:
        tasks, _, dim = like.nodes.shape
        shapes = [(2 * dim, width)] + [(width, width)] * (layers - 1) + [(width, 1)]
        self.weights = [like.nodes.new_empty(tasks, *s).uniform_(-clip, clip) for s in shapes]
        self.biases = [like.nodes.new_zeros(tasks, 1, width) for _ in range(layers)]
        self.clip = clip
        self.parameters = [*self.weights, *self.biases]
        fast = bfloat16 and has_bfloat16(like.nodes.device)
        self.ascent_dtype = torch.bfloat16 if fast else like.nodes.dtype
        for parameter in self.parameters:
            parameter.grad = torch.zeros_like(parameter)
        self.optimizer = torch.optim.Adam(self.parameters, learning_rate, maximize=True, fused=True)

    def distance(self, clouds: Clouds, centre: Clouds) -> Tensor:
        """Eq. 8 for each task, differentiable in ``clouds``."""
        means = [
            signs @ _hidden(x, self.weights, self.biases)[-1]
            for x, signs in _signed_vectors(clouds, centre)
        ]
        return (torch.stack(means).sum(0) @ self.weights[-1]).flatten()

    @torch.no_grad()
    def ascend(self, clouds: Clouds, centre: Clouds, steps: int) -> None:
        """Eq. 11 with Adam. Weights and their updates keep full precision."""
        blocks = list(self._blocks(clouds, centre))
        for _ in range(steps):
            self.optimizer.zero_grad(set_to_none=False)
            parameters = [parameter.to(self.ascent_dtype) for parameter in self.parameters]
            for tasks, x, signs in blocks:
                self._add_gradients([p[tasks] for p in parameters], x, signs, tasks)
            self.optimizer.step()
            for parameter in self.parameters:
                parameter.clamp_(-self.clip, self.clip)

    def _blocks(self, clouds: Clouds, centre: Clouds) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some tasks, some of their vectors, and those vectors' signs."""
        budget = ACTIVATIONS.get(clouds.nodes.device.type, ACTIVATIONS["cpu"])
        rows = max(1, budget // self.biases[0].size(-1))
        for whole in _signed_vectors(clouds, centre):
            x, signs = (part.to(self.ascent_dtype) for part in whole)
            tasks_at_once = max(1, rows // x.size(1))
            pieces = math.ceil(x.size(1) / rows)
            for start in range(0, len(x), tasks_at_once):
                tasks = slice(start, start + tasks_at_once)
                for block in zip(x[tasks].chunk(pieces, 1), signs.chunk(pieces, 1), strict=True):
                    yield tasks, *block

    def _add_gradients(self, own: list[Tensor], x: Tensor, signs: Tensor, tasks: slice) -> None:
        """The gradient of :meth:`distance`, by hand: it needs no graph and few buffers."""
        depth = len(self.biases)
        weights, biases = own[:-depth], own[-depth:]
        grads = [p.grad[tasks] for p in self.parameters if p.grad is not None]
        hidden = _hidden(x, weights, biases)
        grads[depth] += (signs @ hidden[-1]).mT
        delta = signs.mT * weights[-1].mT
        for layer in reversed(range(depth)):
            is_positive = hidden[layer].gt_(0)  # 0 or 1, over values that are no longer needed
            delta = (delta * SLOPE).lerp_(delta, is_positive)
            grads[depth + 1 + layer] += delta.sum(1, keepdim=True)
            if layer:
                grads[layer] += hidden[layer - 1].mT @ delta
                delta = delta @ weights[layer].mT
        _by_copy(grads[0], x).add_((delta.mT @ x).mT[:, None])


def _signed_vectors(clouds: Clouds, centre: Clouds) -> Iterator[tuple[Tensor, Tensor]]:
    """For nodes, then edges: each task's vectors and the barycenter's, with weights for Eq. 8."""
    for own, shared in ((clouds.nodes, centre.nodes), (clouds.edges, centre.edges)):
        if len(shared):
            plus = own.new_full((1, own.size(1)), 1 / own.size(1))
            minus = own.new_full((1, len(shared)), -1 / len(shared))
            signs = torch.cat([plus, minus], dim=1)
            yield torch.cat([own, shared.expand(len(own), -1, -1)], dim=1), signs


def _by_copy(first: Tensor, x: Tensor) -> Tensor:
    """The first layer as one block for an edge vector, or as two for the ``z || z`` of a node."""
    return first.unflatten(1, (-1, x.size(2)))


def _hidden(x: Tensor, weights: list[Tensor], biases: list[Tensor]) -> list[Tensor]:
    hidden = [x]
    for weight, bias in zip([_by_copy(weights[0], x).sum(1), *weights[1:-1]], biases, strict=True):
        hidden.append(F.leaky_relu_((hidden[-1] @ weight).add_(bias), SLOPE))
    return hidden[1:]
