"""Which pairs a graph can have. Keys, non-edges, negatives and candidates all ask this object."""

from dataclasses import dataclass
from enum import StrEnum

import torch
from torch import Tensor

from graphgym_mdgram.graph.pairs import count_pairs, from_keys, to_keys


class Kind(StrEnum):
    UNDIRECTED = "undirected"
    DIRECTED = "directed"
    TWO_SIDED = "two-sided"


@dataclass(frozen=True)
class PairSpace:
    """The possible pairs, numbered from 0 to ``size - 1`` by their keys. Pairs are ``[2, ...]``."""

    num_nodes: int

    ordered = True
    """Whether a pair's two ends play different parts."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def sources(self) -> range:
        """The nodes that have a list of links."""
        return range(self.num_nodes)

    @property
    def targets(self) -> range:
        """The nodes that may be in such a list."""
        return range(self.num_nodes)

    def allows(self, pairs: Tensor) -> Tensor:
        return pairs[0] != pairs[1]

    def keys(self, pairs: Tensor) -> Tensor:
        """The key of each allowed pair."""
        raise NotImplementedError

    def pairs(self, keys: Tensor) -> Tensor:
        raise NotImplementedError

    def canonical(self, pairs: Tensor) -> Tensor:
        """Each allowed pair once, in the order of their keys."""
        pairs = pairs.long()
        return self.pairs(self.keys(pairs[:, self.allows(pairs)]).unique())

    def listed(self, pairs: Tensor) -> Tensor:
        """The pairs as entries of lists, source first. An unordered pair is in both ends' lists."""
        return pairs if self.ordered else torch.cat([pairs, pairs.flip(0)], dim=1)


class Unordered(PairSpace):
    ordered = False

    @property
    def size(self) -> int:
        return count_pairs(self.num_nodes)

    def keys(self, pairs: Tensor) -> Tensor:
        return to_keys(pairs)

    def pairs(self, keys: Tensor) -> Tensor:
        return from_keys(keys)


class Ordered(PairSpace):
    @property
    def size(self) -> int:
        return self.num_nodes * (self.num_nodes - 1)

    def keys(self, pairs: Tensor) -> Tensor:
        source, target = pairs
        return source * (self.num_nodes - 1) + target - (target > source).long()

    def pairs(self, keys: Tensor) -> Tensor:
        source, place = keys // (self.num_nodes - 1), keys % (self.num_nodes - 1)
        return torch.stack([source, place + (place >= source).long()])


@dataclass(frozen=True)
class TwoSided(PairSpace):
    """From one of the first ``num_sources`` nodes to one of the rest."""

    num_sources: int

    @property
    def size(self) -> int:
        return len(self.sources) * len(self.targets)

    @property
    def sources(self) -> range:
        return range(self.num_sources)

    @property
    def targets(self) -> range:
        return range(self.num_sources, self.num_nodes)

    def allows(self, pairs: Tensor) -> Tensor:
        return (pairs[0] < self.num_sources) & (pairs[1] >= self.num_sources)

    def keys(self, pairs: Tensor) -> Tensor:
        return pairs[0] * len(self.targets) + pairs[1] - self.num_sources

    def pairs(self, keys: Tensor) -> Tensor:
        count = len(self.targets)
        return torch.stack([keys // count, keys % count + self.num_sources])


def pair_space(kind: Kind, num_nodes: int, num_sources: int = 0) -> PairSpace:
    if kind is Kind.TWO_SIDED:
        return TwoSided(num_nodes, num_sources)
    return Ordered(num_nodes) if kind is Kind.DIRECTED else Unordered(num_nodes)
