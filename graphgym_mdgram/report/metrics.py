"""The metrics that a report shows, and the validation figure that chooses for each."""

from collections.abc import Sequence

from graphgym_mdgram.protocol.meta_testing import Stage
from graphgym_mdgram.report.run import MAIN, Run

_BENCHMARK_TITLES = {
    "main_final": "Benchmarks, each by its own metric, at convergence",
    "main": "Benchmarks, each by its own metric, after {updates} updates",
    "val_main_final": "Benchmarks on validation edges, at convergence",
}
_TITLES = {
    "auc": "AUC after {updates} updates",
    "auc_final": "AUC at convergence",
    "auc_0": "AUC before any update",
    "mrr_final": "MRR at convergence",
    "auc_degree_final": "AUC at convergence, degree-matched negatives",
    "mrr_hard_final": "MRR at convergence, hard negatives",
    "ndcg_final": "NDCG@{k} at convergence",
    "recall_final": "Recall@{k} at convergence",
    "val_auc": "Validation AUC after {updates} updates",
    "val_auc_final": "Validation AUC at convergence",
    "val_ndcg_final": "Validation NDCG@{k} at convergence",
}


def benchmark_metric(run: Run) -> str:
    """The title of ``adapt.metric`` if the run is on a benchmark, and otherwise nothing.

    A benchmark is told by a metric other than AUC, or by being OGB's, where one uses AUC.
    """
    config = run.config
    if config["adapt.metric"] == "auc" and not config["domains.target"].startswith("ogbl"):
        return ""
    with_k = {
        "hits": f"Hits@{config['adapt.hits_k']}",
        "ndcg": f"NDCG@{config['adapt.list_k']}",
        "recall": f"Recall@{config['adapt.list_k']}",
    }
    return with_k.get(config["adapt.metric"], config["adapt.metric"].upper())


def main_title(runs: Sequence[Run]) -> str:
    """What to call the runs' main metrics together."""
    names = {run.setting.benchmark_metric or "AUC" for run in runs}
    return names.pop() if len(names) == 1 else "main metric"


def updates_of(runs: Sequence[Run]) -> str:
    """The number of updates behind ``auc``, or the numbers if the runs differ in it."""
    return "/".join(map(str, sorted({run.config["adapt.updates"] for run in runs})))


def shown_metrics(runs: list[Run]) -> list[tuple[str, str, list[Run]]]:
    """Each metric that some run has, with its title and the runs that belong in its table.

    The first of each group is there even if no run has finished.
    """
    benchmarks = [run for run in runs if run.setting.benchmark_metric]
    lengths = "/".join(map(str, sorted({run.config["adapt.list_k"] for run in runs} - {0})))
    return [
        (metric, title.format(updates=updates_of(own), k=lengths), own)
        for titles, own in ((_BENCHMARK_TITLES, benchmarks), (_TITLES, runs))
        for place, (metric, title) in enumerate(titles.items())
        if place == 0 or any(run.has(metric) for run in own)
    ]


def validation_metric(metric: str, runs: Sequence[Run]) -> str:
    """The metric on validation edges if the runs have it, or else their main one at its stage."""
    own = metric if metric.startswith("val_") else f"val_{metric}"
    if all(run.has(own) for run in runs):
        return own
    endings = (stage for stage in (Stage.START, Stage.BEST_VALIDATION) if metric.endswith(stage))
    return f"val_{MAIN}{next(endings, Stage.FEW_UPDATES)}"
