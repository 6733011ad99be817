"""Tables that test one run against another."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.stats

from graphgym_mdgram.report import paper
from graphgym_mdgram.report.runs import OURS, Run
from graphgym_mdgram.report.sheet import Cell, Sheet

_HEADER = ["setting", "method", "", "against", "", "difference ± s.e.", "error", "won", "p"]
_NOTE = (
    "Two-sided paired t-test over {}. Differences are in points, and the error is 100 less the "
    "figure. The p-values are not corrected for the number of tests."
)
_UNITS = {
    "graphs": "the target's graphs, each averaged over the shared seeds",
    "seeds": "seeds, each averaged over the target's graphs",
}

Match = tuple[Run, Run]


def paired_sheets(runs: list[Run], metric: str, title: str) -> Iterator[Sheet]:
    scored = [run for run in runs if len(run.values(metric))]
    scored.sort(key=lambda run: (run.setting, -run.values(metric).mean()))
    usual = [run for run in scored if not run.variant]
    papers = [run for run in usual if run.kind in paper.METHODS]
    claimed = [match for match in _against_best(papers) if match[0].kind == "mdgram"]
    ablations = [
        (run, whole)
        for run in sorted(scored, key=lambda run: (run.setting, run.label))
        for whole in usual
        if run.is_ablation and (run.method, run.setting) == (whole.method, whole.setting)
    ]
    # An ablation changes the meta-training, which all of a seed's graphs share.
    for name, heading, matches, unit in (
        ("paired", "Against the best rival", _against_best(usual), "graphs"),
        ("paper", "Against the best of the paper's baselines", claimed, "graphs"),
        ("paired_ablations", "Against the whole method", ablations, "seeds"),
    ):
        note = _NOTE.format(_UNITS[unit])
        sheet = Sheet(f"{name}_{metric}", f"{heading}: {title}", note, _HEADER)
        _fill(sheet, matches, metric, unit)
        sheet.rows += _overall(sheet.records)
        if sheet.rows:
            yield sheet


def _against_best(ranked: list[Run]) -> Iterator[Match]:
    """Our methods or, without them, the best one, each with the best other in its setting."""
    for setting in dict.fromkeys(run.setting for run in ranked):
        here = [run for run in ranked if run.setting == setting]
        ours = [run for run in here if run.kind in OURS] or here[:1]
        rivals = [run for run in here if all(run is not own for own in ours)] or ours[1:]
        for run in ours:
            if rival := next((other for other in rivals if other.method != run.method), None):
                yield run, rival


def _fill(sheet: Sheet, matches: Iterable[Match], metric: str, unit: str) -> None:
    for run, rival in matches:
        if not (seeds := sorted(run.details.keys() & rival.details.keys())):
            continue
        averaged = 0 if unit == "graphs" else 1
        own, theirs = (100 * side.by_graph(metric, seeds).mean(averaged) for side in (run, rival))
        gaps = own - theirs
        change = -gaps.mean() / max(100 - theirs.mean(), 1e-9)
        testable = len(gaps) > 1 and gaps.std() > 0
        error = scipy.stats.sem(gaps) if testable else np.nan
        p = scipy.stats.ttest_1samp(gaps, 0).pvalue if testable else np.nan
        texts = [
            str(run.setting),
            *(text for side in (run, rival) for text in (side.label, _mean(side, metric, seeds))),
            f"{gaps.mean():+.2f}" + f" ± {error:.2f}" * bool(testable),
            f"{change:+.0%}",
            f"{(gaps > 0).sum()} of {len(gaps)}",
            f"{p:.2g}" if testable else "",
        ]
        sheet.rows.append(list(map(Cell, texts)))
        names = {"setting": str(run.setting), "method": run.label, "rival": rival.label}
        figures = {"difference": gaps.mean(), "standard_error": error, "error_change": change}
        wins = {"won": int((gaps > 0).sum()), "of": len(gaps)}
        sheet.records.append({**names, **figures, **wins, "p": p})


def _overall(records: list[dict[str, Any]]) -> Iterator[list[Cell]]:
    """A row of means for each method that has more than two settings."""
    for method in dict.fromkeys(record["method"] for record in records):
        own = [record for record in records if record["method"] == method]
        if len(own) > 2:
            gap, change, won, tried = (
                sum(record[key] for record in own)
                for key in ("difference", "error_change", "won", "of")
            )
            means = f"{gap / len(own):+.2f}", f"{change / len(own):+.0%}", f"{won} of {tried}"
            yield list(map(Cell, [f"mean of {len(own)}", method, "", "", "", *means, ""]))


def _mean(run: Run, metric: str, seeds: list[str]) -> str:
    return f"{(100 * np.array([run.rows[seed][metric] for seed in seeds])).mean():.2f}"
