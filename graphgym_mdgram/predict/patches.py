"""Signals of a graph that has grown a little: the costly ones are fitted anew only near the change.

A patch is the subgraph around a changed node. It answers for that node's pairs within it. Every
other pair keeps the signals of the last whole fit, with a similar old node in place of a new one.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.predict.padded import gaps_last
from graphgym_mdgram.signals.base import NOBODY, Signals, unit
from graphgym_mdgram.signals.descriptors import Descriptors
from graphgym_mdgram.signals.features import narrowed

PATCH_NODES = 1000
CHEAP_GROUPS = "paths", "degrees", "spectrum"
"""Together a small part of a fit, so they are fitted to the whole graph again."""

# These measure a node against the whole graph, of which a patch is no fair sample.
_OF_THE_WHOLE_GRAPH = (
    "features.predicted_degree",
    "manifold.far_hubness",
    "manifold.near_hubness",
)
_OF_A_LOOKALIKE = "manifold.walk"  # without edges, a node walks just as its stand-in does
_OWNED_TARGETS = 16
_HOPS = 4
_RESTART = 0.3
_LOOKALIKES = 64
_LOOKALIKE_SHARE = 0.3  # of the walk's start, beside 1 for the node itself


@dataclass(frozen=True)
class Patch:
    nodes: Tensor  # sorted
    is_owned: Tensor  # for each of them, whether the patch answers for its pairs
    descriptors: Descriptors
    has_edges: bool  # whether its own nodes have any

    @property
    def deferred(self) -> tuple[str, ...]:
        """How the names begin of the signals that it leaves to the last whole fit."""
        return _OF_THE_WHOLE_GRAPH if self.has_edges else (*_OF_THE_WHOLE_GRAPH, _OF_A_LOOKALIKE)

    def places(self, nodes: Tensor) -> Tensor:
        """Each node's number in the subgraph, or ``NOBODY``."""
        at = torch.searchsorted(self.nodes, nodes.contiguous()).clamp_(max=len(self.nodes) - 1)
        return at.where(self.nodes[at] == nodes, NOBODY)


@dataclass(frozen=True)
class Patched(Descriptors):
    """``groups`` holds the cheap groups alone. Later patches overrule earlier ones."""

    base: Descriptors  # the costly groups of the last whole fit
    in_base: Tensor  # [N]: each node's number there, or its stand-in's
    from_base: Tensor  # and the other way
    patches: list[Patch]

    @classmethod
    def of(cls, descriptors: Descriptors, device: torch.device) -> Self:
        """The same signals, ready for patches."""
        if isinstance(descriptors, cls):
            return descriptors
        space, groups = descriptors.space, descriptors.groups
        cheap = {name: own for name, own in groups.items() if name in CHEAP_GROUPS}
        costly = {name: own for name, own in groups.items() if name not in cheap}
        base = Descriptors(space, costly, depths=descriptors.depths)
        nodes = torch.arange(space.num_nodes, device=device)
        return cls(space, cheap, base, nodes, nodes, [], depths=descriptors.depths)

    def signals(self, pairs: Tensor) -> Signals:
        if not self.space.ordered:
            pairs = torch.stack([pairs.amin(0), pairs.amax(0)])
        signals, of_one_node = self._base_signals(pairs), self._signals_of_one_node()
        for patch in self.patches:
            places = patch.places(pairs)
            covered = ((places != NOBODY).all(0) & patch.is_owned[places].any(0)).nonzero()[:, 0]
            if len(covered) == 0:
                continue
            places = places[:, covered]
            for name, values in patch.descriptors.signals(places).items():
                if name.startswith(patch.deferred):
                    continue
                if name in of_one_node:  # the patch holds all the links of its own nodes alone
                    values = values.where(patch.is_owned[places], signals[name][:, covered])
                signals[name] = signals[name].index_copy(-1, covered, values)
        return signals | super().signals(pairs)

    def propose(self, sources: Tensor) -> list[Tensor]:
        """An owned source gets its patch's lists, and any other the owned nodes that suit it."""
        old = self.base.propose(self.in_base[sources])
        lists = [_renumbered(own, self.from_base) for own in old]
        owned_targets = sources.new_full((len(sources), _OWNED_TARGETS), NOBODY)
        for patch in self.patches:
            places = patch.places(sources)
            rows = (places != NOBODY).nonzero()[:, 0]
            found = patch.descriptors.propose(places[rows]) if len(rows) else []
            if not found:
                continue
            owned = patch.is_owned[places[rows]]
            for whole, own in zip(lists, found, strict=False):
                width = min(whole.size(1), own.size(1))
                whole[rows[owned], :width] = _renumbered(own[owned, :width], patch.nodes)
            mine = patch.is_owned.nonzero()[:, 0]
            suits = (torch.cat(found, dim=1)[:, :, None] == mine).any(1)
            both = torch.cat([patch.nodes[mine].where(suits, NOBODY), owned_targets[rows]], dim=1)
            owned_targets[rows] = gaps_last(both)[:, :_OWNED_TARGETS]
        return [*super().propose(sources), *lists, owned_targets]

    def _base_signals(self, pairs: Tensor) -> Signals:
        old = self.in_base[pairs]
        # A new node with its own stand-in is no pair there; any other will do.
        old[1] = old[1].where(old[0] != old[1], (old[1] + 1) % self.base.space.num_nodes)
        signals = self.base.signals(old)
        if self.space.ordered:
            return signals
        is_turned = old[0] > old[1]
        return {
            name: values if values.dim() == 1 else values.flip(0).where(is_turned, values)
            for name, values in signals.items()
        }

    def _signals_of_one_node(self) -> set[str]:
        groups = self.base.groups.items()
        return {f"{group}.{name}" for group, own in groups for name in getattr(own, "by_node", ())}


