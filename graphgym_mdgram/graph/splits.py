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

Split = Mapping[str, Tensor]
"""Published pairs: the edges ``[2, P]`` of ``EDGE_KEYS``, and any of the negatives ``val_neg``,
``test_neg``, ``val_hard`` and ``test_hard``, shared ``[2, Q]`` or for each edge ``[2, P, K]``."""

EDGE_KEYS = ("train", "val", "test")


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


def published_parts(graph: Graph, split: Split) -> Parts:
    """The parts of a domain's own split, after checking them against its ``graph``."""
    known, val, test = (canonical(split[key]) for key in EDGE_KEYS)
    given = [split[key] for key in ("val_neg", "test_neg") if key in split]
    if min(part.size(1) for part in (known, val, test, *given)) == 0:
        raise InputError("a part of its published split is empty")
    check_disjoint(split)
    edges = to_keys(graph.edges)
    if not contains(edges, to_keys(torch.cat([known, val, test], dim=1))).all():
        raise InputError("its published split has an edge that the graph lacks")
    if contains(edges, to_keys(canonical(torch.cat(given, dim=1)))).any():
        raise InputError("its published split has an edge among the negatives")
    return known, val, test


def check_disjoint(split: Split) -> None:
    keys = torch.cat([to_keys(canonical(split[key])) for key in EDGE_KEYS])
    if len(keys.unique()) < len(keys):
        raise InputError("its published split has an edge in two of train, val and test")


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
    split: Split | None = None,
) -> Target:
    """Attach negatives of the given ``kinds``: those that ``split`` publishes, or else new ones.

    Validation takes published negatives of the first kind, or else uniform ones. New ones avoid
    known and validation edges only. Were they to avoid test edges too, those would have a say in
    when adaptation stops.
    """
    known, val, test = parts
    visible = graph.with_edges(known)
    published_val, published_test = (published_negatives(split or {}, p) for p in ("val", "test"))
    val_negatives = published_val.get(kinds[0], published_val.get("uniform"))
    if val_negatives is None:
        held_val = _validation(graph, val, torch.cat([known, val], dim=1), seed)
    else:
        held_val = HeldOut(val, val_negatives)
    held_test = {}
    for kind in kinds:
        if kind in published_test:
            held_test[kind] = HeldOut(test, published_test[kind])
        else:
            avoid = canonical(torch.cat([graph.edges, held_val.negatives.flatten(1)], dim=1))
            held_test[kind] = _test(kind, visible, test, avoid, per_edge, _rng(seed, kind))
    return Target(name, visible, held_val, held_test, test)


def published_negatives(split: Split, part: str) -> dict[str, Tensor]:
    """The negatives of ``val`` or ``test`` that the split holds, by kind."""
    keys = {"uniform": f"{part}_neg", "hard": f"{part}_hard"}
    return {kind: split[key] for kind, key in keys.items() if key in split}


def _test(
    kind: str, visible: Graph, test: Tensor, avoid: Tensor, per_edge: int, rng: np.random.Generator
) -> HeldOut:
    if kind == "degree":
        return HeldOut(test, negatives.degree_matched_negatives(test, avoid, visible.space, rng))
    if kind == "hard":
        sample = test[:, rng.permutation(test.size(1))[: negatives.HARD_EDGES]]
        return HeldOut(sample, negatives.hard_negatives(visible, sample, avoid, per_edge, rng))
    return HeldOut(test, negatives.uniform_negatives(avoid, visible.num_nodes, test.size(1), rng))


def _validation(graph: Graph, val: Tensor, avoid: Tensor, seed: int) -> HeldOut:
    if graph.num_edges > 0.9 * count_pairs(graph.num_nodes):
        raise InputError("it is nearly complete, so it has too few non-edges to use as negatives")
    rng = _rng(seed, "validation")
    return HeldOut(val, negatives.uniform_negatives(avoid, graph.num_nodes, val.size(1), rng))


def _rng(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, purpose))
