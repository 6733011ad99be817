"""Cutting a graph into known, validation and test edges."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph import negatives
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical, contains, count_pairs, to_keys
from graphgym_mdgram.graph.tasks import HeldOut, Source, Target
from graphgym_mdgram.seeding import derive_seed

Parts = tuple[Tensor, Tensor, Tensor]
"""Known, validation and test (or query) edges."""


def random_parts(graph: Graph, known: float, val: float, seed: int) -> Parts:
    """With one seed, the validation edges are the same and the known ones nest as they grow."""
    total = graph.num_edges
    num_val, num_known = round(total * val), round(total * known)
    if min(num_val, num_known, total - num_val - num_known) < 1:
        raise InputError(
            f"its {total} edges are too few to split into {known:.0%} known, "
            f"{val:.0%} validation and the rest"
        )
    order = torch.from_numpy(_rng(seed, "edges").permutation(total))
    cuts = order.tensor_split([num_val, num_val + num_known])
    val_edges, known_edges, rest = (graph.edges[:, cut.sort().values] for cut in cuts)
    return known_edges, val_edges, rest


def published_parts(graph: Graph, split: Mapping[str, Tensor]) -> Parts:
    known, val, test = (canonical(split[key]) for key in ("train", "val", "test"))
    keys = to_keys(torch.cat([known, val, test], dim=1))
    edges = to_keys(graph.edges)
    if min(part.size(1) for part in (known, val, test, split["test_neg"])) == 0:
        raise InputError("a part of its published split is empty")
    if len(keys.unique()) < len(keys):
        raise InputError("its published split has an edge in two of train, val and test")
    if not contains(edges, keys).all():
        raise InputError("its published split has an edge that the graph lacks")
    if contains(edges, to_keys(canonical(split["test_neg"]))).any():
        raise InputError("its published split has an edge among the negatives")
    return known, val, test


def make_source(name: str, graph: Graph, parts: Parts, seed: int) -> Source:
    known, val, query = parts
    return Source(name, graph.with_edges(known), query, _validation(graph, val, graph.edges, seed))


def make_target(
    name: str,
    graph: Graph,
    parts: Parts,
    seed: int,
    kinds: Sequence[str] = ("uniform",),
    per_edge: int = 100,
    uniform: Tensor | None = None,
) -> Target:
    """Attach negatives of the given ``kinds``; ``uniform`` supplies published ones.

    Validation negatives avoid known and validation edges only. Were they to avoid test edges too,
    those would have a say in when adaptation stops.
    """
    known, val, test = parts
    visible = graph.with_edges(known)
    held_val = _validation(graph, val, torch.cat([known, val], dim=1), seed)
    avoid = canonical(torch.cat([graph.edges, held_val.negatives], dim=1))
    held_test = {}
    for kind in kinds:
        rng, positives = _rng(seed, kind), test
        if kind == "degree":
            pairs = negatives.degree_matched_negatives(test, avoid, rng)
        elif kind == "hard":
            positives = test[:, rng.permutation(test.size(1))[: negatives.HARD_EDGES]]
            pairs = negatives.hard_negatives(visible, positives, avoid, per_edge, rng)
        elif uniform is None:
            pairs = negatives.uniform_negatives(avoid, graph.num_nodes, test.size(1), rng)
        else:
            pairs = uniform
        held_test[kind] = HeldOut(positives, pairs)
    return Target(name, visible, held_val, held_test)


def _validation(graph: Graph, val: Tensor, avoid: Tensor, seed: int) -> HeldOut:
    if graph.num_edges > 0.9 * count_pairs(graph.num_nodes):
        raise InputError("it is nearly complete, so it has too few non-edges to use as negatives")
    rng = _rng(seed, "validation")
    return HeldOut(val, negatives.uniform_negatives(avoid, graph.num_nodes, val.size(1), rng))


def _rng(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, purpose))
