"""``run/tune.py``: search config keys on validation figures, with one budget for every method.

The trials' result folders are the only state. Running again replays the search, which finds its
finished trials done, so an interrupted search ends as an uninterrupted one would.
"""

import argparse
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError, exit_on_error, unknown
from graphgym_mdgram.gym.batch.grid import name_part, write_yaml
from graphgym_mdgram.gym.batch.runner import Batch, add_worker_arguments, open_workers
from graphgym_mdgram.gym.batch.search import Search, Trial
from graphgym_mdgram.gym.batch.space import METHOD, read_space, spaces_by_method
from graphgym_mdgram.gym.plugin.config import stated
from graphgym_mdgram.gym.plugin.effects import unread_keys
from graphgym_mdgram.gym.run.options import configure, read_overrides, read_yaml, typed
from graphgym_mdgram.gym.run.plain import ERRORS
from graphgym_mdgram.gym.run.runner import positive
from graphgym_mdgram.gym.run.unread import GENERATED, check_grid
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.rows import read_rows
from graphgym_mdgram.text_table import aligned

_VALIDATION = "val_"
_DEFAULT_METRICS = ("val_auc", "val_accuracy", "val_mae", "val_loss")
_ERRORS = [f"val_{name}" for name in ERRORS]
"""The figures for which lower is better."""


def validation_figures(experiment: Path) -> dict[str, float]:
    """Means over the seeds. This is all of a trial's results that tuning reads."""
    tested = experiment / "agg" / "test" / "best.json"
    row = read_rows(tested)[0] if tested.exists() else {}
    figures = {name: value for name, value in row.items() if name.startswith(_VALIDATION)}
    if not figures:  # GraphGym's own loop keeps them in a split of their own
        row = read_rows(experiment / "agg" / "val" / "best.json")[0]
        figures = {_VALIDATION + name: value for name, value in row.items()}
    return {name: value for name, value in figures.items() if not name.endswith("_std")}


class Tuning:
    """The searches of all methods, which advance together so that their trials share workers."""

    def __init__(
        self, base: Mapping[str, Any], searches: dict[str, Search], folder: Path, metric: str | None
    ) -> None:
        self.base = base
        self.searches = searches
        self.folder = folder
        self.metric = metric
        self.rows: list[dict[str, Any]] = []

    def run(self, batch: Batch) -> None:
        while proposed := self._propose(batch.repeat):
            failures = batch.run(list(proposed))
            for config, (method, trial) in proposed.items():
                self._record(method, trial, config, failures.get(config))
            table = pd.DataFrame(self.rows, dtype=object)  # whole numbers stay whole beside gaps
            write_text(self.folder / "trials.csv", table.to_csv(index=False))

    def _propose(self, seeds: int) -> dict[Path, tuple[str, Trial]]:
        proposed = {}
        for method, search in self.searches.items():
            for trial in search.propose():
                name = f"{name_part(method)}-trial={trial.number}-seeds={seeds}"
                config = self.folder / "configs" / f"{name}.yaml"
                values = self._config(method, trial, self.folder / "trials")
                write_yaml(config, f"{GENERATED} by a search, which may replace it.", values)
                proposed[config] = method, trial
        return proposed

    def _config(self, method: str, trial: Trial, out_dir: Path) -> dict[str, Any]:
        return {**self.base, **trial.values, METHOD: method, "out_dir": str(out_dir)}

    def _record(self, method: str, trial: Trial, config: Path, cause: str | None) -> None:
        search = self.searches[method]
        row: dict[str, Any] = {"method": method, "trial": trial.number}
        if cause:
            outcome = f"FAILED: {cause}"
            row["failure"] = cause.splitlines()[-1]
        else:
            metric, figure = self._figure(self.folder / "trials" / config.stem)
            outcome = f"{metric} {figure:.4f}"
            row[metric] = figure
            if math.isfinite(figure):
                trial.score = -figure if metric in _ERRORS else figure
        search.tell(trial)
        self.rows.append(row | trial.values)
        progress = f"[{method} {trial.number + 1}/{search.budget}]"
        print(progress, *_settings(trial), outcome, flush=True)

    def _figure(self, experiment: Path) -> tuple[str, float]:
        figures = validation_figures(experiment)
        if self.metric is None:
            self.metric = next((name for name in _DEFAULT_METRICS if name in figures), "val_auc")
        if self.metric not in figures:
            raise unknown("--metric", self.metric, figures)
        return self.metric, figures[self.metric]

    def write_best(self) -> None:
        """One config for each method, which runs as it is. Fails if a method has none."""
        table = [["method", "trials", "failed", str(self.metric), "config"]]
        hopeless = []
        for method, search in self.searches.items():
            best = search.best
            if best.score == -math.inf:
                hopeless.append(method)
                continue
            figure = f"{-best.score if self.metric in _ERRORS else best.score:.4f}"
            values = self._config(method, best, self.folder.with_name(f"{self.folder.name}_best"))
            configure(values)
            for key in unread_keys(values):  # the base may hold keys for the other methods
                del values[key]
            path = self.folder / "best" / f"{name_part(method)}.yaml"
            comment = f"# The best of {search.budget} trials: {self.metric} {figure}."
            write_yaml(path, comment, values)
            failed = sum(trial.score == -math.inf for trial in search.trials)
            table.append([method, str(search.budget), str(failed), figure, str(path)])
        if table[1:]:
            print(f"\n{aligned(table)}")
        if hopeless:
            raise InputError(f"Every trial of {', '.join(hopeless)} failed.")


def _settings(trial: Trial) -> list[str]:
    return [
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in trial.values.items()
    ]


def _prepare(args: argparse.Namespace) -> Tuning:
    if args.metric and not args.metric.startswith(_VALIDATION):
        raise InputError(f"--metric must be a validation figure, such as val_auc: {args.metric}")
    base = typed(read_yaml(args.cfg) | read_overrides(args.opts))
    spaces = spaces_by_method(base, read_space(args.space))
    check_grid(base, [{METHOD: list(spaces)}])
    searches = {}
    for method, space in spaces.items():
        configure(base | {METHOD: method})
        searches[method] = Search(space, stated(), args.trials, cfg.seed, args.parallel)
    folder = Path(cfg.out_dir, f"{name_part(args.cfg.stem)}_tune_{name_part(args.space.stem)}")
    # A benchmark selects on its own metric, and its figures are those at convergence.
    own_metric = None if cfg.adapt.metric == "auc" else f"{_VALIDATION}{cfg.adapt.metric}_final"
    return Tuning(base, searches, folder, args.metric or own_metric)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Tune methods on their validation figures.")
    parser.add_argument("--cfg", type=Path, required=True, help="the base YAML")
    parser.add_argument("--space", type=Path, required=True, help="YAML: each key's values")
    parser.add_argument(
        "--trials", type=positive, default=20, help="trials for each method (default: 20)"
    )
    parser.add_argument("--metric", help="a validation figure (default: usually val_auc)")
    parser.add_argument(
        "--parallel", type=positive, default=1, help="a method's trials proposed at once"
    )
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE", help="overrides of the base")
    add_worker_arguments(parser)
    add_plugin_argument(parser)
    args = parser.parse_intermixed_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        tuning = _prepare(args)
        with open_workers(args.jobs, args.ray) as workers:
            tuning.run(Batch(workers, args.repeat, quiet=True))
        tuning.write_best()
