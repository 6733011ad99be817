"""The few lines that close a run."""

from pathlib import Path
from statistics import fmean

from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.datasets.generated import GENERATED
from graphgym_mdgram.protocol.training import Row
from graphgym_mdgram.results.keys import DOMAINS_FORMAT
from graphgym_mdgram.results.rows import finished_seeds
from graphgym_mdgram.results.spread import Convention, spread
from graphgym_mdgram.text_table import aligned

PAPER_COMMAND = (
    "python run/main.py --cfg configs/mdgram.yaml "
    "domains.sources paper domains.target product domains.split published"
)


def summary(folder: Path, selected: dict[str, list[Row]]) -> str:
    """``selected`` has, by split, a row for each seed."""
    seeds, test = len(finished_seeds(folder)), selected.get("test", [])
    on_domains = cfg.dataset.format == DOMAINS_FORMAT
    data = cfg.dataset.name
    if on_domains:
        data = f"{cfg.domains.target}, {100 * cfg.domains.known:g}% known"
    lines = ["", f"{cfg.model.type} on {data}, {seeds} {'seed' if seeds == 1 else 'seeds'}"]
    if test and "auc_0" in test[0]:
        lines.append(aligned(_by_stage(test)))
        if "val" in selected:
            lines.append(f"Selected on the source domains: AUC {_cell(selected['val'], 'auc')}.")
    elif selected:
        lines.append(aligned(_by_split(selected)))
        if not test:
            lines.append("Nothing was tested: the dataset has no test split.")
    if seeds > 1:
        lines.append(f"+- is the {Convention.SAMPLE.label}, as in reports.")
        lines.append(f"*_std in agg/ is GraphGym's {Convention.POPULATION.label}.")
    lines.append(f"Results: {folder}")
    if on_domains and cfg.domains.target in GENERATED:
        lines += ["", "These graphs are generated. To download and run the paper's:"]
        lines.append(f"  {PAPER_COMMAND}")
    return "\n".join(lines)


def _by_stage(test: list[Row]) -> list[list[str]]:
    metrics = {"auc": "AUC", "ap": "AP", "hits": f"Hits@{cfg.adapt.hits_k}", "mrr": "MRR"}
    if k := cfg.adapt.list_k:
        metrics |= {"ndcg": f"NDCG@{k}", "recall": f"Recall@{k}"}
    few = "1 update" if cfg.adapt.updates == 1 else f"{cfg.adapt.updates} updates"
    stages = {"_0": "0 updates", "": few, "_final": "converged"}
    table = [["test", *metrics.values()]]
    for ending, stage in stages.items():
        table.append([stage, *(_cell(test, metric + ending) for metric in metrics)])
    return table


def _by_split(selected: dict[str, list[Row]]) -> list[list[str]]:
    wanted = ("loss", "accuracy", "auc", "mae", "rmse", *cfg.custom_metrics)
    metrics = [name for name in wanted if all(name in rows[0] for rows in selected.values())]
    table = [["", *metrics]]
    for split, rows in selected.items():
        table.append([split, *(_cell(rows, metric) for metric in metrics)])
    return table


def _cell(rows: list[Row], metric: str) -> str:
    values = [row[metric] for row in rows]
    if len(values) == 1:
        return f"{values[0]:.4f}"
    return f"{fmean(values):.4f} +- {spread(values, Convention.SAMPLE):.4f}"
