"""Which tables a report has."""

from collections.abc import Iterator

import numpy as np

from graphgym_mdgram.report.metrics import main_title, shown_metrics, updates_of
from graphgym_mdgram.report.paired import paired_sheets
from graphgym_mdgram.report.run import Run
from graphgym_mdgram.report.runs import by_known, grouped, incompleteness
from graphgym_mdgram.report.scores import (
    SPREAD,
    ablation_scores,
    mean_and_spread,
    method_scores,
    variant_scores,
)
from graphgym_mdgram.report.selection import representatives
from graphgym_mdgram.report.sheet import Cell, Sheet
from graphgym_mdgram.results.archive import PAIRED_METRICS

_PLAIN_SCALES = {"accuracy": 100, "auc": 100, "mae": 1, "rmse": 1}


def sheets(runs: list[Run]) -> Iterator[Sheet]:
    """Each warns of missing seeds, since a table travels without its report."""
    warning = incompleteness(runs)
    for sheet in _sheets(runs):
        if warning:
            sheet.note += f" {warning}"
        yield sheet


def _sheets(runs: list[Run]) -> Iterator[Sheet]:
    compared = [run for run in runs if run.follows_protocol]
    metrics = shown_metrics(compared)
    for metric, title, own in metrics:
        for part in by_known(representatives(own, metric)):
            yield method_scores(metric + part.suffix, title + part.ending, part.runs, metric)
    for metric, title, own in metrics:
        if metric in ("main_final", *PAIRED_METRICS):
            yield from paired_sheets(own, metric, title)
    yield from _departures(compared)
    if timed := [run for run in compared if run.rows]:
        yield _costs(timed)
    if plain := [run for run in runs if not run.follows_protocol]:
        yield _plain(plain)


def _departures(runs: list[Run]) -> Iterator[Sheet]:
    """The ablations and the other variants, each below its method's usual run."""
    updated = f"{updates_of(runs)} updates"
    test = {"main_0": "0 updates", "main": updated, "main_final": "converged"}
    validation = {"val_main": f"validation, {updated}", "val_main_final": "validation, converged"}
    ablations = [run for run in runs if run.is_ablation]
    variants = [run for run in runs if run.variant and not run.is_ablation]
    for name, departing, scores, columns in (
        ("ablations", ablations, ablation_scores, test),
        ("variants", variants, variant_scores, test | validation),
    ):
        for part in by_known(_with_usual(departing, runs)):
            title = f"{name.capitalize()}: {main_title(part.runs)}{part.ending}"
            yield scores(name + part.suffix, title, part.runs, columns)


def _with_usual(departing: list[Run], runs: list[Run]) -> list[Run]:
    places = {(run.method, run.setting) for run in departing}
    usual = [run for run in runs if not run.variant and (run.method, run.setting) in places]
    return usual + departing


def _costs(runs: list[Run]) -> Sheet:
    columns = {
        "time_train": "meta-epochs, s",
        "time_adapt": f"{updates_of(runs)} updates, s",
        "time_adapt_final": "until stopped, s",
        "updates_final": "updates to converge",
    }
    note = "For one seed and all of a target's graphs; the median over settings and seeds."
    sheet = Sheet("costs", "Costs", note, ["", *columns.values()])
    for label, own in grouped(runs, lambda run: run.label).items():
        medians = {
            field: np.median(np.concatenate([run.values(field) for run in own]))
            for field in columns
        }
        sheet.rows.append([Cell(label), *(Cell(f"{value:.1f}") for value in medians.values())])
        sheet.records.append({"method": label, **medians})
    return sheet


def _plain(runs: list[Run]) -> Sheet:
    metrics = [metric for metric in _PLAIN_SCALES if any(run.has(metric) for run in runs)]
    note = (
        f"Test figures at the best validation epoch; mean ± {SPREAD.label}. "
        "Accuracy and AUC are in percent."
    )
    sheet = Sheet("plain", "Plain GraphGym runs", note, ["experiment", *metrics])
    for run in runs:
        scores = {m: _PLAIN_SCALES[m] * run.values(m) for m in metrics if run.has(m)}
        absent = "" if run.rows else "missing"
        texts = [mean_and_spread(scores[m]) if m in scores else absent for m in metrics]
        sheet.rows.append([Cell(text) for text in (run.name, *texts)])
        means = {metric: values.mean() for metric, values in scores.items()}
        sheet.records.append({"experiment": run.name, "seeds": len(run.rows), **means})
    return sheet
