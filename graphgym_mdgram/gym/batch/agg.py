"""``run/agg_batch.py``: PyG's ``agg_batch``, shown only the folders that it can read."""

import argparse
import contextlib
import io
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from torch_geometric.graphgym.utils.agg_runs import agg_batch

from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.rows import read_rows


def aggregate_batch(results: Path, metric: str = "auto") -> list[Path]:
    firsts = sorted(results.glob("*/agg/*/best.json"))
    if not firsts:
        raise InputError(f"There is no finished experiment in {results}.")
    common = set.intersection(*(set(read_rows(path)[0]) for path in firsts))
    if metric == "auto":
        metric = next((name for name in ("auc", "accuracy") if name in common), "epoch")
    elif metric not in common:
        raise InputError(f"Not every result in {results} has the metric '{metric}'.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        for experiment in {path.parents[2] for path in firsts}:
            shutil.copytree(experiment / "agg", Path(scratch, experiment.name, "agg"))
        agg_batch(scratch, metric)
        tables = sorted(Path(scratch, "agg").glob("*.csv"))
        for table in tables:
            write_text(results / "agg" / table.name, table.read_text(encoding="utf-8"))
    return [results / "agg" / table.name for table in tables]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Collect a grid's results in CSV tables.")
    parser.add_argument("--dir", type=Path, required=True, help="the grid's results folder")
    parser.add_argument("--metric", default="auto", help="what the *_bestepoch.csv tables maximise")
    add_plugin_argument(parser)
    args = parser.parse_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        print(*aggregate_batch(args.dir, args.metric), sep="\n")
