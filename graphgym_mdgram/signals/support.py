"""A graph's support set, the common scale that it defines, and its signature."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.signals.descriptors import END, WHOLE, Descriptors

RIDGES = (0.02, 0.3)
STATISTICS = 4 + len(RIDGES)
_LIMIT = 6.0
_NEGLIGIBLE = 0.01


def unordered(rows: Tensor) -> Tensor:
    """``WHOLE + END`` columns that do not tell the two ends apart."""
    whole, one, other = rows.split([WHOLE, END, END], dim=-1)
    return torch.cat([whole, one + other], dim=-1)


def for_both_ends(values: Tensor) -> Tensor:
    """From one value for each descriptor to one for each column of a row."""
    return torch.cat([values, values[..., WHOLE:]], dim=-1)


def describe_graph(
    graph: Graph, groups: Collection[str], folds: int, most: int, negatives: int
) -> tuple["Support", Descriptors]:
    """The support set, of up to ``most`` edges and ``negatives * most`` non-edges; and the
    descriptors of the whole graph.

    An edge is described while it is hidden from the graph, so that it looks like one to predict.
    """
    order = torch.randperm(graph.num_edges, device=graph.device)
    size = min(math.ceil(graph.num_edges / folds), most)
    non_edges, links, others = NonEdges(graph.edges, graph.space), [], []
    parts = order.split(size)[: max(1, round(most / size))]
    count = min(negatives * most // len(parts) + 1, non_edges.size)
    # The smooth signals barely notice very few edges, and building them is most of the work.
    reuse = size < _NEGLIGIBLE * graph.num_edges
    for fold in parts:
        visible = torch.ones_like(order, dtype=torch.bool).index_fill_(0, fold, False)
        describe = Descriptors(graph.with_edges(graph.edges[:, visible]), groups)
        links.append(describe(graph.edges[:, fold]))
        others.append(describe(non_edges.sample(count)))
        if not reuse:
            del describe  # a large graph has no room for two
    if reuse:
        describe.signals |= Descriptors(graph, {"paths"} & set(groups)).signals
    else:
        describe = Descriptors(graph, groups)
    return Support(torch.cat(links), torch.cat(others)), describe


@dataclass(frozen=True)
class Signature:
    """How each descriptor separates a graph's known edges from its non-edges.

    Attributes:
        statistics: ``[..., WHOLE + END, STATISTICS]``: the gaps in mean and in spread, the raw
            mean and spread, and the descriptor's weight in Fisher's discriminant at each ridge.
        offsets: ``[..., 1, len(RIDGES)]``: where those discriminants cross zero.
    """

    statistics: Tensor
    offsets: Tensor


class Support:
    """Examples on the common scale: with both classes weighed alike, mean 0 and variance 1."""

    def __init__(self, links: Tensor, others: Tensor) -> None:
        means, variances = zip(*map(_moments, (links, others)), strict=True)
        gap, mean = means[0] - means[1], (means[0] + means[1]) / 2
        spread = ((variances[0] + variances[1]) / 2 + gap.square() / 4).sqrt() + 0.02
        self.mean, self.spread = for_both_ends(mean), for_both_ends(spread)
        self.links, self.others = self.scaled(links), self.scaled(others)

        classes = [unordered(rows.float()) for rows in (self.links, self.others)]
        centres = [rows.mean(0) for rows in classes]
        within = torch.stack([rows.T.cov(correction=0) for rows in classes]).mean(0)
        ridge = torch.eye(len(within), device=within.device)
        fisher = [
            torch.linalg.solve(within + (r + 10 / len(links)) * ridge, centres[0] - centres[1])
            for r in RIDGES
        ]
        spreads = (variances[0].sqrt() - variances[1].sqrt()) / spread
        statistics = torch.stack(
            [gap / spread, spreads, mean.asinh(), spread.log() / 2, *fisher], 1
        )
        middle = (centres[0] + centres[1])[None] / 2
        self.signature = Signature(statistics, middle @ torch.stack(fisher, 1))

    def scaled(self, rows: Tensor) -> Tensor:
        """Half precision is ample for bounded values, and halves what stays in memory."""
        return ((rows - self.mean) / self.spread).clamp_(-_LIMIT, _LIMIT).half().contiguous()


def _moments(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each descriptor's mean and variance, with both ends pooled."""
    whole, one, other = rows.split([WHOLE, END, END], dim=1)
    parts = [torch.var_mean(part, 0, correction=0) for part in (whole, torch.cat([one, other]))]
    return torch.cat([part[1] for part in parts]), torch.cat([part[0] for part in parts])
