"""MD-Gram+, this project's extension. ``docs/mdgram_plus.md`` describes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from graphgym_mdgram.datasets.generated import generate, random_recipe
from graphgym_mdgram.evaluation.metrics import mean_auc
from graphgym_mdgram.graph.graph import Graph, to_device
from graphgym_mdgram.graph.pairs import count_pairs
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import Adaptation, MetaLearner, Method, PerGraph
from graphgym_mdgram.methods.episodes import PairSampler
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.pair_network import PairNetwork, logits
from graphgym_mdgram.seeding import seeded
from graphgym_mdgram.settings import Settings, option
from graphgym_mdgram.signals.descriptors import GROUPS, Descriptors, narrowed
from graphgym_mdgram.signals.support import Signature, Support, describe_graph

_QUERY_POOL = 2048


@dataclass(frozen=True)
class MDGramPlusSettings(Settings):
    group = "mdgram_plus"

    paths: bool = option(True, "Signals from degrees, common neighbours and short paths.")
    spectrum: bool = option(True, "Signals from the known edges' leading eigenvectors.")
    features: bool = option(True, "Signals from raw, whitened and smoothed features.")
    manifold: bool = option(True, "Signals from the graph of look-alike nodes.")
    gating: bool = option(True, "Let the graph's signature gate the network.")
    hidden: int = option(32, "Width of the MLP.", at_least=1)
    dropout: float = option(0.3, "Share of descriptors hidden from a task.", at_least=0, below=1)
    folds: int = option(5, "Known edges are hidden and described in this many parts.", at_least=2)
    support_edges: int = option(
        4096, "The most known edges in a target's support set.", test_time=True, at_least=1
    )
    negatives: int = option(4, "Its non-edges, as a multiple of that bound.", at_least=1)
    source_edges: int = option(1024, "The same bound for a meta-training task.", at_least=1)
    resplits: int = option(
        1, "Further tasks from each source graph, with 5% to 90% of edges known.", at_least=0
    )
    generated_tasks: int = option(48, "Further tasks from random generated domains.", at_least=0)
    outer_steps: int = option(20, "Outer steps an epoch.", at_least=1)
    lr_scale: float = option(2.0, "Outer rate, as a multiple of `optim.base_lr`.", above=0)
    batch_tasks: int = option(6, "Tasks in an outer step.", at_least=1)
    episode_edges: int = option(
        192, "Edges, and as many non-edges, in its support and query sets.", at_least=1
    )


class MDGramPlus(Method[MDGramPlusSettings]):
    reads = ()
    settings_type = MDGramPlusSettings

    def __init__(self, settings: MDGramPlusSettings, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.network = PairNetwork(settings.hidden, settings.gating, settings.dropout)
        self.groups = [group for group in GROUPS if getattr(settings, group)]

    def describe(self, graph: Graph, most: int) -> tuple[Support, Descriptors]:
        s = self.settings
        return describe_graph(narrowed(graph), self.groups, s.folds, most, s.negatives)

    def meta_learner(self, sources: Sequence[Source]) -> MetaLearner:
        return _Learner(self, sources)

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        most = self.settings.support_edges
        return _Adaptation([_Fit(self.network, *self.describe(graph, most)) for graph in graphs])


class _Head:
    """One graph's head, and the Newton steps that adapt it to that graph's support set."""

    def __init__(self, network: PairNetwork, support: Support) -> None:
        self.network, self.support, self.weights = network, support, network.head.detach()
        self.examples = [self._inputs(rows) for rows in (support.links, support.others)]

    @torch.no_grad()
    def _inputs(self, rows: Tensor) -> Tensor:
        return self.network.eval()(rows, self.support.signature)

    @torch.no_grad()
    def step(self) -> None:
        links, others = self.examples
        self.weights = self.network.newton_step(self.weights, links, others, len(links))

    def score(self, rows: Tensor) -> Tensor:
        return torch.cat([logits(self._inputs(block), self.weights) for block in rows.split(2**12)])


class _Fit(_Head):
    def __init__(self, network: PairNetwork, support: Support, describe: Descriptors) -> None:
        super().__init__(network, support)
        self.describe = describe

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]:
        rows = [self.support.scaled(self.describe(block)) for block in pairs.split(2**17, dim=1)]
        return lambda: torch.cat([self.score(block) for block in rows])


class _Adaptation(PerGraph):
    fits: Sequence[_Fit]
    useful_steps = 10  # Newton's method has converged by then

    def node_vectors(self, task: int) -> list[Tensor]:
        return self.fits[task].describe.node_vectors()


@dataclass(frozen=True)
class _Task:
    """Rows of a pool of query edges and of non-edges, and of any validation pairs."""

    support: Support
    links: Tensor
    others: Tensor
    val: Tensor | None


class _Learner(MetaLearner):
    """Lowers the query loss both before and after a Newton step, differentiating through it."""

    def __init__(self, method: MDGramPlus, sources: Sequence[Source]) -> None:
        super().__init__()
        self.method, self.sources, self.seed = method, sources, torch.initial_seed()
        self.lr_scale = method.settings.lr_scale

    def _task(self, graph: Graph, query: Tensor, val: Tensor | None = None) -> _Task:
        support, describe = self.method.describe(graph, self.method.settings.source_edges)
        sampler = PairSampler(query, graph.num_nodes, torch.cat([graph.edges, query], dim=1))
        links, others = support.scaled(describe(sampler.draw(1, _QUERY_POOL)[0])).chunk(2)
        return _Task(support, links, others, None if val is None else support.scaled(describe(val)))

    @cached_property
    def source_tasks(self) -> list[_Task]:
        with seeded(self.seed, "sources"):
            return [self._task(s.graph, s.query, s.val.pairs) for s in self.sources]

    @cached_property
    def tasks(self) -> list[_Task]:
        """Describing pairs is most of the work, so the tasks are drawn once and then reused."""
        settings, rng = self.method.settings, np.random.default_rng(self.seed)
        whole = [s.graph.with_edges(torch.cat([s.graph.edges, s.query], 1)) for s in self.sources]
        graphs, tasks = whole * settings.resplits, list(self.source_tasks)
        while len(graphs) < len(whole) * settings.resplits + settings.generated_tasks:
            graph = generate(random_recipe(rng, int(60 * 25 ** rng.random() ** 0.5)), rng)
            if 20 <= graph.num_edges < count_pairs(graph.num_nodes) / 4:
                graphs.append(to_device(graph, whole[0].device))
        with seeded(self.seed, "tasks"):
            for graph in graphs:
                known, query = graph.without(1 - rng.choice([0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9]))
                tasks += [self._task(known, query)] if known.num_edges else []
        return tasks

    def epoch(self, optimizer: Optimizer) -> dict[str, Tensor]:
        settings, figures = self.method.settings, []
        for _ in range(settings.outer_steps):
            chosen = torch.randint(len(self.tasks), (settings.batch_tasks,), device="cpu").tolist()
            losses, after = self._losses([self.tasks[index] for index in chosen])
            optimizer.zero_grad()
            losses.log().mean().backward()  # easy and hard tasks count alike, by relative gain
            optimizer.step()
            figures.append(torch.stack([losses.detach().mean() / 2, mean_auc(after)]))
        return dict(zip(("loss", "auc"), torch.stack(figures).mean(0), strict=True))

    def _losses(self, tasks: list[_Task]) -> tuple[Tensor, Tensor]:
        network, count = self.method.network.train(), self.method.settings.episode_edges
        drawn = [
            pool[torch.randint(len(pool), (count,), device=pool.device)]
            for task in tasks
            for pool in (task.support.links, task.support.others, task.links, task.others)
        ]
        signatures = [task.support.signature for task in tasks]
        signature = Signature(
            torch.stack([s.statistics for s in signatures]),
            torch.stack([s.offsets for s in signatures]),
        )
        inputs = network(torch.cat(drawn).view(len(tasks), 4 * count, -1), signature)
        links, others, query = inputs.split([count, count, 2 * count], dim=1)
        adapted = network.newton_step(network.head.expand(len(tasks), -1), links, others, count)
        scores = torch.stack([logits(query, network.head), logits(query, adapted)])
        labels = (torch.arange(2 * count, device=scores.device) < count).float().expand_as(scores)
        losses = F.binary_cross_entropy_with_logits(scores, labels, reduction="none")
        return losses.mean(2).sum(0) + 0.01, scores[1]

    def validate(self) -> list[Tensor]:
        scores = []
        for task in self.source_tasks:
            head = _Head(self.method.network, task.support)
            for _ in range(3):
                head.step()
            assert task.val is not None
            scores.append(head.score(task.val))
        return scores
