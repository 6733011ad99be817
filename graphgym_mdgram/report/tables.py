"""The report's tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphgym_mdgram.report import paper
from graphgym_mdgram.report.paired import paired_sheets
from graphgym_mdgram.report.runs import Run, by_known
from graphgym_mdgram.report.sheet import Cell, Sheet
from graphgym_mdgram.results.archive import PAIRED_METRICS

_METRICS = {
    "auc": "AUC after {} updates",
    "auc_final": "AUC at convergence",
    "auc_0": "AUC before any update",
    "mrr_final": "MRR at convergence",
    "auc_degree_final": "AUC at convergence, degree-matched negatives",
    "mrr_hard_final": "MRR at convergence, hard negatives",
}
_SPREAD = "Percent; mean ± standard deviation over seeds, each the mean over the target's graphs."


def sheets(runs: list[Run]) -> Iterator[Sheet]:
    """Each warns of missing seeds, since a table travels without its report."""
    missing = sum(not run.complete for run in runs)
    for sheet in _sheets(runs):
        sheet.note += f" {missing} of {len(runs)} experiments lack seeds." * bool(missing)
        yield sheet


def _sheets(runs: list[Run]) -> Iterator[Sheet]:
    compared = [run for run in runs if run.follows_protocol]
    usual = [run for run in compared if not run.variant]
    updates = "/".join(sorted({str(run.config["adapt.updates"]) for run in compared}))
    titles = {metric: title.format(updates) for metric, title in _METRICS.items()}
    for metric, title in titles.items():
        if any(len(run.values(metric)) for run in usual) or (usual and metric == "auc"):
            for suffix, ending, chosen in by_known(usual):
                yield _grid(metric + suffix, title + ending, chosen, {metric: ""})
    for metric in PAIRED_METRICS:
        yield from paired_sheets(compared, metric, titles[metric])
    stages = {"auc_0": "0 updates", "auc": f"{updates} updates", "auc_final": "converged"}
    for name, ablated in (("ablations", True), ("variants", False)):
        chosen = [run for run in compared if run.variant and run.is_ablation == ablated]
        groups = {(run.method, run.setting) for run in chosen}
        shown = [run for run in usual if (run.method, run.setting) in groups] + chosen
        for suffix, ending, part in by_known(shown) if chosen else ():
            yield _grid(name + suffix, f"{name.capitalize()}: AUC{ending}", part, stages)
    if timed := [run for run in compared if run.rows]:
        yield _costs(timed, updates)
    if plain := [run for run in runs if not run.follows_protocol]:
        yield _plain(plain)


def _spread(values: np.ndarray) -> str:
    return f"{values.mean():.2f}" + (f" ± {values.std(ddof=1):.2f}" if len(values) > 1 else "")


def _published(run: Run, metric: str) -> tuple[float | None, bool]:
    """The paper's figure if it measured the same thing, and whether from the same sources."""
    config, (target, known, _) = run.config, run.setting
    alike = config["adapt.updates"] == 10 and config["domains.negatives"].startswith("uniform")
    alike = alike and not config["domains.graphs"] and (not run.variant or run.is_ablation)
    if not alike or not all(details["features"] for details in run.details.values()):
        return None, False
    figure = paper.PUBLISHED.get((metric, next(iter(run.variant), run.kind), target, known))
    sources = set(config["domains.sources"].split("+"))
    return figure, run.kind == "vgae" or sources in ({"paper"}, set(paper.DOMAINS) - {target})


def _grid(name: str, title: str, runs: list[Run], metrics: dict[str, str]) -> Sheet:
    """A column for each setting and each of ``metrics``, which maps them to their headings."""
    columns = [(s, metric) for s in sorted({run.setting for run in runs}) for metric in metrics]
    cells = {(run.label, run.setting): run for run in sorted(runs, key=lambda run: len(run.rows))}
    bare = {run.setting for run in runs if any(not d["features"] for d in run.details.values())}
    header = [
        ", ".join(filter(None, [str(setting), "no features" * (setting in bare), metrics[metric]]))
        for setting, metric in columns
    ]
    sheet, notes = Sheet(name, title, "", ["", *header]), [_SPREAD]
    for label in dict.fromkeys(run.label for run in runs):
        row = [Cell(label)]
        for setting, metric in columns:
            run = cells.get((label, setting))
            values = 100 * run.values(metric) if run else np.array([])
            if run is None or not len(values):
                row.append(Cell("missing" if run and not run.rows else ""))
                continue
            figure, same = _published(run, metric)
            asides = [] if run.complete else [f"{len(values)} of {run.planned} seeds"]
            if figure:
                asides.append(f"paper {figure:.2f}{'' if same else '†'}")
                notes += [] if same else ["† The paper meta-trained on other source domains."]
            column = (other.values(metric) for other in cells.values() if other.setting == setting)
            best = run.values(metric).mean() == max(own.mean() for own in column if len(own))
            row.append(Cell(_spread(values), best, "; ".join(asides)))
            sheet.records.append(
                {"method": label, "target": setting.target, "known": setting.known}
                | {"protocol": ", ".join(setting.protocol), "metric": metric, "mean": values.mean()}
                | {"std": values.std(ddof=1) if len(values) > 1 else np.nan}
                | {"seeds": len(values), "planned_seeds": run.planned, "paper": figure or np.nan}
            )
        sheet.rows.append(row)
    return replace(sheet, note=" ".join(dict.fromkeys(notes)))


def _costs(runs: list[Run], updates: str) -> Sheet:
    columns = {
        "time_train": "meta-epochs, s",
        "time_adapt": f"{updates} updates, s",
        "time_adapt_final": "until stopped, s",
        "updates_final": "updates to converge",
    }
    note = "For one seed and all of a target's graphs; the median over settings and seeds."
    sheet = Sheet("costs", "Costs", note, ["", *columns.values()])
    for label in dict.fromkeys(run.label for run in runs):
        own = [run for run in runs if run.label == label]
        medians = {m: np.median(np.concatenate([run.values(m) for run in own])) for m in columns}
        sheet.rows.append([Cell(label), *(Cell(f"{value:.1f}") for value in medians.values())])
        sheet.records.append({"method": label, **medians})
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
        sheet.rows.append(list(map(Cell, [run.name, *texts])))
        means = {metric: own.mean() for metric, own in values.items() if len(own)}
        sheet.records.append({"experiment": run.name, "seeds": len(run.rows), **means})
    return sheet
