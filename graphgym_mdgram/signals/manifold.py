"""Signals from the graph of look-alike nodes, which reaches those that have no known edge."""

import torch
from torch import Tensor
from torch.linalg import vecdot

from graphgym_mdgram.graph.adjacency import Csr, csr, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import both_ways, rows
from graphgym_mdgram.signals.base import Columns, closeness, unit
from graphgym_mdgram.signals.features import FeatureSignals
from graphgym_mdgram.signals.neighbours import nearest
from graphgym_mdgram.signals.spectrum import Spectrum

SEARCHED = 24
LINKED = 12


class Neighbourhoods:
    """Each node's nearest others in a table of unit vectors, and how crowded they are."""

    def __init__(self, view: Tensor) -> None:
        cosines, at = (found[:, 1:] for found in nearest(view, view, SEARCHED + 1))
        self.view = view
        self.radii = torch.stack([cosines[:, :2].mean(1), cosines.mean(1)])
        # A hub is near everything, so discount each candidate by its own radius.
        ranked = (2 * cosines - self.radii[1][at]).topk(min(LINKED, at.size(1))).indices
        self.at = at.gather(1, ranked).int()
        self.hubness = torch.bincount(at[:, :8].flatten(), minlength=len(view)).float().log1p()

    def describe(self, pairs: Tensor) -> Columns:
        cosine, radii = vecdot(*rows(self.view, pairs)), self.radii[:, pairs]
        whole = [2 * cosine - radii[1].sum(0)]
        return whole, [*(closeness(cosine) - closeness(radii)), self.hubness[pairs]]


def joint_matrix(graph: Graph, similar: Tensor) -> Csr:
    """The normalised sum of the known edges, self loops, and links to each node's ``similar``."""
    size, count = similar.shape
    own = torch.arange(size, device=graph.device, dtype=similar.dtype)
    alike = both_ways(torch.stack([own.repeat_interleave(count), similar.flatten()]))
    index = torch.cat([alike, both_ways(graph.edges.to(own.dtype)), own.expand(2, -1)], dim=1)
    by_rank = 0.4 / torch.arange(1, count + 1, device=graph.device)
    weight = torch.cat([by_rank.repeat(2 * size), by_rank.new_ones(2 * graph.num_edges + size)])
    scale = weight.new_zeros(size).index_add_(0, index[0], weight).rsqrt()
    return csr(index, weight * scale[index[0]] * scale[index[1]], size)


class ManifoldSignals:
    def __init__(self, graph: Graph, features: FeatureSignals) -> None:
        self.near = Neighbourhoods(features.twice)
        matrix = joint_matrix(graph, self.near.at)
        spread = smooth(matrix, features.white, 3, 0.2)
        self.far = Neighbourhoods(unit(spread))
        self.spectrum = Spectrum(matrix, 128, [(4, 128), (16, 128), (48, 128)])
        log_degree = graph.degrees().log1p()
        nearby = smooth(matrix, log_degree[:, None], 3)[:, 0]
        self.nodes = torch.stack([spread.norm(dim=1), log_degree[self.near.at].mean(1), nearby])

    def describe(self, pairs: Tensor) -> Columns:
        whole, ends = [closeness(vecdot(*rows(self.far.view, pairs)))], [*self.nodes[:, pairs]]
        for part in (self.near, self.far, self.spectrum):
            more = part.describe(pairs)
            whole, ends = whole + more[0], ends + more[1]
        return whole, ends

    def node_vectors(self) -> list[Tensor]:
        return [self.far.view, self.spectrum.node_vectors()]
