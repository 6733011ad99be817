"""Feature similarity: raw, in a metric learned from the known edges, and smoothed over them."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.linalg import vecdot

from graphgym_mdgram.graph.adjacency import gcn_matrix, product, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import rows, spread_sample
from graphgym_mdgram.isolation import Isolated
from graphgym_mdgram.signals.base import (
    Fitting,
    Group,
    Signals,
    affordable,
    at_ends,
    closeness,
    eigenpairs,
    unit,
)
from graphgym_mdgram.signals.lookups import cosines, dots

MAX_WIDTH = 256
METRIC_EDGES = 50_000
_MAX_CORRELATION = 0.95


def narrowed(graph: Graph, generator: torch.Generator | None) -> Graph:
    """The graph with very wide features replaced by their leading principal components."""
    width = affordable(MAX_WIDTH, graph.num_nodes)
    if graph.x is None or graph.x.size(1) <= width:
        return graph
    with Isolated(generator):  # svd_lowrank takes no generator
        axes = torch.svd_lowrank(graph.x, min(width, graph.num_nodes))[2]
    x = graph.x @ axes
    return replace(graph, x=x / x.std())


def inverse_root(samples: Tensor, shrinkage: float) -> Tensor:
    """A map that whitens ``samples``, with their covariance shrunk towards a sphere."""
    values, vectors = eigenpairs(samples.T @ samples / (len(samples) + 1))
    values = values.clamp(min=0)
    return vectors * (values + shrinkage * values.mean() + 1e-4).rsqrt()


def predicted_degree(x: Tensor, log_degree: Tensor) -> Tensor:
    """Ridge regression, each node's own degree left out, so that it adds what degree lacks."""
    design = torch.cat([x.asinh(), x.norm(dim=1, keepdim=True).log1p()], dim=1)
    design -= design.mean(0)
    target = log_degree - log_degree.mean()
    gram = design.T @ design
    gram.diagonal().add_(design.size(1) + 0.02 * len(x))
    solved = design @ torch.linalg.inv(gram)
    leverage = vecdot(solved, design)
    return (solved @ (design.T @ target) - leverage * target) / (1 - leverage)


def canonical_variates(x: Tensor, ends: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """``x`` along the directions in which an edge's ``ends [2, E, F]`` correlate, and how much.

    Negative correlations are heterophily.
    """
    mean = ends.sum((0, 1)) / (2 * ends.size(1) + 1)
    whiten = inverse_root((ends - mean).flatten(0, 1), shrinkage)
    left, right = (ends - mean) @ whiten
    cross = left.T @ right / (len(left) + 1)
    correlations, rotation = eigenpairs((cross + cross.T) / 2)
    return (x - mean) @ (whiten @ rotation), correlations.clamp(-_MAX_CORRELATION, _MAX_CORRELATION)


@dataclass(frozen=True)
class Features(Group):
    smooth = True

    views: dict[str, Tensor]  # unit vectors
    length: Tensor  # of the whitened features
    variates: Tensor
    attraction: Tensor  # [2, F]: each variate's weight if like attracts like, and unlike
    by_node: dict[str, Tensor]

    @classmethod
    def fit(cls, fitting: Fitting) -> Self | None:
        graph = fitting.undirected
        if (x := graph.x) is None:
            return None
        count = min(graph.num_edges, METRIC_EDGES)
        sample = spread_sample(graph.num_edges, (count,), graph.device, fitting.generator)
        ends = rows(x, graph.edges[:, sample])
        scarcity = x.size(1) / (count + 1)

        # Directions along which linked nodes differ count for less.
        whitened = x @ inverse_root(ends[0] - ends[1], 0.2 + 2 * scarcity)
        length, whitened = whitened.norm(dim=1), unit(whitened)
        matrix, degrees = gcn_matrix(graph), graph.degrees()[:, None]
        smoothed = smooth(matrix, whitened, 2)
        diffused = smooth(matrix, whitened, 8, restart=0.1)
        neighbours = product(matrix, whitened) - whitened / (degrees + 1)
        views = {
            "whitened": whitened,
            "raw": unit(x),
            "smoothed": unit(smoothed),
            "diffused": unit(diffused),
            "neighbours": unit(neighbours) * (degrees > 0),
        }

        # The terms of the log likelihood ratio of correlated against independent Gaussians.
        variates, rho = canonical_variates(x, ends, 0.05 + scarcity)
        attraction = torch.stack([rho.relu(), (-rho).relu()]) / (1 - rho**2)
        by_node = {
            "smoothed_norm": smoothed.norm(dim=1),
            "diffused_norm": diffused.norm(dim=1),
            "whitened_norm": length.log1p(),
            "mahalanobis": (variates.square() @ (rho**2 / (1 - rho**2))).log1p(),
            "predicted_degree": predicted_degree(x, degrees[:, 0].log1p()),
        }
        return cls(views, length, variates, attraction, by_node)

    def describe(self, pairs: Tensor) -> Signals:
        angles = {name: cosines(view, pairs) for name, view in self.views.items()}
        left, right = self.length[pairs]
        distance = (left - right).square() + 2 * left * right * (1 - angles["whitened"]).relu()
        alike, unlike = dots(self.variates, self.variates, pairs, self.attraction).asinh()

        def to_other(name: str) -> Tensor:
            view, other = self.views[name], self.views["whitened"]
            return torch.stack([cosines(view, own, other) for own in (pairs, pairs.flip(0))])

        return {
            **{f"{name}_cosine": closeness(cosine) for name, cosine in angles.items()},
            "distance": (distance + 1e-3).log(),
            "homophily": alike,
            "heterophily": unlike,
            "smoothed_to_other": closeness(to_other("smoothed")),
            "neighbours_to_other": closeness(to_other("neighbours")),
            **at_ends(self.by_node, pairs),
        }
