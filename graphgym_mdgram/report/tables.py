"""The report's tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.stats

from graphgym_mdgram.report import paper
from graphgym_mdgram.report.runs import OURS, Run
from graphgym_mdgram.report.sheet import Cell, Sheet

_METRICS = {
    "auc": "AUC after {} updates",
    "auc_final": "AUC at convergence",
    "auc_0": "AUC before any update",
    "mrr_final": "MRR at convergence",
    "auc_degree_final": "AUC at convergence, degree-matched negatives",
    "mrr_hard_final": "MRR at convergence, hard negatives",
}
_SPREAD = "Percent; mean ± standard deviation over seeds, each the mean over the target's graphs."


def is_ablation(run: Run) -> bool:
    """One switch is off, or meta-training is."""
    changes = list(run.variant.items())
    return len(changes) == 1 and (changes[0][1] is False or changes[0] == ("optim.max_epoch", 0))


def sheets(runs: list[Run]) -> Iterator[Sheet]:
    compared = [run for run in runs if run.follows_protocol]
    usual = [run for run in compared if not run.variant]
    updates = "/".join(sorted({str(run.config["adapt.updates"]) for run in compared}))
    titles = {metric: title.format(updates) for metric, title in _METRICS.items()}
    for metric, title in titles.items():
        if any(len(run.values(metric)) for run in usual) or (usual and metric == "auc"):
            yield _grid(metric, title, usual, metric, lambda run: run.method)
    for metric in (metric for metric in titles if metric != "auc_0"):
        if (tests := _paired(metric, titles[metric], usual)).rows:
            yield tests
    ablated = [run for run in compared if is_ablation(run)]
    others = [run for run in compared if run.variant and not is_ablation(run)]
    for name, chosen, metrics in (
        ("ablations", ablated, ("auc", "auc_0")),
        ("variants", others, ("auc", "auc_final")),
    ):
        groups = {(run.method, run.setting) for run in chosen}
        shown = [run for run in usual if (run.method, run.setting) in groups] + chosen
        for metric in metrics if chosen else ():
            title = f"{name.capitalize()}: {titles[metric]}"
            yield _grid(f"{name}_{metric}", title, shown, metric, _variant_name)
    if plain := [run for run in runs if not run.follows_protocol]:
        yield _plain(plain)


def _variant_name(run: Run) -> str:
    if is_ablation(run):
        part = next(iter(run.variant)).split(".")[1].replace("max_epoch", "meta-training")
        return f"{run.method} without {part.replace('_', ' ')}"
    return ", ".join([run.method, *(f"{key} {value}" for key, value in run.variant.items())])


def _spread(values: np.ndarray) -> str:
    return f"{values.mean():.2f}" + (f" ± {values.std(ddof=1):.2f}" if len(values) > 1 else "")


def _published(run: Run, metric: str) -> tuple[float | None, bool]:
    """The paper's figure if it measured the same thing, and whether from the same sources."""
    config, (target, known, _) = run.config, run.setting
    alike = config["adapt.updates"] == 10 and config["domains.negatives"].startswith("uniform")
    alike = alike and not config["domains.graphs"] and (not run.variant or is_ablation(run))
    if not alike or not all(details["features"] for details in run.details.values()):
        return None, False
    figure = paper.PUBLISHED.get((metric, next(iter(run.variant), run.kind), target, known))
    sources = set(config["domains.sources"].split("+"))
    return figure, run.kind == "vgae" or sources in ({"paper"}, set(paper.DOMAINS) - {target})


