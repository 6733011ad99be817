"""One Wasserstein critic for each task (Eqs. 7, 8 and 11), all trained together."""

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.transport.clouds import Clouds

SLOPE = 0.2
ACTIVATIONS = {"cpu": 2**20, "cuda": 2**27}
"""Entries of one layer's activations held at once."""


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies in bfloat16; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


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
        self.clip, self.parameters = clip, [*self.weights, *self.biases]
        fast = bfloat16 and has_bfloat16(like.nodes.device)
        self.ascent_dtype = torch.bfloat16 if fast else like.nodes.dtype
        for parameter in self.parameters:
            parameter.grad = torch.zeros_like(parameter)
        self.optimizer = torch.optim.Adam(self.parameters, learning_rate, maximize=True, fused=True)

    def distance(self, clouds: Clouds, centre: Clouds) -> Tensor:
        """Eq. 8 for each task, differentiable in ``clouds``."""
        nodes, edges, signs = _inputs(clouds, centre)
        hidden = _hidden(nodes, edges, self.weights, self.biases)[-1]
        return (signs @ hidden @ self.weights[-1]).flatten()

    @torch.no_grad()
    def ascend(self, clouds: Clouds, centre: Clouds, steps: int) -> None:
        """Eq. 11 with Adam. Weights and their updates keep full precision."""
        nodes, edges, signs = (part.to(self.ascent_dtype) for part in _inputs(clouds, centre))
        budget = ACTIVATIONS.get(nodes.device.type, ACTIVATIONS["cpu"])
        stride = max(1, budget // (signs.numel() * self.biases[0].size(-1)))
        for _ in range(steps):
            for start in range(0, len(nodes), stride):
                tasks = slice(start, start + stride)
                self._write_gradients(nodes[tasks], edges[tasks], signs, tasks)
            self.optimizer.step()
            for parameter in self.parameters:
                parameter.clamp_(-self.clip, self.clip)

    def _write_gradients(self, nodes: Tensor, edges: Tensor, signs: Tensor, tasks: slice) -> None:
        """The gradient of :meth:`distance`, by hand: it needs no graph and few buffers."""
        weights = [weight[tasks].to(nodes.dtype) for weight in self.weights]
        biases = [bias[tasks].to(nodes.dtype) for bias in self.biases]
        grads = [p.grad[tasks] for p in self.parameters if p.grad is not None]
        hidden = _hidden(nodes, edges, weights, biases)
        grads[len(biases)].copy_((signs @ hidden[-1]).mT)
        delta = signs.mT * weights[-1].mT
        for layer in reversed(range(len(biases))):
            delta = torch.ops.aten.leaky_relu_backward(delta, hidden[layer], SLOPE, True)
            grads[len(weights) + layer].copy_(delta.sum(1, keepdim=True))
            if layer:
                grads[layer].copy_(hidden[layer - 1].mT @ delta)
                delta = delta @ weights[layer].mT
        at_nodes, at_edges = delta.split([nodes.size(1), edges.size(1)], dim=1)
        grads[0].copy_(torch.baddbmm((nodes.mT @ at_nodes).repeat(1, 2, 1), edges.mT, at_edges))


def _inputs(clouds: Clouds, centre: Clouds) -> tuple[Tensor, Tensor, Tensor]:
    """Each task's vectors beside the barycenter's, and their weights ``[1, rows]`` in Eq. 8."""
    stacks, signs = [], []
    for own, shared in ((clouds.nodes, centre.nodes), (clouds.edges, centre.edges)):
        stacks.append(torch.cat([own, shared.expand(len(own), -1, -1)], dim=1))
        for sign, count in ((1, own.size(1)), (-1, len(shared))):
            signs.append(own.new_full((1, count), sign / max(count, 1)))
    return stacks[0], stacks[1], torch.cat(signs, dim=1)


def _hidden(
    nodes: Tensor, edges: Tensor, weights: list[Tensor], biases: list[Tensor]
) -> list[Tensor]:
    top, bottom = weights[0].chunk(2, dim=1)  # z || z meets both halves, so add them first
    first = torch.cat([nodes @ (top + bottom), edges @ weights[0]], dim=1)
    hidden = [F.leaky_relu_(first.add_(biases[0]), SLOPE)]
    for weight, bias in zip(weights[1:-1], biases[1:], strict=True):
        hidden.append(F.leaky_relu_((hidden[-1] @ weight).add_(bias), SLOPE))
    return hidden
