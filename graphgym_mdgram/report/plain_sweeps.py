"""A figure of plain GraphGym runs along a number that they vary, such as the depth."""

from collections.abc import Iterator
from typing import Any

from matplotlib.ticker import AutoLocator, ScalarFormatter

from graphgym_mdgram.report.panels import Plot, finish, looks, panels
from graphgym_mdgram.report.run import Run
from graphgym_mdgram.report.runs import grouped
from graphgym_mdgram.report.scores import SPREAD
from graphgym_mdgram.report.variants import varied_values
from graphgym_mdgram.results.spread import spread

_METRICS = {
    "auc": ("test AUC (%)", 100),
    "accuracy": ("test accuracy (%)", 100),
    "mae": ("test MAE", 1),
}
"""Each one's title and scale. The first that all runs have is drawn."""

_MIN_POINTS = 3
_MAX_LINES = 12


def plain_sweeps(runs: list[Run]) -> Iterator[Plot]:
    """For each dataset, along the key with the most numbers, with a line for each other choice."""
    plain = [run for run in runs if not run.follows_protocol and run.rows]
    by_dataset = grouped(plain, lambda run: run.config["dataset.name"])
    for number, (dataset, own) in enumerate(by_dataset.items(), start=1):
        varied = _varied(own)
        numeric = [key for key, values in varied.items() if _is_sweep(values)]
        metric = next((name for name in _METRICS if all(run.has(name) for run in own)), None)
        if not numeric or metric is None:
            continue
        key = max(numeric, key=lambda key: len(varied[key]))
        lines = _lines(own, [other for other in varied if other != key])
        if len(lines) <= _MAX_LINES and any(len(line) > 1 for line in lines.values()):
            name = f"plain_sweep_{number}" if len(by_dataset) > 1 else "plain_sweep"
            yield _draw(name, dataset, lines, key, sorted(varied[key]), metric)


def _varied(runs: list[Run]) -> dict[str, list[Any]]:
    """The distinct values of each key that has several."""
    return {
        key: list({repr(value): value for value in values}.values())
        for key, values in varied_values([run.config for run in runs]).items()
        if key != "seed" and len(values) == len(runs)
    }


def _is_sweep(values: list[Any]) -> bool:
    return len(values) >= _MIN_POINTS and all(type(value) in (int, float) for value in values)


def _lines(runs: list[Run], keys: list[str]) -> dict[str, list[Run]]:
    def label(run: Run) -> str:
        return ", ".join(f"{key} {run.config[key]}" for key in keys) or run.kind

    return dict(sorted(grouped(runs, label).items()))


def _draw(
    name: str, dataset: str, lines: dict[str, list[Run]], key: str, ticks: list[float], metric: str
) -> Plot:
    figure, (axes,) = panels(1)
    title, scale = _METRICS[metric]
    for (label, runs), look in zip(lines.items(), looks(list(lines), []).values(), strict=True):
        runs = sorted(runs, key=lambda run: run.config[key])
        scores = [scale * run.values(metric) for run in runs]
        axes.errorbar(
            [ticks.index(run.config[key]) for run in runs],
            [values.mean() for values in scores],
            [spread(values, SPREAD) for values in scores],
            color=look.colour,
            marker=look.marker,
            markersize=4,
            capsize=2,
            label=label,
        )
    axes.set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks])
    limits = axes.get_ylim()
    finish(figure, key, title)
    if scale == 1:  # an error may be far below 1, so whole numbers would not do
        axes.set_ylim(limits)
        axes.yaxis.set_major_locator(AutoLocator())
        axes.yaxis.set_major_formatter(ScalarFormatter())
    note = f"At the best validation epoch. Bars span one {SPREAD.label}."
    return Plot(name, f"{dataset}, by {key}", note, figure)
