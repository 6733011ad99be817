"""The interface between a link-prediction network and the loops that train it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.nn.backbone import Backbone, BackboneFactory, BatchedGCN, Weights
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.decoders import Decoder, InnerProduct
from graphgym_mdgram.nn.gating import GSGating
from graphgym_mdgram.nn.transform import FeatureTransform

C = TypeVar("C")


def link_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean loss on edges plus the mean loss on as many non-edges, as in PyG's ``GAE``."""
    return 2 * F.binary_cross_entropy_with_logits(logits, labels)


def feature_transform(graph: Graph, x: Tensor, hidden: int, out_channels: int) -> nn.Module:
    """Phi for one graph's features ``x``. This one, of Eq. 4, does not look at the edges."""
    return FeatureTransform(x.size(1), hidden, out_channels)


@dataclass(frozen=True)
class Parts:
    """The exchangeable pieces of a model. Under GraphGym they come from its registries."""

    transform: Callable[[Graph, Tensor, int, int], nn.Module] = feature_transform
    backbone: BackboneFactory = BatchedGCN
    gating: Callable[[Backbone, int], Backbone] | None = GSGating
    decoder: Callable[[int], Decoder] = InnerProduct
    activation: Callable[[], nn.Module] = nn.ReLU
    loss: Callable[[Tensor, Tensor], Tensor] = link_loss
    hidden: int = 32
    layers: int = 2
    dropout: float = 0.0
    drop_edge: float = 0.0
    drop_per_layer: bool = False


@dataclass(frozen=True)
class Examples:
    """One step's draws: ``pairs [2, T, 2M]``, edges first, and ``noise [T, N, C]``."""

    pairs: Tensor
    noise: Tensor

    @property
    def labels(self) -> Tensor:
        _, tasks, count = self.pairs.shape
        is_edge = torch.arange(count, device=self.pairs.device) < count // 2
        return is_edge.to(self.noise.dtype).expand(tasks, -1)


class LinkNetwork(nn.Module, Generic[C]):
    """A network whose every task has weights of its own, and a context of type ``C``."""

    noise_channels = 0
    """Standard normal numbers that a loss needs for each node."""

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.link_loss = parts.loss

    def context(self, x: Tensor, batch: GraphBatch) -> C:
        raise NotImplementedError

    def initial_weights(self, context: C) -> Weights:
        raise NotImplementedError

    def forward(
        self, weights: Weights, context: C, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor | float]:
        """Logits ``[T, 2M]``, and a penalty summed over tasks. Prototypes come from ``support``."""
        raise NotImplementedError

    def loss(
        self, weights: Weights, context: C, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor]:
        """The sum of the tasks' losses, and the logits."""
        logits, penalty = self(weights, context, examples, support)
        return self.link_loss(logits, examples.labels) * len(logits) + penalty, logits

    def predictor(
        self, weights: Weights, context: C, support: Examples
    ) -> Callable[[int, Tensor], Tensor]:
        """A function from a task's place in the batch and pairs ``[2, P]`` to logits."""
        raise NotImplementedError

    def frozen_predictor(
        self, weights: Weights, context: C, support: Examples
    ) -> Callable[[int, Tensor], Tensor]:
        """:meth:`predictor` without dropout or gradients."""
        with self.frozen():
            predict = self.predictor(weights, context, support)
        return self.frozen()(predict)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """No dropout and no gradients meanwhile."""
        self.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.train()

    def node_vectors(self, weights: Weights, context: C) -> list[Tensor]:
        """Tables ``[T, N, C]`` whose inner products are the logits, if there are such."""
        return []
