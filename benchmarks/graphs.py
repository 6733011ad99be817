"""The real graphs behind docs/ranking.md, which says where each comes from."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.datasets.folders import read_graph
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.methods.mdgram_plus.chances import MISSING_SHARE
from graphgym_mdgram.methods.mdgram_plus.folds import future_fold
from graphgym_mdgram.seeding import generator_for

SMALL = "usair", "celegans", "ns", "pb", "yeast", "ecoli", "power", "router"
DOMAINS = (
    "cora",
    "facebook",
    "twitch",
    "wiki_squirrel",
    "tolokers",
    "amazon_computers",
    "openflights",
    "product",
)
SPARSE = "power", "router"
USUAL = tuple(name for name in SMALL + DOMAINS if name not in SPARSE)
LARGE = "Facebook, whole"
OTHER_KINDS = (
    "CollegeMsg, directed",
    "Cora-ML, directed",
    "CollegeMsg, future",
    "Bitcoin OTC, future",
)


class Split(NamedTuple):
    known: Graph
    hidden: Tensor


def pairs_of(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.astype(np.int64)).T.contiguous()


def undirected(root: Path, name: str) -> Graph:
    if name == LARGE:
        return facebook(root)
    if name in DOMAINS:
        return read_graph(root / "graphs" / name, "0")
    with np.load(root / "benchmarks" / "undirected" / f"{name}.npz") as archive:
        return Graph(int(archive["num_nodes"]), canonical(pairs_of(archive["edges"])))


def facebook(root: Path) -> Graph:
    """All 22,470 pages of MUSAE's graph, without features."""
    edges = pairs_of(pd.read_csv(root / "tables" / "facebook_edges.csv").to_numpy())
    return Graph(int(edges.max()) + 1, canonical(edges))


def at_random(graph: Graph, seed: int = 0) -> Split:
    return Split(*graph.without(MISSING_SHARE, generator_for("test", seed)))


def split(root: Path, name: str, seed: int) -> Split:
    """A tenth of the edges hidden at random or, of a graph with times, the last tenth of events."""
    graph = _other_kinds(root)[name] if name in OTHER_KINDS else undirected(root, name)
    if graph.events is None:
        return at_random(graph, seed)
    return Split(*future_fold(graph, MISSING_SHARE)[:2])


@cache
def _other_kinds(root: Path) -> dict[str, Graph]:
    def table(name: str, time: int, weight: int | None = None) -> Graph:
        reading = ReadOptions(columns=(1, 2), kind=Kind.DIRECTED, time=time, weight=weight)
        return load_graph(root / "tables" / name, options=reading).graph

    messages = table("CollegeMsg.txt", time=3)
    ratings = table("soc-sign-bitcoinotc.csv", time=4, weight=3)
    with np.load(root / "benchmarks" / "directed" / "cora_ml.npz") as archive:
        arcs = pairs_of(np.concatenate([archive[part][0] for part in ("train", "val", "test")]))
    citations = Graph(int(arcs.max()) + 1, arcs[:, :0], kind=Kind.DIRECTED).with_rows(arcs)
    in_order = replace(messages, events=None), citations, messages, ratings
    return dict(zip(OTHER_KINDS, in_order, strict=True))


def interactions(root: Path, name: str) -> Split:
    """A recommendation benchmark on its published split."""
    with np.load(root / "benchmarks" / "two_sided" / f"{name}.npz") as archive:
        parts = {part: pairs_of(archive[part]) for part in archive.files}
    users, items = (torch.cat(list(parts.values()), 1).amax(1) + 1).tolist()
    for pairs in parts.values():
        pairs[1] += users
    nothing = parts["train"][:, :0]
    known = Graph(users + items, nothing, None, Kind.TWO_SIDED, users).with_rows(parts["train"])
    return Split(known, parts["test"])
