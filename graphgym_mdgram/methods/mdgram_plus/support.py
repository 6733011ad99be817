"""A graph's support set: its own edges, described while they are hidden from it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.mdgram_plus.chances import MISSING_SHARE
from graphgym_mdgram.methods.mdgram_plus.examples import Examples, Lists, describe_lists
from graphgym_mdgram.methods.mdgram_plus.folds import (
    Fold,
    Sizes,
    future_folds,
    pair_odds,
    random_folds,
    random_pairs,
)
from graphgym_mdgram.progress import Progress, silent
from graphgym_mdgram.signals.candidates import are_scarce
from graphgym_mdgram.signals.descriptors import Descriptors, worth_fitting
from graphgym_mdgram.signals.layout import Layout
from graphgym_mdgram.signals.scale import Scale, Signature

_NEGLIGIBLE = 0.02  # of the edges; the smooth groups do not notice so few


@dataclass(frozen=True)
class Support:
    """``examples`` are scaled. ``chance_offset`` turns a logit into log odds."""

    scale: Scale
    signature: Signature
    examples: Examples
    chance_offset: float
    by_time: bool  # its hidden edges are all that came next, so no non-link is a link


class _Described(NamedTuple):
    """One fold's rows, not scaled yet."""

    layout: Layout
    links: Tensor
    others: Tensor
    lists: Lists | None


def describe_graph(
    graph: Graph,
    groups: list[str],
    known: Layout,
    sizes: Sizes,
    generator: torch.Generator | None,
    progress: Progress = silent,
) -> tuple[Support, Descriptors]:
    """The support set in those of the ``known`` signals that the graph has; and its descriptors."""
    groups, by_time = worth_fitting(graph, groups), future_folds(graph, sizes)
    folds = by_time or random_folds(graph, sizes, generator)
    is_nearly_all = graph.events is None and folds[0].share < _NEGLIGIBLE
    described = []
    for fold in progress(folds, "Learning from hidden edges"):
        descriptors = Descriptors.fit(fold.graph, groups, generator)
        if sizes.lists and are_scarce(graph.space):
            descriptors = descriptors.rationed(fold.hidden)
        described.append(_describe_fold(fold, descriptors, known, sizes, len(folds), generator))
        head_start = descriptors.head_start(is_nearly_all)
        del descriptors  # a large graph has no room for two
    support = _support(described, folds, sizes.lists > 0, bool(by_time))
    del described, folds, by_time, fold
    return support, head_start.fit(graph, groups, generator, progress)


def _describe_fold(
    fold: Fold,
    descriptors: Descriptors,
    known: Layout,
    sizes: Sizes,
    num_folds: int,
    generator: torch.Generator | None,
) -> _Described:
    layout = known.among(set(descriptors.signals(fold.hidden[:, :1])))
    if not layout.names:
        raise InputError("No signal of mdgram_plus that is switched on applies to this graph.")
    random = random_pairs(fold, sizes.negatives * sizes.edges // num_folds + 1, generator)
    links, others = (
        descriptors.rows(own, layout) for own in (fold.hidden[:, : sizes.edges], random)
    )
    lists = None
    if count := math.ceil(sizes.lists / num_folds):
        lists = describe_lists(fold.graph, fold.hidden, descriptors, layout, count, generator)
    return _Described(layout, links, others, lists)


def _support(
    described: list[_Described], folds: list[Fold], gives_chances: bool, by_time: bool
) -> Support:
    layouts, links, others, lists = zip(*described, strict=True)
    odds = sum(pair_odds(fold) for fold in folds) / len(folds)
    found = [own for own in lists if own is not None]
    examples = Examples.of(
        torch.cat(links), torch.cat(others), Lists.joined(found) if found else None, odds
    )
    rivals = examples.rivals()
    scale = Scale.fit(layouts[-1], examples.links, rivals)
    signature = Signature.fit(scale, examples.links, rivals, examples.others)
    offset = 0.0
    if gives_chances:
        offset = odds if examples.lists is None else examples.list_odds
        offset += _logit(MISSING_SHARE) - _logit(folds[0].share)
    return Support(scale, signature, examples.transformed(scale.stored), offset, by_time)


def _logit(share: float) -> float:
    return math.log(share / max(1 - share, 1e-6))
