"""``run/agg_batch.py``: the tables of PyG's ``agg_batch``, for any folder of experiments.

PyG's own function fails on a stray file, and on names whose aliases differ from split to split.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from torch_geometric.graphgym.utils.agg_runs import name_to_dict

from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.gym.run.plain import best_row
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.rows import read_rows

_LEFT_OUT = ("lr", "lr_std", "eta", "eta_std", "params_std")
"""As in PyG's tables."""


def aggregate_batch(results: Path, metric: str = "auto") -> list[Path]:
    """Write three tables for each split, with a row for each experiment."""
    tables: dict[Path, list[dict[str, Any]]] = {}
    aliases: dict[str, Any] = {}
    for selected in sorted(results.glob("*/agg/*/best.json")):
        split, own = selected.parent.name, name_to_dict(selected.parents[2].name)
        curve = read_rows(selected.with_name("stats.json"))
        if metric not in ("auto", *curve[0]):
            raise InputError(f"{selected.parent} has no metric '{metric}'.")
        with overridden({"metric_best": metric}):
            peak = best_row(curve) if len(curve) > 1 else curve[0]
        rows = {"_best": read_rows(selected)[0], "": curve[-1], "_bestepoch": peak}
        for ending, row in rows.items():
            figures = {name: value for name, value in row.items() if name not in _LEFT_OUT}
            tables.setdefault(results / "agg" / f"{split}{ending}.csv", []).append(own | figures)
        aliases |= own
    if not tables:
        raise InputError(f"There is no finished experiment in {results}.")
    for path, records in tables.items():
        table = pd.DataFrame(records, dtype=object)  # whole numbers stay whole beside gaps
        leading = [alias for alias in aliases if alias in table]
        table = table[[*leading, *table.columns.drop(leading)]]
        write_text(path, table.sort_values(leading, key=_sortable).to_csv(index=False))
    return sorted(tables)


def _sortable(column: pd.Series) -> pd.Series:
    """Numbers by size, and a column that holds anything else as text."""
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.count() == column.count() else column.map(str)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Collect a grid's results in CSV tables.")
    parser.add_argument("--dir", type=Path, required=True, help="the grid's results folder")
    parser.add_argument(
        "--metric",
        default="auto",
        help="what picks the rows of *_bestepoch.csv (default: auc, accuracy or mae)",
    )
    add_plugin_argument(parser)
    args = parser.parse_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        print(*aggregate_batch(args.dir, args.metric), sep="\n")