def _renumbered(nodes: Tensor, numbers: Tensor) -> Tensor:
    return numbers[nodes].where(nodes != NOBODY, NOBODY)


def closeness_to(centre: int, graph: Graph, walk: Csr) -> Tensor:
    """``[N]``: how much of a short walk from ``centre`` and from its lookalikes reaches a node."""
    degrees = graph.degrees()
    start = torch.zeros_like(degrees)
    if graph.x is not None and graph.x[centre].any():
        cosines = unit(graph.x) @ graph.x[centre]
        alike = cosines.topk(min(_LOOKALIKES, len(cosines))).indices
        by_rank = torch.arange(1, len(alike) + 1, device=graph.device).float().reciprocal()
        start[alike] = _LOOKALIKE_SHARE * by_rank / by_rank.sum()
    start[centre] = 1
    reached = smooth(walk, start[:, None], _HOPS, _RESTART)[:, 0] * (degrees + 1).sqrt()
    return reached + 1e-12 * degrees  # beyond its reach, the best linked come first


def fit_patch(
    graph: Graph,
    closeness: Tensor,
    owned: Tensor,
    groups: Collection[str],
    generator: torch.Generator,
) -> Patch:
    """On the ``owned`` nodes and the closest others."""
    closeness, space = closeness.index_fill(0, owned, torch.inf), graph.space
    sides = [space.sources, space.targets] if graph.kind is Kind.TWO_SIDED else [space.sources]
    chosen = [
        closeness[side.start : side.stop].topk(min(PATCH_NODES, len(side))).indices + side.start
        for side in sides
    ]
    nodes = torch.cat(chosen).sort().values
    local = narrowed(subgraph(graph, nodes), generator)
    is_owned = torch.isin(nodes, owned)
    has_edges = bool(is_owned[local.edges].any())
    return Patch(nodes, is_owned, Descriptors.fit(local, groups, generator), has_edges)


def subgraph(graph: Graph, nodes: Tensor) -> Graph:
    """Among the sorted ``nodes``, which keep their order, and so do the edges."""
    numbers = nodes.new_full((graph.num_nodes,), NOBODY)
    numbers[nodes] = torch.arange(len(nodes), device=nodes.device)
    kept, non_links = graph.keeping((numbers[graph.edges] != NOBODY).all(0)), graph.non_links
    if non_links is not None:
        non_links = numbers[non_links]
        non_links = non_links[:, (non_links != NOBODY).all(0)]
    return replace(
        kept,
        num_nodes=len(nodes),
        edges=numbers[kept.edges],
        x=None if graph.x is None else graph.x[nodes],
        num_sources=int((nodes < graph.num_sources).sum()),
        non_links=non_links,
    )
