"""Degrees and short paths, from sparse matrices whose rows have bounded length."""

from dataclasses import dataclass
from typing import Self

import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.sparse_rows import overlaps, strongest, strongest_product
from graphgym_mdgram.signals.base import Fitting, Group, Signals

NEIGHBOURS = 256
"""A hub keeps its neighbours of lowest degree, which say most about it."""
WALK_FANOUT = 32
WALK_ENDS = 64


@dataclass(frozen=True)
class Paths(Group):
    """Rows of ``one_step`` and ``two_steps`` weigh each node on the way by its ``damping``."""

    one_step: sp.csr_array
    two_steps: sp.csr_array
    damping: Tensor  # one over the root of the degree

    @classmethod
    def fit(cls, fitting: Fitting) -> Self:
        graph = fitting.undirected
        damping = (1 / graph.degrees().clamp(min=1)).sqrt()
        noise = torch.empty_like(damping).uniform_(generator=fitting.generator)
        # The noise breaks ties without regard to the order of the nodes.
        preference = sp.diags_array((damping * (1 - 1e-3 * noise)).cpu().numpy())
        one_step = strongest(scipy_adjacency(graph) @ preference, NEIGHBOURS)
        near = strongest(one_step, WALK_FANOUT)
        onwards = sp.diags_array(damping.cpu().numpy()) @ near
        return cls(one_step, strongest_product(near, onwards, WALK_ENDS), damping)

    def describe(self, pairs: Tensor) -> Signals:
        counts = overlaps(self.one_step, self.two_steps, pairs.cpu().numpy())
        common, allocation, three, four = torch.from_numpy(counts).to(pairs.device)
        ends = self.damping[pairs].prod(0)
        # The factors lift typical counts to where the logarithm bends.
        return {
            "common_neighbours": common.log1p(),
            "resource_allocation": (30 * allocation).log1p(),
            "neighbour_cosine": (common * ends).sqrt(),
            "three_edges": (30 * three).log1p(),
            "three_edges_by_degree": (300 * three * ends).log1p(),
            "four_edges": (100 * four).log1p(),
            "four_edges_by_degree": (1000 * four * ends).log1p(),
        }
