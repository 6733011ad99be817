"""What users call. Commands are timed as whole processes, from CSV to CSV."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from torch import Tensor

from benchmarks.common import MDGRAM, chosen, once, python, show
from benchmarks.tables import KINDS, Tables, dense, ndcgs, pair_table, usual_graph, write_csv
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.evaluation.rivals import RIVALS
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.seeding import generator_for

START_RUNS = 5
TEN_EDGES = "source,target\na,b\nb,c\nc,d\nd,e\ne,f\nf,a\na,c\nb,d\ne,g\ng,h\n"
LISTED_NODES = 50
ADDED_NODES = 5
NEW_NODE_EDGES = 5
HIDDEN_EDGES = 1000  # so few that a million nodes keep five million edges
MOST_HIDDEN_SHARE = 0.1


def start() -> None:
    """The top 10 of ten edges, beside importing the libraries alone: medians of alternate runs."""
    with tempfile.TemporaryDirectory() as folder:
        edges = Path(folder, "edges.csv")
        edges.write_text(TEN_EDGES)
        commands = {
            "import torch, pandas, scipy.sparse": ["-c", "import torch, pandas, scipy.sparse"],
            "mdgram predict, ten edges": [*MDGRAM, "predict", str(edges), "--top", "10"],
            "mdgram --help": [*MDGRAM, "--help"],
        }
        rounds = [[python(*c).seconds for c in commands.values()] for _ in range(START_RUNS)]
    medians = np.median(rounds, axis=0)
    for name, took in zip(commands, medians, strict=True):
        show(name, f"{took:.2f} s", f"{took / medians[0]:.2f}x")


def predict(nodes: Sequence[int] = (2000, 20_000), only: Sequence[str] = ()) -> None:
    """``mdgram predict --top 10`` on each kind of graph, and on a dense one of the least size."""
    makers = KINDS | {"dense": dense}
    for name in chosen(makers, only):
        for size in [min(nodes)] if name == "dense" else nodes:
            tables = makers[name](size)
            with tempfile.TemporaryDirectory() as folder:
                usage = python(*tables.write(Path(folder)), "--top", 10)
            show(f"{name}, {size:,} nodes, {len(tables.edges):,} rows", *usage.cells())


def serving(nodes: Sequence[int] = (20_000,)) -> None:
    """Loading a fit, one node's list, and adding a node, each beside the fit."""
    for size in nodes:
        _serve(Tables.of(usual_graph(size)), size)


def _serve(tables: Tables, size: int) -> None:
    fitted, loaded = [], []
    fit = once(lambda: fitted.append(tables.fit()))
    show(f"fit, {size:,} nodes", f"{fit:.2f} s")

    def report(name: str, took: float) -> None:
        show(name, f"{1000 * took:.1f} ms", f"{took / fit:.3f} of a fit")

    with tempfile.TemporaryDirectory() as folder:
        fitted.pop().save(path := Path(folder, "fit.safetensors"))
        report("load", once(lambda: loaded.append(LinkPredictor.load(path, progress=False))))
    (predictor,) = loaded
    sample = np.random.default_rng(0).integers(size, size=1 + LISTED_NODES).tolist()
    first, *later = (once(partial(predictor.top_k, 10, [node])) for node in sample)
    report("the first list after loading", first)
    report(f"one node's list, median of {len(later)}", median(later))
    report("  the slowest", max(later))

    assert tables.nodes is not None
    adds, lists = [], []
    for new, like in enumerate(tables.edges["source"].sample(ADDED_NODES, random_state=0), size):
        edges = tables.edges[tables.edges["source"] == like].head(NEW_NODE_EDGES).assign(source=new)
        adds.append(once(partial(predictor.add, edges, tables.nodes.iloc[[like]].assign(id=new))))
        lists.append(once(partial(predictor.top_k, 10, [new])))
    report(f"adding a node, median of {len(adds)}", median(adds))
    report("  the slowest", max(adds))
    report("the new node's list, median", median(lists))


def million(nodes: Sequence[int] = (100_000, 1_000_000), only: Sequence[str] = ()) -> None:
    """The top 10, with its NDCG@10 on the ends of hidden edges; and as many pairs as nodes."""
    parts = chosen(("top", "pairs"), only)
    for size in nodes:
        whole = usual_graph(size)
        share = min(HIDDEN_EDGES / whole.num_edges, MOST_HIDDEN_SHARE)
        graph, hidden = whole.without(share, generator_for("test"))
        show(f"{size:,} nodes, {graph.num_edges:,} edges, top degree {graph.degrees().max():,.0f}")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            command = Tables.of(graph).write(folder)
            if "top" in parts:
                show("mdgram predict --top 10", *python(*command, "--top", 10).cells())
                _beside_heuristics(folder / "out.csv", graph, hidden)
            if "pairs" in parts:
                pairs = pair_table(np.random.default_rng(1).integers(size, size=(2, size)))
                usage = python(*command, "--pairs", write_csv(pairs, folder / "pairs.csv"))
                show("mdgram predict --pairs", *usage.cells())


def _beside_heuristics(lists: Path, graph: Graph, hidden: Tensor) -> None:
    links = HiddenLinks(graph, hidden)
    ours = ndcgs(lists, links, 10)
    show(f"  NDCG@10 of {len(ours):,} nodes", f"{ours.mean():.4f}")
    for name in ("resource_allocation", "three_edge_paths"):
        theirs = links.judge_rows(RIVALS[name](graph), 10).ndcg
        lead, error = (ours - theirs).mean(), (ours - theirs).std() / len(ours) ** 0.5
        show(f"  {name}", f"{theirs.mean():.4f}", f"ours {lead:+.4f}, standard error {error:.4f}")


def runs() -> None:
    """``run/main.py``, and a grid from nothing to its report."""
    with tempfile.TemporaryDirectory() as out:
        grid = ["--config", "configs/grids/base.yaml", "--grid", "configs/grids/quick.txt"]
        commands = {
            config: ["run/main.py", "--cfg", config, "out_dir", out]
            for config in ("configs/mdgram.yaml", "configs/mdgram_plus.yaml")
        } | {
            "run/configs_gen.py": [
                "run/configs_gen.py",
                *grid,
                "--out_dir",
                f"{out}/c",
                "out_dir",
                out,
            ],
            "run/batch.py, the quick grid": ["run/batch.py", f"{out}/c/base_grid_quick"],
            "mdgram report": [*MDGRAM, "report", f"{out}/base_grid_quick"],
        }
        for name, command in commands.items():
            show(name, *python(*command).cells())
