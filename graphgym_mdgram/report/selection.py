"""Choosing among runs by their validation figures. No test figure is read here."""

from collections.abc import Sequence
from dataclasses import replace

from graphgym_mdgram.report.metrics import validation_metric
from graphgym_mdgram.report.run import Run
from graphgym_mdgram.report.runs import grouped
from graphgym_mdgram.report.seeds import shared_seeds


def best_on_validation(runs: Sequence[Run], metric: str) -> Run:
    """Of equals, the one nearest to the usual run."""
    scored = [run for run in runs if run.has(metric)]
    if not scored:
        return runs[0]
    field, seeds = validation_metric(metric, scored), shared_seeds(scored)
    return max(scored, key=lambda run: (run.values(field, seeds).mean(), -len(run.variant)))


def fullest(runs: Sequence[Run], metric: str = "auc") -> list[Run]:
    """Of runs that repeat each other, the one that has the metric and the most seeds."""
    alike = grouped(runs, lambda run: (run.label, run.setting)).values()
    return [max(repeats, key=lambda run: (run.has(metric), len(run.rows))) for repeats in alike]


def representatives(runs: Sequence[Run], metric: str) -> list[Run]:
    """For each method and setting, the variant that validates best. An ablation is never one."""
    whole = fullest([run for run in runs if run.is_whole], metric)
    chosen = []
    for variants in grouped(whole, lambda run: (run.method, run.setting)).values():
        best = best_on_validation(variants, metric)
        at_stake = {key for run in variants for key in run.variant}
        choice = {key: value for key, value in best.varied.items() if key in at_stake}
        chosen.append(replace(best, choice=choice))
    return chosen
