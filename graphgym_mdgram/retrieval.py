"""Each node's best new links, found by scoring candidates instead of all pairs.

Candidates come first from nearest-neighbour search in the model's node vectors. Then, as in
NN-descent, the neighbours and best matches of a node's neighbours and best matches are tried.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.data.adjacency import scipy_adjacency
from graphgym_mdgram.data.graph import Graph
from graphgym_mdgram.data.pairs import from_keys, pair_products, to_keys
from graphgym_mdgram.data.sparse_rows import strongest, strongest_product
from graphgym_mdgram.signals.neighbours import nearest

EXHAUSTIVE_PAIRS = 200_000
_ROUNDS = 3
_PROBES = 4
_SHIFT = 100.0  # sparse matrices keep positive values, so they hold asinh(logit) + this


class _Search:
    """The scores found so far, as a symmetric sparse matrix."""

    def __init__(self, graph: Graph, score: Callable[[Tensor], Tensor]) -> None:
        self.score, self.size = score, graph.num_nodes
        self.adjacency = scipy_adjacency(graph)
        self.banned = (self.adjacency + sp.eye_array(self.size, format="csr")).astype(bool)
        self.found = sp.csr_array((self.size, self.size))

    def seen(self) -> sp.csr_array:
        return self.banned + self.found.astype(bool)

    def offer(self, sources: np.ndarray, targets: np.ndarray) -> tuple[Tensor, Tensor]:
        """Score the pairs that are new; return them and their logits."""
        ends = np.minimum(sources, targets), np.maximum(sources, targets)
        asked = sp.csr_array((np.ones(len(sources), bool), ends), shape=self.found.shape)
        fresh = (asked > self.seen()).tocoo()
        pairs = torch.from_numpy(np.stack(fresh.coords)).long()
        logits = self.score(pairs)
        values = np.arcsinh(logits.double().numpy()) + _SHIFT
        upper = sp.csr_array((values, fresh.coords), shape=self.found.shape)
        self.found = self.found + (upper + upper.T)
        return pairs, logits

    def offer_each(self, nodes: np.ndarray, targets: np.ndarray) -> tuple[Tensor, Tensor]:
        """``targets`` has a row for each node, or one row for all."""
        sources, targets = np.broadcast_arrays(nodes[:, None], targets)
        return self.offer(sources.ravel(), targets.ravel())


def top_links(
    graph: Graph,
    score: Callable[[Tensor], Tensor],
    tables: Callable[[], Sequence[Tensor]],
    k: int,
    nodes: np.ndarray,
) -> tuple[Tensor, Tensor]:
    """Pairs ``[2, P]`` from ``nodes``, best first for each, and their logits; all on the CPU."""
    search, size = _Search(graph, score), graph.num_nodes
    if len(nodes) * size <= EXHAUSTIVE_PAIRS or len(nodes) <= k:
        search.offer_each(nodes, np.arange(size))
    else:
        # Candidates for a node in one round. Small graphs can afford many more than k.
        width = max(k, round(k * min(5.0, 250 / size**0.5)))
        popular = _search_tables(search, tables(), width)
        for _ in range(_ROUNDS):
            _expand(search, k, width)
        degrees, counts = np.diff(search.adjacency.indptr), np.diff(search.found.indptr)
        short = nodes[counts[nodes] < k]
        lengths = np.minimum(degrees[short] + k + 1, size)
        if len(short):
            search.offer(short.repeat(lengths), np.concatenate([popular[:n] for n in lengths]))
    best = strongest(search.found[nodes], k).tocoo()
    order = np.lexsort((-best.data, best.row))
    pairs = np.stack([nodes[best.row[order]], best.col[order]])
    return torch.from_numpy(pairs).long(), torch.from_numpy(np.sinh(best.data[order] - _SHIFT))


def _search_tables(search: _Search, tables: Sequence[Tensor], width: int) -> np.ndarray:
    """Offer nearest neighbours, biased to nodes that score well with anyone; return that order."""
    everyone = np.arange(search.size)
    probes = torch.randperm(search.size)[:_PROBES]
    against = torch.cartesian_prod(probes, torch.arange(search.size)).T
    bias = search.score(against).view(len(probes), -1).float().nanmedian(0).values
    popular = bias.argsort(descending=True).numpy()
    search.offer_each(everyone, popular[: max(1, width // 5)])
    for table in tables:
        table = table.cpu()
        slope = _slope(search, table, bias)
        queries = torch.cat([table, torch.ones(search.size, 1)], dim=1)
        points = torch.cat([table, bias[:, None] / slope], dim=1)
        count = 2 * width // len(tables) + 2
        search.offer_each(everyone, nearest(queries, points, count)[1].numpy())
    return popular


def _slope(search: _Search, table: Tensor, bias: Tensor) -> Tensor:
    """How much logit a unit of inner product is worth, judged from a sample of near pairs."""
    sample = torch.randperm(search.size)[:4096]
    near = sample[nearest(table[sample[:256]], table[sample], 8)[1]]
    pairs = torch.stack([sample[:256, None].expand_as(near), near]).flatten(1)
    pairs = from_keys(to_keys(pairs[:, pairs[0] != pairs[1]]))
    gain = search.score(pairs).float() - bias[pairs].sum(0) + bias.mean()
    return (gain.mean() / pair_products(table, pairs).mean()).nan_to_num(1, 1, 1).clamp(min=1e-3)


def _expand(search: _Search, k: int, width: int) -> None:
    best = strongest(search.found, k)
    best.data = 1 / (1 + np.exp(-np.sinh(best.data - _SHIFT).clip(-30, 30) / 4))
    steps = best + strongest(best.T.tocsr(), k) / 2 + strongest(search.adjacency, 2 * k)
    candidates = strongest_product(steps, steps, width, search.seen()).tocoo()
    search.offer(*candidates.coords)
