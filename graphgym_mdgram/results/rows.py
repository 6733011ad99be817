"""Result files in GraphGym's layout, and their mean over seeds."""

import json
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.protocol.meta_training import Row
from graphgym_mdgram.results.spread import Convention, spread

SPLITS = ("train", "val", "test")
DONE = "done"
"""An empty file in a seed's folder, written last."""


def read_rows(path: Path) -> list[Row]:
    try:
        return [json.loads(line) for line in path.read_text().splitlines()]
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def write_rows(path: Path, rows: Iterable[Row], digits: int) -> None:
    rounded = ({key: round(value, digits) for key, value in row.items()} for row in rows)
    write_text(path, "".join(json.dumps(row) + "\n" for row in rounded))


def finished_seeds(experiment: Path) -> list[Path]:
    folders = (marker.parent for marker in experiment.glob(f"*/{DONE}"))
    return sorted((f for f in folders if f.name.isdecimal()), key=lambda f: int(f.name))


def aggregate(experiment: Path, digits: int) -> dict[str, Row]:
    """Write ``agg/<split>/{stats,best}.json``, and return the best rows.

    "Best" is each seed's row at the epoch that it tested. Seeds may differ in length.
    """
    seeds, bests = finished_seeds(experiment), {}
    tables = {
        split: {
            seed: read_rows(path)
            for seed in seeds
            if (path := seed / split / "stats.json").exists()
        }
        for split in SPLITS
    }
    tested = {seed: rows[-1]["epoch"] for seed, rows in tables["test"].items()}
    for split, table in tables.items():
        if not table:
            continue
        by_epoch: dict[float, list[Row]] = {}
        chosen = []
        for seed, rows in table.items():
            chosen.append(next((r for r in rows if r["epoch"] == tested.get(seed)), rows[-1]))
            for row in rows:
                by_epoch.setdefault(row["epoch"], []).append(row)
        bests[split] = _mean(chosen)
        # One test row leaves GraphGym's `test_bestepoch.csv` nothing to select on.
        curve = (
            [bests[split]] if split == "test" else [_mean(by_epoch[e]) for e in sorted(by_epoch)]
        )
        write_rows(experiment / "agg" / split / "stats.json", curve, digits)
        write_rows(experiment / "agg" / split / "best.json", [bests[split]], digits)
    return bests


def _mean(rows: list[Row]) -> Row:
    mean: Row = {"epoch": round(fmean(row["epoch"] for row in rows))}
    for key in (key for key in rows[0] if key != "epoch"):
        values = [row[key] for row in rows]
        mean[key] = fmean(values)
        mean[f"{key}_std"] = spread(values, Convention.POPULATION)
    return mean
