"""NDCG and recall of an adaptation's lists, from its scores of every candidate."""

import time
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.tasks import Target
from graphgym_mdgram.methods.base import Adaptation
from graphgym_mdgram.seeding import generator_for, seeded

LIST_METRICS = ("ndcg", "recall")
PAIRS_AT_ONCE = 2**18


class ListScoring:
    """Judges the first ``k`` links of up to ``max_nodes`` nodes of each target, or of all if 0.

    Attributes:
        seconds: The time spent here, which is no part of a method's time to adapt.
    """

    def __init__(
        self, adaptation: Adaptation, targets: Sequence[Target], k: int, max_nodes: int, seed: int
    ) -> None:
        self.adaptation = adaptation
        self.targets = targets
        self.k = k
        self.max_nodes = max_nodes or None
        self.seed = seed
        self.seconds = 0.0

    def validation_figures(self, task: int) -> dict[str, float]:
        """Test edges stay among the candidates, since selection must not know them."""
        target = self.targets[task]
        figures = self._figures(task, target.graph, target.val.positives)
        return {f"val_{name}": value for name, value in figures.items()}

    def test_figures(self, task: int) -> dict[str, float]:
        """Validation edges are no candidates, so that a list loses nothing by finding them."""
        target = self.targets[task]
        seen = canonical(torch.cat([target.graph.edges, target.val.positives], dim=1))
        return self._figures(task, target.graph.with_edges(seen), target.test_edges)

    def _figures(self, task: int, excluded: Graph, hidden: Tensor) -> dict[str, float]:
        start = time.perf_counter()
        generator = generator_for(self.seed, "listed nodes", self.targets[task].name)
        links = HiddenLinks(excluded, hidden, self.max_nodes, generator)
        with seeded(self.seed, "lists"):
            means = links.judge_rows(partial(self._rows, task), self.k).means()
        self.seconds += time.perf_counter() - start
        return {name: means[name] for name in LIST_METRICS}

    def _rows(self, task: int, sources: Tensor) -> Tensor:
        graph = self.targets[task].graph
        nodes = torch.arange(graph.num_nodes, device=graph.device)
        pairs = torch.cartesian_prod(sources, nodes).T
        allowed = graph.space.allows(pairs)
        blocks = pairs[:, allowed].split(PAIRS_AT_ONCE, dim=1)
        scores = torch.cat([self._scores(task, block) for block in blocks])
        return scores.new_zeros(len(allowed)).masked_scatter(allowed, scores).view(len(sources), -1)

    def _scores(self, task: int, pairs: Tensor) -> Tensor:
        """A scorer wants pairs of every graph, so the others get a single one."""
        wanted = [target.val.positives[:, :1] for target in self.targets]
        wanted[task] = pairs
        return self.adaptation.scorer(wanted)()[task].detach()
