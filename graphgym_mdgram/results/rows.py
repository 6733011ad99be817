"""Result files in GraphGym's layout, and their mean over seeds."""

import json
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from statistics import fmean

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.protocol.training import Row
from graphgym_mdgram.results.spread import Convention, spread
from graphgym_mdgram.results.tensorboard import Board

SPLITS = ("train", "val", "test")
DONE = "done"
"""An empty file in a seed's folder, written last."""

Choice = Callable[[list[Row]], Row]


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


def seed_rows(experiment: Path, split: str) -> dict[Path, list[Row]]:
    """The split's rows, by the folder of each finished seed that has any."""
    files = {seed: seed / split / "stats.json" for seed in finished_seeds(experiment)}
    return {seed: read_rows(path) for seed, path in files.items() if path.exists()}


def selected_rows(experiment: Path, choose: Choice | None = None) -> dict[str, list[Row]]:
    """By split, each seed's row at the epoch that it selected.

    That is the epoch that it tested or, without a test split, the one that ``choose`` picks.
    """
    tables = {split: seed_rows(experiment, split) for split in SPLITS}
    epochs = {seed: rows[-1]["epoch"] for seed, rows in tables["test"].items()}
    for seed, rows in tables["val"].items():
        if choose and seed not in epochs:
            epochs[seed] = choose(rows)["epoch"]
    return {
        split: [_at_epoch(rows, epochs.get(seed)) for seed, rows in table.items()]
        for split, table in tables.items()
        if table
    }


def _at_epoch(rows: list[Row], epoch: float | None) -> Row:
    return next((row for row in rows if row["epoch"] == epoch), rows[-1])


def aggregate(
    experiment: Path, digits: int, choose: Choice | None = None, tensorboard: bool = False
) -> dict[str, Row]:
    """Write ``agg/<split>/{stats,best}.json``, and return the means of the selected rows.

    Seeds may differ in length. ``*_std`` follows GraphGym's convention.
    """
    bests = {split: _mean(rows) for split, rows in selected_rows(experiment, choose).items()}
    with closing(Board(experiment / "agg", tensorboard)) as board:
        for split, best in bests.items():
            # One test row leaves GraphGym's `test_bestepoch.csv` nothing to select on.
            curve = [best] if split == "test" else _mean_curve(experiment, split)
            write_rows(experiment / "agg" / split / "stats.json", curve, digits)
            write_rows(experiment / "agg" / split / "best.json", [best], digits)
            board.show({split: curve})
    return bests


def _mean_curve(experiment: Path, split: str) -> list[Row]:
    by_epoch: dict[float, list[Row]] = {}
    for rows in seed_rows(experiment, split).values():
        for row in rows:
            by_epoch.setdefault(row["epoch"], []).append(row)
    return [_mean(by_epoch[epoch]) for epoch in sorted(by_epoch)]


def _mean(rows: list[Row]) -> Row:
    mean: Row = {"epoch": round(fmean(row["epoch"] for row in rows))}
    for key in (key for key in rows[0] if key != "epoch"):
        values = [row[key] for row in rows]
        mean[key] = fmean(values)
        mean[f"{key}_std"] = spread(values, Convention.POPULATION)
    return mean
