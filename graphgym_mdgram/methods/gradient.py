"""MAML over any link network: the engine of MD-Gram and of its baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from graphgym_mdgram.evaluation.metrics import mean_auc
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import Adaptation, MetaLearner, Method
from graphgym_mdgram.methods.episodes import EpisodeSampler
from graphgym_mdgram.methods.fine_tuning import FineTuneSettings, FineTuning
from graphgym_mdgram.methods.inner_loop import InnerLoop, inner_loop
from graphgym_mdgram.methods.inputs import FixedInputs, Inputs
from graphgym_mdgram.nn.autoencoder import ENCODERS
from graphgym_mdgram.nn.batch import GraphBatch, chunks
from graphgym_mdgram.nn.link import LinkNetwork
from graphgym_mdgram.settings import option, redefault


@dataclass(frozen=True)
class PretrainSettings(FineTuneSettings):
    episode_edges: int = option(
        512, "Edges, and as many non-edges, in a support or a query set.", at_least=1
    )
    outer_steps: int = option(5, "Outer steps an epoch, each on all sources.", at_least=1)
    outer_clip: float = option(5.0, "Bound on the norm of the outer gradient.", above=0)
    lr_scale: float = option(1.0, "Outer rate, as a multiple of `optim.base_lr`.", above=0)

    @property
    def inner(self) -> InnerLoop:
        return InnerLoop()


@dataclass(frozen=True)
class MamlSettings(PretrainSettings):
    outer_steps: int = redefault(PretrainSettings, "outer_steps", 1)
    inner_steps: int = option(10, "Inner steps t on the support set.", at_least=0)
    inner_lr: float = option(0.005, "Rate of the inner steps (alpha 2).", above=0)
    inner_clip: float = option(10.0, "Bound on the norm of a task's inner gradient.", above=0)
    second_order: bool = option(True, "Differentiate through the inner steps.")

    @property
    def inner(self) -> InnerLoop:
        return InnerLoop(self.inner_steps, self.inner_lr, self.second_order, self.inner_clip)


S = TypeVar("S", bound=FineTuneSettings)


class GradientMethod(Method[S]):
    """A method that fine-tunes :attr:`network` on the target."""

    network: LinkNetwork[Any]

    def inputs(self, graphs: Sequence[Graph]) -> Inputs:
        """By default, an autoencoder equalises the feature widths."""
        features = [node_features(graph) for graph in graphs]
        fit_encoder = ENCODERS[self.settings.autoencoder]
        return FixedInputs(features, [fit_encoder(x, self.settings.dim) for x in features])

    def meta_learner(self, sources: Sequence[Source]) -> MetaLearner | None:
        return Maml(self, sources) if isinstance(self.settings, PretrainSettings) else None

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        return FineTuning(self.network, self.settings, graphs, self.inputs(graphs))


class Maml(MetaLearner):
    """Algorithm 1 without the transport, which a subclass adds through :meth:`penalty`."""

    def __init__(
        self, method: GradientMethod[Any], sources: Sequence[Source], chunk_nodes: int | None = None
    ) -> None:
        super().__init__()
        self.method = method
        self.sources = list(sources)
        self.settings: PretrainSettings = method.settings
        self.lr_scale = self.settings.lr_scale
        self.inner = self.settings.inner
        self.graphs = [source.graph for source in sources]
        self.inputs = method.inputs(self.graphs)
        self.chunks = chunks(self.graphs, chunk_nodes)
        self.samplers = [
            EpisodeSampler(
                GraphBatch([self.graphs[task] for task in tasks]),
                self.settings.episode_edges,
                method.network.noise_channels,
                [sources[task].query for task in tasks],
            )
            for tasks in self.chunks
        ]

    def penalty(self, embeddings: list[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """A term to add to the mean query loss, and figures to log."""
        return embeddings[0].new_zeros(()), {}

    def query_loss(self, x: Tensor, sampler: EpisodeSampler) -> tuple[Tensor, Tensor]:
        """The sum of a batch's query losses after the inner loop, and the logits, edges first."""
        network = self.method.network
        *support, query = sampler.draw(max(self.inner.steps, 1), with_query=True)
        context = network.context(x, sampler.batch)
        weights = inner_loop(network, context, support, self.inner)
        return network.loss(weights, context, query, support[-1])

    def backward(self) -> dict[str, Tensor]:
        """Accumulate the gradient of Eq. 14 over the task count, one batch of tasks at a time.

        Each batch's graph is freed before the next is built. Its gradient stops at the embeddings,
        and one last pass takes all of those, with the penalty's, through the feature maps.
        """
        embeddings = self.inputs()
        penalty, figures = self.penalty(embeddings)
        loss = penalty.detach()
        reached = [(penalty, torch.ones_like(penalty))]  # each with the loss's gradient there
        logits = []
        for tasks, sampler in zip(self.chunks, self.samplers, strict=True):
            x = sampler.batch.pad([embeddings[task] for task in tasks])
            detached = x.detach().requires_grad_(x.requires_grad)
            total, batch_logits = self.query_loss(detached, sampler)
            logits.append(batch_logits.detach())
            share = total / len(self.sources)
            share.backward()
            loss = loss + share.detach()
            if detached.grad is not None:
                reached.append((x, detached.grad))
        if reached := [(tensor, grad) for tensor, grad in reached if tensor.requires_grad]:
            tensors, grads = zip(*reached, strict=True)
            torch.autograd.backward(tensors, grads)
        return {"loss": loss, "auc": mean_auc(torch.cat(logits)), **figures}

    def epoch(self, optimizer: Optimizer) -> dict[str, Tensor]:
        for _ in range(self.settings.outer_steps):
            optimizer.zero_grad()
            figures = self.backward()
            nn.utils.clip_grad_norm_(self.parameters(), self.settings.outer_clip)
            optimizer.step()
        return figures

    def validate(self) -> list[Tensor]:
        network = self.method.network
        scores = {}
        with torch.no_grad():
            embeddings = self.inputs()
        for tasks, sampler in zip(self.chunks, self.samplers, strict=True):
            support = sampler.draw(max(self.inner.steps, 1))
            with torch.no_grad():
                x = sampler.batch.pad([embeddings[task] for task in tasks])
                context = network.context(x, sampler.batch)
            weights = inner_loop(network, context, support, self.inner._replace(second_order=False))
            predict = network.frozen_predictor(weights, context, support[-1])
            for place, task in enumerate(tasks):
                scores[task] = predict(place, self.sources[task].val.pairs)
        return [scores[task] for task in range(len(self.sources))]
