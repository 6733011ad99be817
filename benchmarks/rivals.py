"""``mdgram predict`` beside other libraries on real graphs: time, memory and accuracy."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.sparse.csgraph import breadth_first_order

from benchmarks import graphs
from benchmarks.common import chosen, python, show
from benchmarks.graphs import Split
from benchmarks.tables import Tables, ndcgs
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical

OURS = "mdgram"
GOWALLA = "mdgram_gowalla", "als", "als_tuned", "item_knn", "item_knn_bm25"
FACEBOOK = "mdgram_facebook", "ease", "networkx"
FACEBOOK_NODES = 10_000  # of 22,470, on which EASE's inverse alone takes minutes


def rivals(data: Path, only: Sequence[str] = ()) -> None:
    """Gowalla's top 20 on its published split, and Facebook's top 10 with a tenth hidden."""
    parts = chosen(GOWALLA + FACEBOOK, only)
    if names := [name for name in parts if name in GOWALLA]:
        race("Gowalla", graphs.interactions(data, "gowalla"), 20, names)
    if names := [name for name in parts if name in FACEBOOK]:
        race("Facebook", graphs.at_random(facebook(data)), 10, names)


def facebook(data: Path, nodes: int = FACEBOOK_NODES) -> Graph:
    """The first ``nodes`` pages of MUSAE's graph, breadth first from page 0."""
    adjacency = scipy_adjacency(graphs.facebook(data))
    kept = breadth_first_order(adjacency, 0, return_predecessors=False)[:nodes]
    return Graph(
        len(kept), canonical(torch.from_numpy(np.stack(adjacency[kept][:, kept].nonzero())))
    )


def race(title: str, split: Split, k: int, names: Sequence[str]) -> None:
    """Each reads the same file and writes every node's list, and one judge reads them all."""
    known, links, ours = split.known, HiddenLinks(*split), None
    show(f"{title}: {known.num_nodes:,} nodes, {known.num_edges:,} edges")
    with tempfile.TemporaryDirectory() as scratch:
        edges, out = Path(scratch, "edges.csv"), Path(scratch, "out.csv")
        predict = Tables.of(known).write(Path(scratch))
        for name in names:
            if name.startswith(OURS):
                usage = ours = python(*predict, "--top", k)
            else:
                usage = python("-m", "benchmarks.rival_programs", name, edges, k, out)
            ratio = [f"{usage.seconds / ours.seconds:.2f}x our time"] if ours else []
            show(name, *usage.cells(), f"NDCG@{k} {ndcgs(out, links, k).mean():.4f}", *ratio)
            out.unlink()
