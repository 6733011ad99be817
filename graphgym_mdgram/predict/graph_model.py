"""Any method fitted to a graph of any kind: it scores pairs, and proposes likely ones."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.isolation import isolated
from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.methods.mdgram_plus.method import MDGramPlus
from graphgym_mdgram.methods.restore import Restored
from graphgym_mdgram.progress import Progress
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.signals.base import NOBODY
from graphgym_mdgram.signals.descriptors import Descriptors
from graphgym_mdgram.signals.features import narrowed
from graphgym_mdgram.signals.neighbours import nearest

USUAL_UPDATES = 50
"""For a method that does not say how many are useful."""

_PROPOSING_GROUPS = "degrees", "kernels", "ridge", "lookalikes"
_NEAREST = 64
_BLOCK_PAIRS = 2**18


class GraphModel(Protocol):
    """All pairs and nodes are on the graph's device."""

    @property
    def fitted(self) -> "Fitted | Adapted": ...

    @property
    def breadth(self) -> int:
        """How many times the usual number of candidates its lists need."""

    def covered(self, pairs: Tensor) -> Tensor:
        """The pairs as ``fitted`` numbers them."""

    def log_odds(self, pairs: Tensor) -> Tensor:
        """Of ``pairs [2, P]`` that the graph can have, and that are not known."""

    def propose(self, sources: Tensor) -> list[Tensor]:
        """Lists ``[S, C]`` of likely targets, best first."""


class SelfProposing:
    """An MD-Gram+ with kernels, which knows every kind of graph and finds its own candidates."""

    breadth = 1

    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted

    def covered(self, pairs: Tensor) -> Tensor:
        return pairs

    def log_odds(self, pairs: Tensor) -> Tensor:
        return self.fitted.log_odds(pairs)

    def propose(self, sources: Tensor) -> list[Tensor]:
        return self.fitted.descriptors.propose(sources)


class Adapted:
    """Any other method at work on one graph. It may draw, and change its mode, as it scores."""

    def __init__(
        self, restored: Restored, graph: Graph, updates: int | None, seed: int, progress: Progress
    ) -> None:
        self._restored, self._seed, self._device = restored, seed, graph.device
        self._lock = threading.Lock()
        with self._working("fit"):
            self._adaptation = restored.method.adapt([graph])
            for _ in _updates(self._adaptation.useful_steps, updates, progress):
                self._adaptation.step()

    def log_odds(self, pairs: Tensor) -> Tensor:
        logits = []
        for block in pairs.split(_BLOCK_PAIRS, dim=1):
            with self._working("score"):
                logits.append(self._adaptation.scorer([block])()[0].detach().float())
        return torch.cat(logits)

    def node_vectors(self) -> list[Tensor]:
        with self._working("score"):
            return [table.detach() for table in self._adaptation.node_vectors(0)]

    @contextmanager
    def _working(self, purpose: str) -> Iterator[None]:
        generator = generator_for(self._seed, purpose, device=self._device)
        with self._lock, self._restored.in_use(), isolated(generator):
            yield


class Assisted:
    """A model of undirected graphs, whose candidates come from signals fitted for that alone."""

    breadth = 3  # since those signals are not what it goes by

    def __init__(self, fitted: Fitted | Adapted, graph: Graph, seed: int) -> None:
        self.fitted, self.graph, self.seed = fitted, graph, seed
        self.shift = graph.num_nodes if graph.kind is Kind.DIRECTED else 0

    def covered(self, pairs: Tensor) -> Tensor:
        return torch.stack([pairs[0], pairs[1] + self.shift])

    def log_odds(self, pairs: Tensor) -> Tensor:
        return self.fitted.log_odds(self.covered(pairs))

    def propose(self, sources: Tensor) -> list[Tensor]:
        own = [table[sources] for table in self._nearest]
        if isinstance(self.fitted, Fitted):
            lists = self.fitted.descriptors.propose(sources)
            own += [(targets - self.shift).clamp(min=NOBODY) for targets in lists]
        return self._signals.propose(sources) + own

    @cached_property
    def _signals(self) -> Descriptors:
        generator = generator_for(self.seed, "proposals", device=self.graph.device)
        return Descriptors.fit(narrowed(self.graph, generator), _PROPOSING_GROUPS, generator)

    @cached_property
    def _nearest(self) -> list[Tensor]:
        """Each source's best targets in each table of the method's node vectors."""
        space = self.graph.space
        tables = self.fitted.node_vectors() if isinstance(self.fitted, Adapted) else []
        sides = ((own[: len(space.sources)], own[-len(space.targets) :]) for own in tables)
        return [nearest(*own, _NEAREST)[1].int() + space.targets.start for own in sides]


def without_direction(graph: Graph) -> Graph:
    """A directed graph's bipartite double cover: node ``v`` sends, and ``N + v`` receives."""
    if graph.kind is not Kind.DIRECTED:
        return graph
    size, (sources, targets) = graph.num_nodes, graph.edges
    x = None if graph.x is None else graph.x.repeat(2, 1)
    return Graph(2 * size, torch.stack([sources, targets + size]), x, Kind.TWO_SIDED, size)


def knows_every_kind(method: object) -> bool:
    return isinstance(method, MDGramPlus) and "kernels" in method.settings.groups


def fit_model(
    restored: Restored, graph: Graph, updates: int | None, seed: int, progress: Progress
) -> SelfProposing | Assisted:
    method = restored.method
    if not isinstance(method, MDGramPlus):
        adapted = Adapted(restored, without_direction(graph), updates, seed, progress)
        return Assisted(adapted, graph, seed)
    seen = graph if knows_every_kind(method) else without_direction(graph).undirected()
    adapting = method.start(seen, generator_for(seed, "fit", device=graph.device), progress)
    for _ in _updates(adapting.updates.useful_steps, updates, progress):
        adapting.step()
    return model_of(method, adapting.fitted(), graph, seed)


def model_of(method: object, fitted: Fitted, graph: Graph, seed: int) -> SelfProposing | Assisted:
    return SelfProposing(fitted) if knows_every_kind(method) else Assisted(fitted, graph, seed)


def _updates(useful: float, most: int | None, progress: Progress) -> Iterator[int]:
    if most is None:
        most = int(useful) if math.isfinite(useful) else USUAL_UPDATES
    return iter(progress(range(int(min(useful, most))), "Adapting the model"))
