"""Graphs of each kind as the tables that a user would bring, and lists read back from a file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import torch
from torch import Tensor

from benchmarks.common import MDGRAM
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.datasets.generated import Recipe, generate
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind

USUAL_DEGREE = 13.7  # five edges a node, once repeats have merged
DENSE_DEGREE = 400
RETURNED_SHARE = 0.3  # of a directed graph's edges, which go both ways
MESSAGES_PER_ARC = 3


@dataclass(frozen=True)
class Tables:
    """Ids are node numbers. The edges have ``source``, ``target`` and perhaps ``time``."""

    edges: pd.DataFrame
    kind: Kind
    nodes: pd.DataFrame | None = None

    @classmethod
    def of(cls, graph: Graph) -> "Tables":
        nodes = None
        if graph.x is not None:
            nodes = pd.DataFrame(graph.x.numpy().round(4)).add_prefix("x").reset_index(names="id")
        return cls(pair_table(graph.edges.numpy()), graph.kind, nodes)

    def fit(self, device: str = "auto") -> LinkPredictor:
        predictor = LinkPredictor(device=device, progress=False)
        return predictor.fit(self.edges, self.nodes, kind=self.kind)

    def write(self, folder: Path) -> list[object]:
        """Write CSV files, and return Python's arguments for ``mdgram predict`` on them."""
        edges = write_csv(self.edges, folder / "edges.csv")
        command: list[object] = [*MDGRAM, "predict", edges, "--kind", self.kind]
        if self.nodes is not None:
            command += ["--features", write_csv(self.nodes, folder / "nodes.csv")]
        return [*command, "--out", folder / "out.csv"]


def pair_table(pairs: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"source": pairs[0], "target": pairs[1]})


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)
    return path


def ndcgs(path: Path, links: HiddenLinks, k: int) -> Tensor:
    """Of each judged node, for a CSV file of lists whose ids are node numbers."""
    lists = pd.read_csv(path, usecols=["source", "target"], engine="pyarrow")
    return links.judge_lists(torch.tensor(lists.to_numpy().T), k).ndcg


def usual_graph(nodes: int, degree: float = USUAL_DEGREE, width: int = 64) -> Graph:
    """Heavy-tailed degrees, and ``width`` features."""
    recipe = Recipe(nodes, degree, skew=2, facets=2, reach=50, stray=0.3, closure=0.1, width=width)
    return generate(recipe, np.random.default_rng(0))


def _arcs(nodes: int, rng: np.random.Generator) -> np.ndarray:
    arcs = rng.permuted(usual_graph(nodes, width=0).edges.numpy(), axis=0)
    return np.hstack([arcs, arcs[::-1, rng.random(arcs.shape[1]) < RETURNED_SHARE]])


def directed(nodes: int) -> Tables:
    return Tables(pair_table(_arcs(nodes, np.random.default_rng(0))), Kind.DIRECTED)


def two_sided(nodes: int) -> Tables:
    """The edges from even to odd nodes, which are half of all."""
    edges = usual_graph(nodes, 2 * USUAL_DEGREE, width=0).edge_index.numpy()
    return Tables(pair_table(edges[:, (edges[0] % 2 == 0) & (edges[1] % 2 == 1)]), Kind.TWO_SIDED)


def timed(nodes: int) -> Tables:
    """Messages along arcs. Each node writes during a spell of its own."""
    rng = np.random.default_rng(0)
    arcs = _arcs(nodes, rng)
    messages = rng.choice(arcs, MESSAGES_PER_ARC * arcs.shape[1], axis=1)
    times = rng.random(nodes)[messages[0]] + rng.normal(0, 0.2, messages.shape[1])
    return Tables(pair_table(messages).assign(time=times.round(6)), Kind.DIRECTED)


KINDS: dict[str, Callable[[int], Tables]] = {
    "undirected": lambda nodes: Tables.of(usual_graph(nodes)),
    "directed": directed,
    "two-sided": two_sided,
    "timed": timed,
}


def dense(nodes: int) -> Tables:
    return Tables.of(usual_graph(nodes, DENSE_DEGREE))
