"""All the groups of signals, fitted to one graph."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple, Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind, PairSpace
from graphgym_mdgram.progress import Progress, silent
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.signals.algebra import is_sparse
from graphgym_mdgram.signals.attributes import NonLinks, Recency, Weights
from graphgym_mdgram.signals.base import COSTLY_NODES, Fitting, Group, Signals, prefixed
from graphgym_mdgram.signals.candidates import useful_depths
from graphgym_mdgram.signals.degrees import Degrees
from graphgym_mdgram.signals.direction import Direction
from graphgym_mdgram.signals.features import Features
from graphgym_mdgram.signals.kernels import Kernels
from graphgym_mdgram.signals.layout import Layout
from graphgym_mdgram.signals.lookalikes import Lookalikes
from graphgym_mdgram.signals.low_rank import LowRank
from graphgym_mdgram.signals.manifold import Manifold
from graphgym_mdgram.signals.paths import Paths
from graphgym_mdgram.signals.ridge import Ridge
from graphgym_mdgram.signals.spectrum import Spectrum

GROUPS: dict[str, type[Group]] = {
    "paths": Paths,
    "degrees": Degrees,
    "spectrum": Spectrum,
    "features": Features,
    "manifold": Manifold,
    "kernels": Kernels,
    "ridge": Ridge,
    "low_rank": LowRank,
    "lookalikes": Lookalikes,
    "direction": Direction,
    "weights": Weights,
    "recency": Recency,
    "non_links": NonLinks,
}
"""A signal's full name is its group's, a full stop, and its own. New groups go last."""

_FITTED_FIRST = "features", "manifold"  # the order of fitting fixes each group's random draws
_SPARED_A_CATALOGUE = "paths", "ridge"  # its lists could spare the spectrum too, but not its AUC
LARGE_SIDE = 10_000
_BLOCK_PAIRS = {"cpu": 40_000, "cuda": 2**17}


@dataclass(frozen=True)
class Descriptors:
    space: PairSpace
    groups: dict[str, Group]
    depths: dict[str, list[int]] | None = field(default=None, kw_only=True)
    """How much of each of a group's lists is proposed, if not all."""

    @classmethod
    def fit(
        cls,
        graph: Graph,
        names: Collection[str],
        generator: torch.Generator | None,
        progress: Progress = silent,
        earlier: Collection[Group] = (),
    ) -> Self:
        """Those of the named groups for which the graph has the input.

        ``earlier`` groups have seen no edge that this graph lacks.
        """
        fitting = Fitting(graph, generator, {type(own): own for own in earlier})
        in_order = [name for name in dict.fromkeys([*_FITTED_FIRST, *GROUPS]) if name in names]
        for name in progress(in_order, "Describing the graph"):
            fitting.shared(GROUPS[name].fit)
        groups = {name: fitting.shared(kind.fit) for name, kind in GROUPS.items() if name in names}
        return cls(graph.space, {name: own for name, own in groups.items() if own is not None})

    def head_start(self, is_nearly_all: bool) -> "HeadStart":
        """What a fit to more edges can use. It holds none of the other groups' memory."""
        kept = {name: own for name, own in self.groups.items() if is_nearly_all and own.smooth}
        return HeadStart(kept, [own for own in self.groups.values() if own.resumes], self.depths)

    def signals(self, pairs: Tensor) -> Signals:
        if not self.space.ordered:
            pairs = torch.stack([pairs.amin(0), pairs.amax(0)])
        signals = Signals()
        for name, group in self.groups.items():
            signals |= prefixed(f"{name}.", group.describe(pairs))
        return signals

    def rows(self, pairs: Tensor, layout: Layout) -> Tensor:
        """``[P, layout.width]``, the same for both orders of an unordered pair."""
        parts = [layout.rows(self.signals(block)) for block in blocks(pairs)]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def propose(self, sources: Tensor) -> list[Tensor]:
        proposals = []
        for name, group in self.groups.items():
            lists = group.propose(sources)
            if self.depths is not None:
                depths = self.depths[name]
                lists = [own[:, :depth] for own, depth in zip(lists, depths, strict=True)]
            proposals += lists
        return proposals

    def rationed(self, hidden: Tensor) -> Self:
        """Proposing most from the lists that find most of the ``hidden`` edges."""
        sources = self.space.listed(hidden)[0].unique()
        lists = {name: group.propose(sources) for name, group in self.groups.items()}
        flat = [own for of_group in lists.values() for own in of_group]
        depths = iter(useful_depths(flat, sources, self.space, hidden) if flat else [])
        return replace(
            self, depths={name: [next(depths) for _ in own] for name, own in lists.items()}
        )


class HeadStart(NamedTuple):
    """``kept`` groups stand as they are, and ``earlier`` ones are gone on from."""

    kept: dict[str, Group]
    earlier: list[Group]
    depths: dict[str, list[int]] | None

    def fit(
        self,
        graph: Graph,
        names: Collection[str],
        generator: torch.Generator | None,
        progress: Progress,
    ) -> Descriptors:
        fresh = Descriptors.fit(
            graph, set(names) - self.kept.keys(), generator, progress, self.earlier
        )
        groups = fresh.groups | self.kept
        in_order = {name: groups[name] for name in GROUPS if name in groups}
        return Descriptors(graph.space, in_order, depths=self.depths)


def worth_fitting(graph: Graph, names: Collection[str]) -> list[str]:
    """``names``, less those that cost much and add little on such a graph."""
    is_catalogue = (
        graph.kind is Kind.TWO_SIDED
        and min(len(graph.space.sources), len(graph.space.targets)) >= LARGE_SIDE
        and graph.num_nodes <= COSTLY_NODES
        and is_sparse(graph)
    )
    spared = _SPARED_A_CATALOGUE if is_catalogue and "low_rank" in names else ()
    return [name for name in names if name not in spared]


def blocks(pairs: Tensor) -> tuple[Tensor, ...]:
    """Few enough at a time to bound memory, and enough for PyTorch to use its threads."""
    return pairs.split(_BLOCK_PAIRS.get(pairs.device.type, _BLOCK_PAIRS["cpu"]), dim=1)


def group_of(signal: str) -> str:
    return signal.partition(".")[0]


@cache
def all_signals() -> Layout:
    """Every signal that there is, found by describing a graph that has every kind of input."""
    nodes = torch.arange(6, device="cpu")
    ring = torch.stack([nodes, nodes.roll(1)])
    empty = Graph(len(nodes), ring[:, :0], nodes.float().cos()[:, None], Kind.DIRECTED)
    graph = empty.with_rows(ring, weights=nodes, times=nodes, non_links=ring.flip(0))
    return Layout.of(Descriptors.fit(graph, GROUPS, generator_for("signals")).signals(ring))
