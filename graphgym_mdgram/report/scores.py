"""Tables of scores: a row for each method or variant, and columns for each setting."""

from collections.abc import Mapping, Sequence

import numpy as np

from graphgym_mdgram.protocol.meta_testing import Stage
from graphgym_mdgram.report.paper import published
from graphgym_mdgram.report.run import Run, Setting
from graphgym_mdgram.report.runs import grouped
from graphgym_mdgram.report.selection import fullest
from graphgym_mdgram.report.sheet import Cell, Sheet
from graphgym_mdgram.report.variants import describe
from graphgym_mdgram.results.spread import Convention, spread

SPREAD = Convention.SAMPLE
CHOSEN = "Where a method ran in several variants, its cell names the one that validates best."
_NOTE = f"Percent; mean ± {SPREAD.label}, each seed being the mean over the target's graphs."
_DAGGER = "† The paper meta-trained on other source domains."

Rows = Mapping[str, Sequence[Run]]
"""Each row's runs by its label, with at most one run for a setting."""


def mean_and_spread(values: np.ndarray) -> str:
    mean = f"{values.mean():.2f}"
    return f"{mean} ± {spread(values, SPREAD):.2f}" if len(values) > 1 else mean


def method_scores(name: str, title: str, chosen: list[Run], metric: str) -> Sheet:
    """A row for each method. ``chosen`` are the runs that stand for them."""
    sheet = _scores(name, title, grouped(chosen, lambda run: run.method), {metric: ""}, [metric])
    if any(run.choice for run in chosen):
        sheet.note += f" {CHOSEN}"
    return sheet


def ablation_scores(name: str, title: str, runs: list[Run], columns: Mapping[str, str]) -> Sheet:
    return _scores(name, title, _by_label(runs), columns, ranked=list(columns))


def variant_scores(name: str, title: str, runs: list[Run], columns: Mapping[str, str]) -> Sheet:
    """Only validation figures are ranked, so that the table invites no choice on test figures."""
    ranked = [metric for metric in columns if metric.startswith("val_")]
    sheet = _scores(name, title, _by_label(runs), columns, ranked)
    named = {key for run in runs for key in run.variant}
    usual = dict.fromkeys(
        describe({key: value})
        for run in runs
        for key, value in run.varied.items()
        if key in named and key not in run.variant
    )
    if usual:
        sheet.note += f" Unless a row says otherwise: {', '.join(usual)}."
    return sheet


def heading(setting: Setting, runs: Sequence[Run]) -> str:
    """The setting, and whether its graphs lack features."""
    has_features = all(run.has_features for run in runs if run.setting == setting)
    return str(setting) if has_features else f"{setting}, no features"


def _by_label(runs: list[Run]) -> Rows:
    return grouped(fullest(runs), lambda run: run.label)


def _scores(
    name: str, title: str, rows: Rows, columns: Mapping[str, str], ranked: Sequence[str]
) -> Sheet:
    """``columns`` maps metrics to their headings. The best of each ``ranked`` one is bold."""
    runs = [run for own in rows.values() for run in own]
    sheet = Sheet(name, title, _NOTE, [""], [[Cell(label)] for label in rows])
    for setting in sorted({run.setting for run in runs}):
        here = {label: run for label, own in rows.items() for run in own if run.setting == setting}
        for metric, ending in columns.items():
            sheet.header.append(", ".join(filter(None, [heading(setting, runs), ending])))
            scored = {label: run for label, run in here.items() if run.has(metric)}
            means = {label: run.values(metric).mean() for label, run in scored.items()}
            for label, cells in zip(rows, sheet.rows, strict=True):
                if label in scored:
                    is_best = metric in ranked and means[label] == max(means.values())
                    cells.append(_cell(scored[label], metric, is_best))
                    sheet.records.append(_record(label, scored[label], metric))
                else:
                    cells.append(Cell("missing" if label in here and not here[label].rows else ""))
    if any("†" in cell.aside for cells in sheet.rows for cell in cells):
        sheet.note += f" {_DAGGER}"
    return sheet


def _cell(run: Run, metric: str, is_best: bool) -> Cell:
    asides = [run.choice_label] if run.choice else []
    cap = run.config["adapt.max_updates"]
    if metric.endswith(Stage.BEST_VALIDATION) and cap <= run.config["adapt.updates"]:
        asides.append("not run to convergence")
    if not run.complete:
        asides.append(f"{len(run.rows)} of {run.planned} seeds")
    if figure := published(run, metric):
        asides.append(f"paper {figure.auc:.2f}{'' if figure.same_sources else '†'}")
    return Cell(mean_and_spread(100 * run.values(metric)), is_best, "; ".join(asides))


def _record(label: str, run: Run, metric: str) -> dict[str, object]:
    values, figure = 100 * run.values(metric), published(run, metric)
    return {
        "method": label,
        "target": run.setting.target,
        "known": run.setting.known,
        "protocol": ", ".join(run.setting.protocol),
        "metric": run.field_of(metric),
        "mean": values.mean(),
        "std": spread(values, SPREAD),
        "seeds": len(values),
        "planned_seeds": run.planned,
        "paper": figure.auc if figure else np.nan,
        "benchmark_metric": run.setting.benchmark_metric,
        "chosen": describe(run.choice),
    }
