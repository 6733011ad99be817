"""Bringing a fit up to date with a graph that has grown, with as little work as will do.

The adapted network and its scale are kept. A few changes to a large graph get patches, more get
all signals fitted again, and a graph that has outgrown its fit needs a new one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import gcn_matrix
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.predict.patches import PATCH_NODES, Patch, Patched, closeness_to, fit_patch
from graphgym_mdgram.progress import Progress
from graphgym_mdgram.signals.base import NOBODY
from graphgym_mdgram.signals.descriptors import Descriptors
from graphgym_mdgram.signals.features import narrowed

_MOST_GROWTH = 1.5  # of the rows, since the network was adapted
_MOST_PATCHED_GROWTH = 1.01  # since all signals were fitted
_NOTICEABLE = 0.1  # the share of a node's rows that must be new for it to need a patch
_MOST_PATCHES = 32
_NODES_A_PATCH = 3 * PATCH_NODES  # with fewer, fitting all signals costs little more


@dataclass(frozen=True)
class Age:
    """How many rows the graph had when the network was adapted, and all signals were fitted."""

    adapted: int
    described: int

    @classmethod
    def of(cls, graph: Graph) -> Self:
        return cls(_rows(graph).size(1), _rows(graph).size(1))


class Growth(NamedTuple):
    old: Graph
    new: Graph
    old_to_new: Tensor


def grow(
    fitted: Fitted, age: Age, growth: Growth, generator: torch.Generator, progress: Progress
) -> tuple[Fitted, Age] | None:
    """``None`` if only a whole fit will do."""
    graph, size = growth.new, _rows(growth.new).size(1)
    if size > _MOST_GROWTH * age.adapted:
        return None
    before = Patched.of(fitted.descriptors, graph.device)
    room = min(graph.num_nodes // _NODES_A_PATCH, _MOST_PATCHES - len(before.patches))
    keeps_order = bool((growth.old_to_new.diff() > 0).all())
    if room > 0 and keeps_order and size <= _MOST_PATCHED_GROWTH * age.described:
        owners = _owners(growth, room)
        if owners is not None:
            return replace(fitted, descriptors=_patched(before, growth, owners, generator)), age
    groups = before.groups.keys() | before.base.groups.keys()
    descriptors = Descriptors.fit(narrowed(graph, generator), groups, generator, progress)
    if descriptors.groups.keys() != groups:  # it has grown too large for one of them
        return None
    descriptors = replace(descriptors, depths=before.base.depths)
    return replace(fitted, descriptors=descriptors), replace(age, described=size)


def _rows(graph: Graph) -> Tensor:
    """``[2, R]``: the pair of each event or edge, and of each known non-link."""
    links = graph.edges if graph.events is None else graph.edges[:, graph.events.edge]
    return links if graph.non_links is None else torch.cat([links, graph.non_links], dim=1)


def _owners(growth: Growth, most: int) -> list[Tensor] | None:
    """The changed nodes of each patch, its centre first; ``None`` if ``most`` patches are few."""
    old, new, old_to_new = growth
    change, rows = _change(growth), _rows(new).flatten().bincount(minlength=new.num_nodes)
    is_renewed = torch.ones_like(change, dtype=torch.bool).index_fill_(0, old_to_new, False)
    if old.x is not None and new.x is not None:
        is_renewed[old_to_new] = (new.x[old_to_new] != old.x).any(1)
    fits = new.degrees() <= PATCH_NODES / 2  # a patch must hold all its links, and more
    waiting = is_renewed | ((change > 0) & (change >= _NOTICEABLE * rows))
    if (waiting & ~fits).any():
        return None
    if new.events is not None:  # one recent event says much
        waiting |= (change > 0) & fits
    owners, index = list[Tensor](), new.edge_index
    while waiting.any():
        if len(owners) == most:
            return None
        centre = ((change + 1) * waiting).argmax(0, keepdim=True)
        around = index[1, index[0] == centre].unique()
        owners.append(torch.cat([centre, around[waiting[around] & ~is_renewed[around]]]))
        waiting[owners[-1]] = False
    return owners


def _change(growth: Growth) -> Tensor:
    """``[N]``: how many of each node's pairs have gained a row, or another weight."""
    old, new, old_to_new = growth
    keys, amounts = [], []
    for graph, pairs, sign in ((old, old_to_new[_rows(old)], -1), (new, _rows(new), 1)):
        own = torch.ones_like(pairs[0], dtype=torch.float64)
        if graph.non_links is not None:
            own[len(own) - graph.non_links.size(1) :] = -1
        if graph.weights is not None and graph.events is None:
            own[: graph.num_edges] += graph.weights.abs()
        keys.append(new.space.keys(pairs))
        amounts.append(sign * own)
    distinct, slot = torch.cat(keys).unique(return_inverse=True)
    totals = amounts[0].new_zeros(len(distinct)).index_add_(0, slot, torch.cat(amounts))
    return new.space.pairs(distinct[totals != 0]).flatten().bincount(minlength=new.num_nodes)


def _patched(
    before: Patched, growth: Growth, owners: list[Tensor], generator: torch.Generator
) -> Patched:
    graph, old_to_new = growth.new, growth.old_to_new
    in_base = old_to_new.new_full((graph.num_nodes,), NOBODY)
    in_base[old_to_new] = before.in_base
    is_old, walk = in_base != NOBODY, gcn_matrix(graph.undirected())
    is_source = torch.arange(graph.num_nodes, device=graph.device) < graph.num_sources
    patches: list[Patch] = [replace(own, nodes=old_to_new[own.nodes]) for own in before.patches]
    for owned in owners:
        centre = int(owned[0])
        closeness = closeness_to(centre, graph, walk)
        if not is_old[centre]:
            may_stand_in = is_old & (is_source == is_source[centre])
            likeness = closeness / (graph.degrees() + 1)
            in_base[centre] = in_base[likeness.where(may_stand_in, -1).argmax()]
        patches.append(fit_patch(graph, closeness, owned, before.base.groups, generator))
    cheap = Descriptors.fit(graph, before.groups, generator).groups
    from_base = old_to_new[before.from_base]
    return Patched(
        graph.space, cheap, before.base, in_base, from_base, patches, depths=before.depths
    )
