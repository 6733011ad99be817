"""Feature similarity: raw, in a metric learned from the known edges, and smoothed over them."""

import torch
from torch import Tensor
from torch.linalg import vecdot

from graphgym_mdgram.graph.adjacency import gcn_matrix, product, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import rows, spread_sample
from graphgym_mdgram.signals.base import Columns, closeness, unit

METRIC_EDGES = 50_000


def inverse_root(samples: Tensor, shrinkage: float) -> Tensor:
    """A map that whitens ``samples``, with their covariance shrunk towards a sphere."""
    values, vectors = torch.linalg.eigh(samples.T @ samples / (len(samples) + 1))
    values = values.clamp(min=0)
    return vectors * (values + shrinkage * values.mean() + 1e-4).rsqrt()


def predicted_degree(x: Tensor, log_degree: Tensor) -> Tensor:
    """Ridge regression, each node's own degree left out, so that it adds what degree lacks."""
    design = torch.cat([x.asinh(), x.norm(dim=1, keepdim=True).log1p()], dim=1)
    design -= design.mean(0)
    width, target = design.size(1), log_degree - log_degree.mean()
    gram = design.T @ design + (width + 0.02 * len(x)) * torch.eye(width, device=x.device)
    solved = design @ torch.linalg.inv(gram)
    leverage = vecdot(solved, design)
    return (solved @ (design.T @ target) - leverage * target) / (1 - leverage)


class FeatureSignals:
    def __init__(self, graph: Graph, x: Tensor) -> None:
        count = min(graph.num_edges, METRIC_EDGES)
        ends = rows(x, graph.edges[:, spread_sample(graph.num_edges, (count,), graph.device)])
        scarcity = x.size(1) / (count + 1)
        # Directions along which linked nodes differ count for less.
        white = x @ inverse_root(ends[0] - ends[1], 0.2 + 2 * scarcity)
        self.length, self.white = white.norm(dim=1), unit(white)
        self._correlate(x, ends, 0.05 + scarcity)
        matrix, degrees = gcn_matrix(graph), graph.degrees()[:, None]
        twice, diffused = smooth(matrix, self.white, 2), smooth(matrix, self.white, 8, 0.1)
        around = product(matrix, self.white) - self.white / (degrees + 1)
        self.raw, self.twice, self.diffused = unit(x), unit(twice), unit(diffused)
        self.around = unit(around) * (degrees > 0)
        lengths = [twice.norm(dim=1), diffused.norm(dim=1), self.length.log1p()]
        oddness = (self.canonical.square() @ self.oddness).log1p()
        self.nodes = torch.stack([*lengths, oddness, predicted_degree(x, degrees[:, 0].log1p())])

    def _correlate(self, x: Tensor, ends: Tensor, shrinkage: float) -> None:
        """Canonical correlations between an edge's ends. Negative ones are heterophily."""
        mean = ends.sum((0, 1)) / (2 * ends.size(1) + 1)
        whiten = inverse_root((ends - mean).flatten(0, 1), shrinkage)
        left, right = (ends - mean) @ whiten
        cross = left.T @ right / (len(left) + 1)
        rho, rotation = torch.linalg.eigh((cross + cross.T) / 2)
        self.canonical, rho = (x - mean) @ (whiten @ rotation), rho.clamp(-0.95, 0.95)
        # The terms of the log likelihood ratio of correlated against independent Gaussians.
        self.attraction = torch.stack([rho.relu(), (-rho).relu()], 1) / (1 - rho**2)[:, None]
        self.oddness = rho**2 / (1 - rho**2)

    def describe(self, pairs: Tensor) -> Columns:
        tables = self.white, self.raw, self.twice, self.diffused, self.around
        white, _, twice, _, around = views = [rows(table, pairs) for table in tables]
        cosines = [vecdot(*view) for view in views]
        left, right = self.length[pairs]
        distance = (left - right).square() + 2 * left * right * (1 - cosines[0]).relu()
        attraction = torch.mul(*rows(self.canonical, pairs)) @ self.attraction
        whole = [*map(closeness, cosines), (distance + 1e-3).log(), *attraction.asinh().T]
        other = white.flip(0)
        across = [closeness(vecdot(view, other)) for view in (twice, around)]
        return whole, [*across, *self.nodes[:, pairs]]

    def node_vectors(self) -> list[Tensor]:
        return [self.diffused]
