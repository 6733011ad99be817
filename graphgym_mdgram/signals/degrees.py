"""How well each end and its surroundings are connected."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from graphgym_mdgram.evaluation.rivals import links_received
from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.signals.base import Fitting, Group, Signals, at_ends

POPULAR = 32


@dataclass(frozen=True)
class Degrees(Group):
    component: Tensor
    by_node: dict[str, Tensor]
    popular: Tensor  # the targets with most links

    @classmethod
    def fit(cls, fitting: Fitting) -> Self:
        graph, adjacency = fitting.graph, scipy_adjacency(fitting.undirected)
        degree = np.diff(adjacency.indptr).astype(np.float32)
        share = 1 / np.maximum(degree, 1)
        around = adjacency @ np.log1p(degree) * share
        _, component = connected_components(adjacency, directed=False)
        component_size = np.bincount(component)[component]
        by_node = {
            "degree": np.log1p(degree),
            "isolated": degree == 0,
            "neighbours_degree": around,
            "second_neighbours_degree": adjacency @ around * share,
            "attention": np.log1p(adjacency @ share),
            "component_size": np.log(component_size) / np.log(graph.num_nodes + 1),
        }
        device = graph.device
        return cls(
            torch.from_numpy(component).to(device),
            {name: torch.from_numpy(own).to(device).float() for name, own in by_node.items()},
            most_popular(links_received(graph)),
        )

    def describe(self, pairs: Tensor) -> Signals:
        one, other = self.component[pairs]
        return {"same_component": (one == other).float(), **at_ends(self.by_node, pairs)}

    def propose(self, sources: Tensor) -> list[Tensor]:
        return [self.popular.expand(len(sources), -1)]


def most_popular(demand: Tensor) -> Tensor:
    return demand.argsort(descending=True, stable=True)[:POPULAR].clone()
