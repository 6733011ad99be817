"""MD-Gram+ as a method."""

from collections.abc import Sequence
from typing import Self

import torch

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import Adaptation, MetaLearner, Method, PerGraph
from graphgym_mdgram.methods.mdgram_plus.fit import Adapting
from graphgym_mdgram.methods.mdgram_plus.folds import Sizes, effort
from graphgym_mdgram.methods.mdgram_plus.learner import Learner
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings
from graphgym_mdgram.methods.mdgram_plus.support import describe_graph
from graphgym_mdgram.methods.mdgram_plus.updates import Updates
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.pair_network import PairNetwork
from graphgym_mdgram.progress import Progress, silent
from graphgym_mdgram.signals.descriptors import all_signals, group_of
from graphgym_mdgram.signals.features import narrowed
from graphgym_mdgram.signals.layout import Layout

_LIST_STEPS = 60


class MDGramPlus(Method[MDGramPlusSettings]):
    settings_type = MDGramPlusSettings
    reads = ()

    def __init__(
        self, settings: MDGramPlusSettings, parts: Parts, layout: Layout | None = None
    ) -> None:
        super().__init__(settings, parts)
        if not settings.groups:
            raise InputError("mdgram_plus needs at least one group of signals switched on.")
        if layout is None:
            names = all_signals().names
            wanted = {name for name in names if group_of(name) in settings.weighted_groups}
            layout = all_signals().among(wanted)
        self.network = PairNetwork(layout, settings.hidden, settings.gating)

    @classmethod
    def for_signals(
        cls, settings: MDGramPlusSettings, parts: Parts, signals: dict[str, list[str]]
    ) -> Self:
        return cls(settings, parts, Layout(**signals))

    @property
    def signals(self) -> dict[str, list[str]]:
        return vars(self.network.layout)

    def meta_learner(self, sources: Sequence[Source]) -> MetaLearner:
        return Learner(self, self.network, self.settings, sources)

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        fits = [self.start(graph, None) for graph in graphs]
        adaptation = PerGraph(fits)
        adaptation.useful_steps = max(fit.updates.useful_steps for fit in fits)
        return adaptation

    @torch.no_grad()
    def start(
        self, graph: Graph, generator: torch.Generator | None, progress: Progress = silent
    ) -> Adapting:
        """A graph of any kind before its first update. It draws from ``generator`` alone."""
        settings, graph = self.settings, narrowed(graph, generator)
        sizes = Sizes.for_target(graph, settings)
        layout = self.network.layout
        support, descriptors = describe_graph(
            graph, settings.groups, layout, sizes, generator, progress
        )
        scorer = self.network.specialise(
            support.scale.layout, support.signature, graph.space.ordered
        )
        list_steps = round(_LIST_STEPS * effort(graph))
        updates = Updates(scorer, support.examples, list_steps, settings.finetune_lr, generator)
        return Adapting(descriptors, support, updates)
