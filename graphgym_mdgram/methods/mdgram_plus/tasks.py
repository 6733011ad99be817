"""The tasks of meta-training: the sources as they are, split again, and generated graphs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.datasets.generated import generate, random_recipe
from graphgym_mdgram.datasets.varied import varied
from graphgym_mdgram.graph.graph import Graph, to_device
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.mdgram_plus.chances import MISSING_SHARE
from graphgym_mdgram.methods.mdgram_plus.examples import Examples, describe_lists
from graphgym_mdgram.methods.mdgram_plus.folds import (
    Fold,
    Sizes,
    future_fold,
    hide,
    pair_odds,
    random_pairs,
)
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings
from graphgym_mdgram.methods.mdgram_plus.support import Support, describe_graph
from graphgym_mdgram.seeding import derive_seed, generator_for
from graphgym_mdgram.signals.features import narrowed
from graphgym_mdgram.signals.layout import Layout

# People who predict links mostly have most of them, so large shares are drawn more often.
_KNOWN_SHARES = (0.05, 0.1, 0.2, 0.2, 0.4, 0.6, 0.8, 0.8, 0.9, 0.9, 0.9, 0.9)
_GENERATED_NODES = 60, 1500
_LEAST_EDGES = 20
_SUPPORT_LISTS = 128
_QUERY_LISTS = 384
_QUERY_EDGES = 2048


@dataclass(frozen=True)
class Task:
    """``query`` and the rows of any validation pairs are on the support set's scale."""

    ordered: bool
    support: Support
    query: Examples
    val: Tensor | None = None


@torch.no_grad()
def describe_task(
    fold: Fold, settings: MDGramPlusSettings, known: Layout, seed: int, val: Tensor | None = None
) -> Task:
    generator = generator_for(seed, device=fold.graph.device)
    graph, with_lists = narrowed(fold.graph, generator), settings.support_lists > 0
    edges = settings.source_edges
    num_lists = _SUPPORT_LISTS if with_lists else 0
    sizes = Sizes(settings.folds, edges, edges, settings.negatives, num_lists, most_folds=2)
    support, descriptors = describe_graph(graph, settings.groups, known, sizes, generator)
    layout, scale = support.scale.layout, support.scale.stored
    order = torch.randperm(fold.hidden.size(1), device=graph.device, generator=generator)
    links = descriptors.rows(fold.hidden[:, order[:_QUERY_EDGES]], layout)
    others = descriptors.rows(random_pairs(fold, _QUERY_EDGES, generator), layout)
    lists = None
    if with_lists:
        lists = describe_lists(graph, fold.hidden, descriptors, layout, _QUERY_LISTS, generator)
    query = Examples.of(links, others, lists, pair_odds(fold)).transformed(scale)
    val_rows = None if val is None else scale(descriptors.rows(val, layout))
    return Task(graph.space.ordered, support, query, val_rows)


def source_fold(source: Source) -> Fold:
    hidden = source.query.size(1)
    return Fold(source.graph, source.query, hidden / (hidden + source.graph.num_edges))


def further_folds(
    sources: Sequence[Source], settings: MDGramPlusSettings, seed: int, device: torch.device
) -> Iterator[tuple[Fold, int]]:
    """Each with a seed of its own, so that no task depends on which others there are."""
    resplit = product(sources, range(1, settings.resplits + 1))
    generated = product([None], range(1, settings.generated_tasks + 1))
    for source, number in chain(resplit, generated):
        own_seed = derive_seed(seed, "generated" if source is None else source.name, number)
        rng = np.random.default_rng(own_seed)
        graph = _generated(rng) if source is None else _whole(source)
        if rng.random() < settings.other_kinds:
            graph = varied(graph, rng)
        if graph.num_edges >= _LEAST_EDGES:
            fold = _split(to_device(graph, device), rng)
            if fold.hidden.numel() and fold.graph.num_edges > 1:
                yield fold, own_seed


def _whole(source: Source) -> Graph:
    edges = canonical(torch.cat([source.graph.edges, source.query], dim=1))
    return to_device(source.graph.with_edges(edges), torch.device("cpu"))


def _generated(rng: np.random.Generator) -> Graph:
    """Sizes are spread on a log scale, leaning to the large, which give more to learn from."""
    fewest, most = _GENERATED_NODES
    while True:
        nodes = int(fewest * (most / fewest) ** math.sqrt(rng.random()))
        graph = generate(random_recipe(rng, nodes), rng)
        if _LEAST_EDGES <= graph.num_edges < graph.space.size / 4:
            return graph


def _split(graph: Graph, rng: np.random.Generator) -> Fold:
    if graph.events is not None:
        return future_fold(graph, MISSING_SHARE)
    count = math.ceil((1 - rng.choice(_KNOWN_SHARES)) * graph.num_edges)
    chosen = torch.from_numpy(rng.permutation(graph.num_edges)[:count]).to(graph.device)
    return hide(graph, chosen, generator_for(rng.random(), device=graph.device))
