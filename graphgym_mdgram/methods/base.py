"""The interface that every method implements."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.settings import Settings

S = TypeVar("S", bound=Settings)

Scorer = Callable[[], list[Tensor]]
"""Scores fixed pairs of each graph with the model as it is at the time of the call."""


class Adaptation:
    """A method at work on some graphs, of which it has seen the known edges alone."""

    useful_steps: float = math.inf
    """After this many, :meth:`step` changes nothing."""

    def step(self) -> None:
        """Take one update on every graph."""
        raise NotImplementedError

    def scorer(self, pairs: Sequence[Tensor]) -> Scorer:
        """Prepare to score one ``[2, P]`` tensor for each graph. Higher means more likely."""
        raise NotImplementedError

    def node_vectors(self, task: int) -> list[Tensor]:
        """Tables ``[N, C]`` whose inner products hint at a graph's links, for top-K retrieval."""
        return []


class Fit(Protocol):
    """A model of one graph."""

    def step(self) -> None: ...

    def scorer(self, pairs: Tensor) -> Callable[[], Tensor]: ...


class PerGraph(Adaptation):
    """The adaptation of a method that fits each graph on its own."""

    def __init__(self, fits: Sequence[Fit]) -> None:
        self.fits = fits

    def step(self) -> None:
        for fit in self.fits:
            fit.step()

    def scorer(self, pairs: Sequence[Tensor]) -> Scorer:
        scorers = [fit.scorer(own) for fit, own in zip(self.fits, pairs, strict=True)]
        return torch.no_grad()(lambda: [score() for score in scorers])


class MetaLearner(nn.Module):
    """A method's meta-training on given sources. Its parameters include the method's."""

    lr_scale = 1.0
    """The outer learning rate, as a multiple of the optimizer's own."""

    def epoch(self, optimizer: Optimizer) -> dict[str, Tensor]:
        """Train for an epoch; return ``loss``, the query sets' ``auc`` and other scalars to log."""
        raise NotImplementedError

    def validate(self) -> list[Tensor]:
        """Adapt to each source, and score its ``val.pairs``."""
        raise NotImplementedError


class Method(nn.Module, Generic[S]):
    """Its ``state_dict`` is all that passes from meta-training to an unseen domain."""

    settings_type: ClassVar[type[Settings]]

    reads: ClassVar[tuple[str, ...] | None] = None
    """All of GraphGym's keys, or groups, that it uses through its parts or directly.

    A run refuses changes to the others. With ``None``, a rehearsal on tiny graphs finds them.
    """

    def __init__(self, settings: S, parts: Parts) -> None:
        super().__init__()
        self.settings, self.parts = settings, parts

    @classmethod
    def for_signals(cls, settings: S, parts: Parts, signals: dict[str, list[str]]) -> Self:
        """The method that the weights of a saved model fit, given the :attr:`signals` it lists."""
        return cls(settings, parts)

    @property
    def signals(self) -> dict[str, list[str]]:
        """The names of the signals that its weights stand for, if it reads any."""
        return {}

    def meta_learner(self, sources: Sequence[Source]) -> MetaLearner | None:
        """``None`` for a method that learns nothing from other domains."""
        return None

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        raise NotImplementedError

    def diagnostics(self, examples: Mapping[str, Graph]) -> dict[str, Any]:
        """JSON to store beside the results, given one graph of each domain."""
        return {}