def _grid(
    name: str, title: str, runs: list[Run], metric: str, label: Callable[[Run], str]
) -> Sheet:
    settings = sorted({run.setting for run in runs})
    cells = {(label(run), run.setting): run for run in sorted(runs, key=lambda run: len(run.rows))}
    means = {
        key: run.values(metric).mean() for key, run in cells.items() if len(run.values(metric))
    }
    bare = {run.setting for run in runs if any(not d["features"] for d in run.details.values())}
    header = [f"{setting}{', no features' * (setting in bare)}" for setting in settings]
    sheet, notes = Sheet(name, title, "", ["", *header]), [_SPREAD]
    for row_name in dict.fromkeys(map(label, runs)):
        row = [Cell(row_name)]
        for setting in settings:
            run = cells.get((row_name, setting))
            values = 100 * run.values(metric) if run else np.array([])
            if run is None or not len(values):
                row.append(Cell("missing" if run and not run.rows else ""))
                continue
            figure, same = _published(run, metric)
            asides = [] if run.complete else [f"{len(values)} of {run.planned} seeds"]
            if figure:
                asides.append(f"paper {figure:.2f}{'' if same else '†'}")
                notes += [] if same else ["† The paper meta-trained on other source domains."]
            top = max(mean for (_, column), mean in means.items() if column == setting)
            row.append(Cell(_spread(values), means[row_name, setting] == top, "; ".join(asides)))
            sheet.records.append(
                {"method": row_name, "target": setting.target, "known": setting.known}
                | {"protocol": ", ".join(setting.protocol), "mean": values.mean()}
                | {"std": values.std(ddof=1) if len(values) > 1 else np.nan}
                | {"seeds": len(values), "planned_seeds": run.planned, "paper": figure or np.nan}
            )
        sheet.rows.append(row)
    return replace(sheet, note=" ".join(dict.fromkeys(notes)))


def _paired(metric: str, title: str, runs: list[Run]) -> Sheet:
    sheet = Sheet(
        f"paired_{metric}",
        f"Against the best rival: {title}",
        "Two-sided paired t-test over the target's graphs, each averaged over the shared seeds. "
        "Differences are in points, and the error is 100 less the figure. "
        "The p-values are not corrected for the number of tests.",
        ["setting", "method", "best rival", "difference ± s.e.", "error", "graphs won", "p"],
    )
    for setting in sorted({run.setting for run in runs}):
        here = [run for run in runs if run.setting == setting and len(run.values(metric))]
        here.sort(key=lambda run: -run.values(metric).mean())
        ours = [run for run in here if run.kind in OURS] or here[:1]
        rivals = [run for run in here if all(run is not own for own in ours)] or ours[1:]
        for run in ours:
            rival = next((other for other in rivals if other.method != run.method), None)
            if rival is None or not (seeds := sorted(run.details.keys() & rival.details.keys())):
                continue
            own, theirs = (100 * side.by_graph(metric, seeds) for side in (run, rival))
            gaps = own - theirs
            change = -gaps.mean() / max(100 - theirs.mean(), 1e-9)
            testable = len(gaps) > 1 and gaps.std() > 0
            error = scipy.stats.sem(gaps) if testable else np.nan
            p = scipy.stats.ttest_1samp(gaps, 0).pvalue if testable else np.nan
            names = {"setting": str(setting), "method": run.method, "rival": rival.method}
            texts = [f"{gaps.mean():+.2f}" + f" ± {error:.2f}" * bool(testable)]
            texts += [
                f"{change:+.0%}",
                f"{(gaps > 0).sum()} of {len(gaps)}",
                f"{p:.2g}" if testable else "",
            ]
            sheet.rows.append(list(map(Cell, [*names.values(), *texts])))
            figures = {"difference": gaps.mean(), "standard_error": error, "error_change": change}
            sheet.records.append({**names, **figures, "p": p})
    return sheet


def _plain(runs: list[Run]) -> Sheet:
    metrics = [m for m in ("accuracy", "auc", "mae", "rmse") if any(len(r.values(m)) for r in runs)]
    note = "Test figures at the best validation epoch; accuracy and AUC in percent."
    sheet = Sheet("plain", "Plain GraphGym runs", note, ["experiment", *metrics])
    for run in runs:
        values = {m: run.values(m) * (100 if m in ("accuracy", "auc") else 1) for m in metrics}
        texts = [
            _spread(own) if len(own) else "missing" * (not run.rows) for own in values.values()
        ]
        sheet.rows.append(list(map(Cell, [run.folder.name, *texts])))
        means = {metric: own.mean() for metric, own in values.items() if len(own)}
        sheet.records.append({"experiment": run.folder.name, "seeds": len(run.rows), **means})
    return sheet
