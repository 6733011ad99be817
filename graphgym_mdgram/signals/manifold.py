"""Signals from the graph of look-alike nodes, which reaches those that have no known edge."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, csr, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import both_ways
from graphgym_mdgram.signals.base import Fitting, Group, Signals, at_ends, closeness, prefixed, unit
from graphgym_mdgram.signals.features import Features
from graphgym_mdgram.signals.lookups import cosines
from graphgym_mdgram.signals.neighbours import nearest
from graphgym_mdgram.signals.spectrum import Walk, Walks

SEARCHED = 24
LINKED = 12
_HUB_RANKS = 8
_WALKS = Walk(4, 128), Walk(16, 128), Walk(48, 128)


@dataclass(frozen=True)
class Neighbourhoods:
    """Each node's nearest others in a table of unit vectors, and how crowded they are."""

    view: Tensor
    similar: Tensor  # [N, LINKED]
    inner_radius: Tensor  # the mean cosine to the nearest two
    outer_radius: Tensor  # and to all that were searched
    hubness: Tensor

    @classmethod
    def fit(cls, view: Tensor) -> Self:
        nearness, found = (part[:, 1:] for part in nearest(view, view, SEARCHED + 1))
        outer_radius = nearness.mean(1)
        # A hub is near everything, so discount each candidate by its own radius.
        best = (2 * nearness - outer_radius[found]).topk(min(LINKED, found.size(1))).indices
        chosen = torch.bincount(found[:, :_HUB_RANKS].flatten(), minlength=len(view))
        similar = found.gather(1, best).int()
        return cls(view, similar, nearness[:, :2].mean(1), outer_radius, chosen.float().log1p())

    def describe(self, pairs: Tensor) -> Signals:
        cosine = cosines(self.view, pairs)
        return {
            "local_cosine": 2 * cosine - self.outer_radius[pairs].sum(0),
            "inner_standing": closeness(cosine) - closeness(self.inner_radius[pairs]),
            "outer_standing": closeness(cosine) - closeness(self.outer_radius[pairs]),
            "hubness": self.hubness[pairs],
        }


def joint_matrix(graph: Graph, similar: Tensor) -> Csr:
    """The normalised sum of the known edges, self loops, and links to each node's ``similar``."""
    size, count = similar.shape
    own = torch.arange(size, device=graph.device, dtype=similar.dtype)
    alike = both_ways(torch.stack([own.repeat_interleave(count), similar.flatten()]))
    index = torch.cat([alike, both_ways(graph.edges.to(own.dtype)), own.expand(2, -1)], dim=1)
    by_rank = 0.4 / torch.arange(1, count + 1, device=graph.device, dtype=torch.float32)
    weight = torch.cat([by_rank.repeat(2 * size), by_rank.new_ones(2 * graph.num_edges + size)])
    scale = weight.new_zeros(size).index_add_(0, index[0], weight).rsqrt()
    return csr(index, weight * scale[index[0]] * scale[index[1]], size)


@dataclass(frozen=True)
class Manifold(Group):
    smooth = True

    near: Neighbourhoods  # by the smoothed features
    far: Neighbourhoods  # by the features once they have spread over the joint graph
    walks: Walks
    by_node: dict[str, Tensor]

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        if (features := fitting.shared(Features.fit)) is None:
            return None
        near = Neighbourhoods.fit(features.views["smoothed"])
        matrix = joint_matrix(fitting.undirected, near.similar)
        spread = smooth(matrix, features.views["whitened"], 3, restart=0.2)
        log_degree = fitting.undirected.degrees().log1p()
        by_node = {
            "spread_norm": spread.norm(dim=1),
            "similar_degree": log_degree[near.similar].mean(1),
            "nearby_degree": smooth(matrix, log_degree[:, None], 3)[:, 0],
        }
        far = Neighbourhoods.fit(unit(spread))
        return cls(near, far, Walks.fit(matrix, _WALKS, fitting), by_node)

    def describe(self, pairs: Tensor) -> Signals:
        return {
            "spread_cosine": closeness(cosines(self.far.view, pairs)),
            **at_ends(self.by_node, pairs),
            **prefixed("near_", self.near.describe(pairs)),
            **prefixed("far_", self.far.describe(pairs)),
            **self.walks.describe(pairs),
        }

    def propose(self, sources: Tensor) -> list[Tensor]:
        return [self.near.similar[sources], self.far.similar[sources]]
