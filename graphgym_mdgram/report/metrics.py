"""The fields of a test row that a report shows, and the validation field behind each."""

from collections.abc import Sequence

from graphgym_mdgram.report.run import Run

_TITLES = {
    "auc": "AUC after {updates} updates",
    "auc_final": "AUC at convergence",
    "auc_0": "AUC before any update",
    "mrr_final": "MRR at convergence",
    "auc_degree_final": "AUC at convergence, degree-matched negatives",
    "mrr_hard_final": "MRR at convergence, hard negatives",
    "val_auc": "Validation AUC after {updates} updates",
    "val_auc_final": "Validation AUC at convergence",
}
_STAGES = ("_0", "_final")


def updates_of(runs: Sequence[Run]) -> str:
    """The number of updates behind ``auc``, or the numbers if the runs differ in it."""
    return "/".join(map(str, sorted({run.config["adapt.updates"] for run in runs})))


def titles(runs: Sequence[Run]) -> dict[str, str]:
    """The metrics that the runs have, and ``auc`` even if none has finished."""
    return {
        metric: title.format(updates=updates_of(runs))
        for metric, title in _TITLES.items()
        if metric == "auc" or any(run.has(metric) for run in runs)
    }


def validation_field(metric: str, runs: Sequence[Run]) -> str:
    """The metric on validation edges if the runs have it, else validation AUC at its stage."""
    own = metric if metric.startswith("val_") else f"val_{metric}"
    if all(run.has(own) for run in runs):
        return own
    stage = next((stage for stage in _STAGES if metric.endswith(stage)), "")
    return f"val_auc{stage}"
