"""Rows between numbered nodes, and the graph that they make."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.edges.edge_list import EdgeList
from graphgym_mdgram.io.edges.rows import Rows


@dataclass(frozen=True)
class Links:
    """Rows that are links, between numbered nodes: ``pairs [2, R]``."""

    pairs: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None

    def __len__(self) -> int:
        return self.pairs.shape[1]

    def __getitem__(self, rows: np.ndarray) -> "Links":
        weights, times = (None if own is None else own[rows] for own in (self.weights, self.times))
        return Links(self.pairs[:, rows], weights, times)

    def joined(self, other: "Links") -> "Links":
        """Whatever these links do not have, weights or times, is dropped from the others."""

        def join(own: np.ndarray | None, more: np.ndarray | None, gap: float) -> np.ndarray | None:
            if own is None:
                return None
            return np.concatenate([own, np.full(len(other), gap) if more is None else more])

        pairs = np.concatenate([self.pairs, other.pairs], axis=1)
        return Links(
            pairs, join(self.weights, other.weights, 1), join(self.times, other.times, np.nan)
        )

    def mirrors(self) -> np.ndarray:
        """Which rows only repeat another in reverse, with the same weight and time."""
        source, target = self.pairs
        forward = source < target
        frame = pd.DataFrame(
            {"low": np.minimum(source, target), "high": np.maximum(source, target)}
        )
        for name, values in (("weight", self.weights), ("time", self.times)):
            if values is not None:
                frame[name] = values
        same = frame.groupby(list(frame.columns), sort=False, dropna=False).ngroup().to_numpy()
        originals = np.bincount(same[forward], minlength=len(self))
        backward = np.flatnonzero((source > target) & (originals[same] > 0))
        turn = pd.Series(same[backward]).groupby(same[backward]).cumcount().to_numpy()
        mirrors = np.zeros(len(self), bool)
        mirrors[backward[turn < originals[same[backward]]]] = True
        return mirrors


def links_of(
    edges: EdgeList, rows: Rows, sides: Sequence[pd.Index]
) -> tuple[Links, np.ndarray | None]:
    """The links, and ``[2, L]`` known non-links, among the nodes of one or two sides."""
    offset = len(sides[0]) if len(sides) == 2 else 0
    pairs = np.stack([rows.source.numbers(sides[0]), rows.target.numbers(sides[-1])])
    pairs[1] += offset
    every, is_link = Links(pairs, rows.weights, rows.times), rows.is_link
    if edges.both_ways is not None and len(sides) == 1:
        back = every[edges.both_ways]
        every = every.joined(replace(back, pairs=back.pairs[::-1]))
        is_link = None if is_link is None else np.append(is_link, is_link[edges.both_ways])
    return (every, None) if is_link is None else (every[is_link], every.pairs[:, ~is_link])


def build(
    origin: str,
    kind: Kind,
    sides: Sequence[pd.Index],
    x: Tensor | None,
    links: Links,
    non_links: np.ndarray | None,
    notes: Counter[str],
    earlier: Links | None = None,
) -> Graph:
    """The graph of ``links`` and any ``earlier`` ones. ``notes`` counts what is merged.

    A link without a time is taken to be the oldest or, if it is being added, the newest.
    """
    num_nodes, num_sources = sum(map(len, sides)), len(sides[0]) if len(sides) == 2 else 0
    num_rows, loops = len(links), int((links.pairs[0] == links.pairs[1]).sum())
    valued = links.weights is not None or links.times is not None
    if kind is Kind.UNDIRECTED and valued and count_pairs(links.pairs)[1]:
        links = links[~links.mirrors()]
    links = links if earlier is None else earlier.joined(links)
    times = links.times
    if times is not None and (gaps := np.isnan(times)).any():
        notes["missing times filled in"] += int(gaps.sum())
        fill = np.nanmin if earlier is None else np.nanmax
        times = None if gaps.all() else np.where(gaps, fill(times), times)
    pairs = torch.from_numpy(links.pairs)
    graph = Graph(num_nodes, pairs[:, :0], x, kind, num_sources).with_rows(
        pairs, _tensor(links.weights), _tensor(times), _tensor(non_links)
    )
    limits.check_size(origin, num_nodes, graph.num_edges)
    before = 0 if earlier is None else graph.space.canonical(pairs[:, : len(earlier)]).size(1)
    merged = "repeated or reversed" if kind is Kind.UNDIRECTED else "repeated"
    notes[f"{merged} edges merged"] += num_rows - loops - (graph.num_edges - before)
    notes["self loops dropped"] += loops
    if graph.non_links is not None and non_links is not None:
        notes["non-links merged or overruled"] += non_links.shape[1] - graph.non_links.size(1)
    notes["nodes without edges"] = int((graph.degrees() == 0).sum())
    return graph


def _tensor(array: np.ndarray | None) -> Tensor | None:
    return None if array is None else torch.from_numpy(np.array(array))  # Arrow's are read-only


def count_pairs(pairs: np.ndarray) -> tuple[int, int]:
    """How many pairs of different nodes the rows join, and how many of those in both directions."""
    source, target = pairs[:, pairs[0] != pairs[1]]
    low, high = np.minimum(source, target), np.maximum(source, target)
    keys = np.sort((high * (high - 1) // 2 + low) * 2 + (source < target))
    new_pair = np.diff(keys >> 1, prepend=-1) > 0
    return int(new_pair.sum()), int((np.diff(keys, prepend=-1) > 0).sum() - new_pair.sum())
