"""What users call, timed as whole processes."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from torch_geometric.data import Data

from benchmarks.common import process, seconds, show
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.datasets.generated import Recipe, generate
from graphgym_mdgram.graph.graph import Graph

MDGRAM = "-m", "graphgym_mdgram.cli"


def _timed(name: str, *arguments: object) -> float:
    took, memory = process([sys.executable, *arguments])
    show(name, f"{took:.1f} s", f"{memory:.1f} GB")
    return took


def _graph(nodes: int) -> Graph:
    """Five edges a node, heavy-tailed degrees and 64 features."""
    recipe = Recipe(nodes, 13.7, skew=2, facets=2, reach=50, stray=0.3, closure=0.1)
    return generate(recipe, np.random.default_rng(0))


def _files(folder: Path, nodes: int) -> list[object]:
    """Write CSV files, and return the command that predicts from them."""
    graph, pairs = _graph(nodes), np.random.default_rng(1).integers(nodes, size=(2, nodes))
    assert graph.x is not None
    tables = {
        "edges": dict(zip(("source", "target"), graph.edges.numpy(), strict=True)),
        "pairs": dict(zip(("source", "target"), pairs, strict=True)),
        "nodes": {"id": np.arange(nodes)}
        | {f"x{i}": x.round(4) for i, x in enumerate(graph.x.numpy().T)},
    }
    for name, columns in tables.items():
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv")
    show(f"({nodes:,} nodes, {graph.num_edges:,} edges, top degree {graph.degrees().max():,.0f})")
    files = [folder / "edges.csv", "--features", folder / "nodes.csv", "--out", folder / "out.csv"]
    return [*MDGRAM, "predict", *files]


def runs() -> None:
    """``run/main.py``, and a grid from nothing to its report."""
    with tempfile.TemporaryDirectory() as out:
        for name in ("mdgram", "mdgram_plus"):
            _timed(
                f"configs/{name}.yaml",
                "run/main.py",
                "--cfg",
                f"configs/{name}.yaml",
                "out_dir",
                out,
            )
        grid = "--config", "configs/grids/base.yaml", "--grid", "configs/grids/quick.txt"
        _timed(
            "run/configs_gen.py",
            "run/configs_gen.py",
            *grid,
            "--out_dir",
            f"{out}/c",
            "out_dir",
            out,
        )
        _timed("run/batch.py, the quick grid", "run/batch.py", f"{out}/c/base_grid_quick")
        _timed("mdgram report", *MDGRAM, "report", f"{out}/base_grid_quick")


def predict() -> None:
    """``mdgram predict`` and the Python API, on 2,000 and 20,000 nodes."""
    show("mdgram --help", f"{process([sys.executable, *MDGRAM, '--help'])[0]:.2f} s")
    for nodes in (2000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            _timed("mdgram predict --top 10", *_files(Path(folder), nodes), "--top", 10)
        graph, predictor = _graph(nodes), LinkPredictor()
        data = Data(graph.x, graph.edge_index)
        for name, call in (("fit", partial(predictor.fit, data)), ("top_k", predictor.top_k)):
            show(f"LinkPredictor.{name}", f"{seconds(call, 1, False):.1f} s")


def million() -> None:
    """As many pairs as nodes, and the top 10, at 100,000 and at 1,000,000 nodes."""
    for nodes in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            command = _files(Path(folder), nodes)
            _timed("mdgram predict --pairs", *command, "--pairs", f"{folder}/pairs.csv")
            _timed("mdgram predict --top 10", *command, "--top", 10)
