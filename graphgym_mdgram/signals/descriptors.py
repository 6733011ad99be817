"""All groups of signals as one row of numbers for each pair."""

from collections.abc import Collection
from dataclasses import replace

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.signals.base import Signals, affordable
from graphgym_mdgram.signals.features import FeatureSignals
from graphgym_mdgram.signals.manifold import ManifoldSignals
from graphgym_mdgram.signals.paths import PathSignals
from graphgym_mdgram.signals.spectrum import SpectralSignals

GROUPS = {"paths": (8, 6), "spectrum": (14, 2), "features": (8, 7), "manifold": (9, 11)}
"""How many descriptors a group has of the whole pair, and from each end."""

WHOLE, END = (sum(counts) for counts in zip(*GROUPS.values(), strict=True))
"""A row holds ``WHOLE`` descriptors, then ``END`` from one end, then ``END`` from the other."""

MAX_WIDTH = 256
_BLOCK = {"cpu": 2**12, "cuda": 2**17}


def narrowed(graph: Graph) -> Graph:
    """The graph with very wide features replaced by their leading principal components."""
    width = affordable(MAX_WIDTH, graph.num_nodes)
    if graph.x is None or graph.x.size(1) <= width:
        return graph
    x = graph.x @ torch.svd_lowrank(graph.x, min(width, graph.num_nodes))[2]
    return replace(graph, x=x / x.std())


class Descriptors:
    """Built once for a graph, in near-linear time. A group that is off or has no input gives 0."""

    def __init__(self, graph: Graph, groups: Collection[str]) -> None:
        self.signals: dict[str, Signals] = {}
        if graph.x is not None and {"features", "manifold"} & set(groups):
            features = FeatureSignals(graph, graph.x)
            if "features" in groups:
                self.signals["features"] = features
            if "manifold" in groups:
                self.signals["manifold"] = ManifoldSignals(graph, features)
        if "paths" in groups:
            self.signals["paths"] = PathSignals(graph)
        if "spectrum" in groups:
            self.signals["spectrum"] = SpectralSignals(graph)

    def __call__(self, pairs: Tensor) -> Tensor:
        """``[P, WHOLE + 2 END]``, the same for ``(u, v)`` and ``(v, u)``."""
        pairs = torch.stack([pairs.amin(0), pairs.amax(0)])
        blocks = pairs.split(_BLOCK.get(pairs.device.type, _BLOCK["cpu"]), dim=1)
        return torch.cat([self._describe(block) for block in blocks])

    def node_vectors(self) -> list[Tensor]:
        return [table for signals in self.signals.values() for table in signals.node_vectors()]

    def _describe(self, pairs: Tensor) -> Tensor:
        whole: list[Tensor] = []
        ends: list[Tensor] = []
        zeros = torch.zeros(pairs.shape, device=pairs.device)
        for group, (of_whole, of_end) in GROUPS.items():
            absent = [zeros[0]] * of_whole, [zeros] * of_end
            columns = self.signals[group].describe(pairs) if group in self.signals else absent
            whole, ends = whole + columns[0], ends + columns[1]
        return torch.cat([torch.stack(whole), *torch.stack(ends, dim=1)]).T
