"""Fine-tuning any link network on the target graphs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.base import Adaptation, Scorer
from graphgym_mdgram.methods.episodes import EpisodeSampler
from graphgym_mdgram.methods.inputs import Inputs
from graphgym_mdgram.nn.autoencoder import ENCODERS
from graphgym_mdgram.nn.backbone import Weights
from graphgym_mdgram.nn.batch import GraphBatch, chunks
from graphgym_mdgram.nn.link import Examples, LinkNetwork
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class FineTuneSettings(Settings):
    dim: int = option(256, "Width d of the common feature space.", at_least=1)
    autoencoder: str = option(
        "linear_scaled",
        "What brings features to that width where there is no phi: linear in closed form, or "
        "trained with a ReLU. `_scaled` centres and scales the codes, which the paper does not.",
        choices=tuple(ENCODERS),
    )
    latent: int = option(16, "Width of a node's code.", at_least=1)
    finetune_lr: float = option(0.01, "Adam's rate on the target.", test_time=True, above=0)
    finetune_edges: int = option(
        4096,
        "Known edges, and as many non-edges, in an update on the target.",
        test_time=True,
        at_least=1,
    )


class FineTuning(Adaptation):
    """Adam on each graph's copy of the weights, jointly with its feature map if that learns."""

    def __init__(
        self,
        network: LinkNetwork[Any],
        settings: FineTuneSettings,
        graphs: Sequence[Graph],
        inputs: Inputs,
    ) -> None:
        self.network = network
        self.inputs = inputs
        self.chunks = chunks(graphs)
        self.batches = [GraphBatch([graphs[task] for task in tasks]) for tasks in self.chunks]
        self.samplers = [
            EpisodeSampler(batch, settings.finetune_edges, self.network.noise_channels)
            for batch in self.batches
        ]
        self.map_parameters = list(inputs.parameters())
        self.contexts = self._contexts()
        self.weights = [
            {name: w.detach().clone().requires_grad_() for name, w in start.items()}
            for start in map(self.network.initial_weights, self.contexts)
        ]
        self.examples = [sampler.draw(1)[0] for sampler in self.samplers]
        self.tuned = [
            *self.map_parameters,
            *(w for weights in self.weights for w in weights.values()),
        ]
        self.optimizer = torch.optim.Adam(self.tuned, settings.finetune_lr, fused=True)
        self._predictors: list[Callable[[int, Tensor], Tensor]] = []

    def _contexts(self) -> list[Any]:
        with torch.set_grad_enabled(bool(self.map_parameters)):
            embeddings = self.inputs()
            return [
                self.network.context(batch.pad([embeddings[task] for task in tasks]), batch)
                for tasks, batch in zip(self.chunks, self.batches, strict=True)
            ]

    def step(self) -> None:
        self.optimizer.zero_grad()
        for weights, context, examples in self._states():
            self.network.loss(weights, context, examples, examples)[0].backward(inputs=self.tuned)
        self.optimizer.step()
        self.examples = [sampler.draw(1)[0] for sampler in self.samplers]
        self._predictors = []
        if self.map_parameters:
            self.contexts = self._contexts()

    def _states(self) -> Iterable[tuple[Weights, Any, Examples]]:
        return zip(self.weights, self.contexts, self.examples, strict=True)

    def scorer(self, pairs: Sequence[Tensor]) -> Scorer:
        def score() -> list[Tensor]:
            if not self._predictors:
                self._predictors = [
                    self.network.frozen_predictor(*state) for state in self._states()
                ]
            scores = {
                task: predict(place, pairs[task])
                for tasks, predict in zip(self.chunks, self._predictors, strict=True)
                for place, task in enumerate(tasks)
            }
            return [scores[task] for task in range(len(pairs))]

        return score

    def node_vectors(self, task: int) -> list[Tensor]:
        chunk = next(i for i, tasks in enumerate(self.chunks) if task in tasks)
        with self.network.frozen():
            x = self.network.node_vectors(self.weights[chunk], self.contexts[chunk])
        return [self.batches[chunk].unpad(table)[self.chunks[chunk].index(task)] for table in x]
