"""Each node's best new links, found by scoring candidates instead of all pairs.

The first candidates are nearest neighbours in the model's node vectors. Several kinds of guess then
build on the known edges and the best links so far; the kind that last gained most goes next.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import pair_products
from graphgym_mdgram.graph.sparse_rows import strongest, strongest_product
from graphgym_mdgram.signals.neighbours import nearest

_FANOUT = 10
_ENOUGH = 0.004  # a guess that changes less than this share of the best links is spent
_PROBES = 4
_LEAN = 0.3  # of the full bias; popular nodes have a guess of their own
_SHIFT = 100.0  # sparse matrices keep positive values, so they hold asinh(logit) + this


def top_links(
    graph: Graph,
    score: Callable[[Tensor], Tensor],
    tables: Callable[[], Sequence[Tensor]],
    k: int,
    nodes: np.ndarray,
) -> tuple[Tensor, Tensor]:
    """Pairs ``[2, P]`` from ``nodes``, best first for each, and their logits; all on the CPU."""
    search = _Search(graph, score, k)
    if min(len(nodes), graph.num_nodes / 2) <= search.budget:  # all their pairs cost no more
        search.offer(nodes[:, None], search.everyone)
    else:
        search.run(tables())
    best = search.best[nodes].tocoo()
    order = np.lexsort((-best.data, best.row))
    pairs = np.stack([nodes[best.row[order]], best.col[order]])
    return torch.from_numpy(pairs).long(), torch.from_numpy(np.sinh(best.data[order] - _SHIFT))


class _Search:
    """``best`` holds each node's ``k`` best scores; ``seen`` marks pairs never to score (again)."""

    def __init__(self, graph: Graph, score: Callable[[Tensor], Tensor], k: int) -> None:
        self.score, self.size, self.k = score, graph.num_nodes, k
        self.everyone = np.arange(self.size, dtype=np.int32)
        self.adjacency = scipy_adjacency(graph)
        self.seen = (self.adjacency + sp.eye_array(self.size, format="csr")).astype(bool)
        self.best = sp.csr_array((self.size, self.size))
        # Pairs to score for each node. Small graphs can afford many more than k.
        self.ample = round(np.clip(10_000 / self.size**0.5, 30, 220))
        self.budget = self.ample + 6 * max(k - 10, 0)
        self.width, self.spent = max(k, round(self.budget / 8)), 0.0

    def offer(self, sources: np.ndarray, targets: np.ndarray) -> float:
        """Score those of the pairs that are new. Returns the share of ``best`` that changed."""
        ends = np.minimum(sources, targets).ravel(), np.maximum(sources, targets).ravel()
        asked = sp.csr_array((np.ones(len(ends[0]), bool), ends), shape=self.best.shape)
        fresh = (asked > self.seen).tocoo().coords
        logits = self.score(torch.from_numpy(np.stack(fresh)).long()).double().numpy()
        scored = sp.csr_array((np.arcsinh(logits) + _SHIFT, fresh), shape=self.best.shape)
        scored = scored + scored.T
        self.seen, self.spent = (
            self.seen + scored.astype(bool),
            self.spent + len(logits) / self.size,
        )
        self.best = strongest(self.best + scored, self.k)
        return (self.best * scored).nnz / max(self.best.nnz, 1)

    def run(self, tables: Sequence[Tensor]) -> None:
        probes = torch.cartesian_prod(torch.randperm(self.size)[:_PROBES], torch.arange(self.size))
        self.bias = self.score(probes.T).view(-1, self.size).median(0).values
        for table in tables:
            self._search_table(table.cpu(), self.width * 3 // len(tables) + 2)
        guesses = (
            self._triangles,
            self._popular,
            self._squares,
            self._two_steps,
            self._best_of_alike,
        )
        gains = dict.fromkeys(guesses, 1.0)
        while self.spent < self.budget and max(gains.values()) > _ENOUGH:
            guess = max(gains, key=lambda guess: gains[guess])
            gains[guess] = self.offer(*guess())
        short = self.everyone[np.diff(self.best.indptr) < self.k]
        if len(short):
            order = self.bias.argsort(descending=True).numpy()
            lengths = np.minimum(np.diff(self.adjacency.indptr)[short] + self.k + 1, self.size)
            self.offer(short.repeat(lengths), np.concatenate([order[:n] for n in lengths]))

    def _search_table(self, table: Tensor, count: int) -> None:
        """Nearest neighbours by inner product, leaning to nodes that score well with anyone."""
        sample = torch.randperm(self.size)[:4096]
        near = sample[nearest(table[sample[:256]], table[sample], 8)[1][:, 1:]]
        pairs = torch.stack([sample[:256, None].expand_as(near), near]).flatten(1)
        gain = (self.score(pairs) - self.bias[pairs].sum(0)).mean() + self.bias.mean()
        slope = (gain / pair_products(table, pairs).mean()).nan_to_num(1, 1, 1).clamp(min=1)
        queries = torch.cat([table, torch.ones(self.size, 1)], dim=1)
        found = nearest(queries, torch.cat([table, self.bias[:, None] / slope * _LEAN], 1), count)[
            1
        ]
        self.offer(self.everyone[:, None], found.int().numpy())

    def _weights(self) -> sp.csr_array:
        weights = self.best.astype(np.float32)
        weights.data = 1 / (1 + np.exp(-np.sinh(weights.data - _SHIFT).clip(-30, 30) / 4))
        return weights

    def _steps(self) -> sp.csr_array:
        """Known neighbours, best links, and the nodes whose best link one is."""
        best, known = strongest(self._weights(), _FANOUT), strongest(self.adjacency, 2 * _FANOUT)
        return best + strongest(best.T.tocsr(), _FANOUT) / 2 + known

    def _two_steps(self) -> tuple[np.ndarray, ...]:
        """As in NN-descent: a match's match is a likely match."""
        steps = self._steps()
        return strongest_product(steps, steps, self.width, self.seen).tocoo().coords

    def _best_of_alike(self) -> tuple[np.ndarray, ...]:
        """What suits the nodes two steps away, which in a bipartite graph are on the same side."""
        steps = self._steps()
        alike = strongest_product(steps, steps, max(_FANOUT, self.ample // 8))
        return strongest_product(alike, self._weights(), self.width, self.seen).tocoo().coords

    @cached_property
    def _walk(self) -> sp.csr_array:
        degrees = np.maximum(np.diff(self.adjacency.indptr), 1).astype(np.float32)
        scale = sp.diags_array(degrees**-0.5)
        return strongest(scale @ self.adjacency @ scale, self.ample // 2)

    def _triangles(self) -> tuple[np.ndarray, ...]:
        """The ends of the heaviest paths of two known edges."""
        return strongest_product(self._walk, self._walk, self.width, self.seen).tocoo().coords

    def _squares(self) -> tuple[np.ndarray, ...]:
        """The same for three edges."""
        two = strongest_product(self._walk, self._walk, self.ample // 2)
        return strongest_product(two, self._walk, self.width, self.seen).tocoo().coords

    def _popular(self) -> tuple[np.ndarray, ...]:
        """The nodes that are most often among the best of those they were tried with."""
        tried = np.diff(self.seen.indptr)
        wins = np.bincount(self.best.indices, minlength=self.size) + self.bias.sigmoid().numpy()
        rate = np.where(tried < self.size, wins / (tried + self.budget), 0)
        return self.everyone[:, None], np.argsort(-rate)[: self.width].astype(np.int32)
