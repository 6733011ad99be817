"""The few lines that close a run."""

from pathlib import Path

from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.datasets.generated import GENERATED
from graphgym_mdgram.protocol.meta_training import Row
from graphgym_mdgram.results.keys import DOMAINS_FORMAT
from graphgym_mdgram.results.rows import finished_seeds
from graphgym_mdgram.text_table import aligned

PAPER_COMMAND = (
    "python run/main.py --cfg configs/mdgram.yaml "
    "domains.sources paper domains.target product domains.split published"
)


def summary(folder: Path, best: dict[str, Row]) -> str:
    seeds, test = len(finished_seeds(folder)), best.get("test", {})

    def cell(row: Row, key: str) -> str:
        return f"{row[key]:.4f}" + (f" +- {row[f'{key}_std']:.4f}" if seeds > 1 else "")

    on_domains = cfg.dataset.format == DOMAINS_FORMAT
    data = (
        f"{cfg.domains.target}, {cfg.domains.known:.0%} known" if on_domains else cfg.dataset.name
    )
    if "auc_0" in test:
        metrics = {"auc": "AUC", "ap": "AP", "hits": f"Hits@{cfg.adapt.hits_k}", "mrr": "MRR"}
        if k := cfg.adapt.list_k:
            metrics |= {"ndcg": f"NDCG@{k}", "recall": f"Recall@{k}"}
        stages = {"_0": "0 updates", "": f"{cfg.adapt.updates} updates", "_final": "converged"}
        table = [["test", *metrics.values()]]
        table += [[name, *(cell(test, m + s) for m in metrics)] for s, name in stages.items()]
    else:
        names = [
            m for m in ("loss", "accuracy", "auc", "mae", "rmse", *cfg.custom_metrics) if m in test
        ]
        table = [["", *names], *([s, *(cell(row, m) for m in names)] for s, row in best.items())]
    lines = ["", f"{cfg.model.type} on {data}, {seeds} seed{'s' * (seeds > 1)}"]
    lines.append(aligned(table))
    if "auc_0" in test and "val" in best:
        lines.append(f"Selected on the source domains: AUC {cell(best['val'], 'auc')}.")
    lines.append(f"Results: {folder}")
    if on_domains and cfg.domains.target in GENERATED:
        lines += ["", "These graphs are generated. To download and run the paper's:"]
        lines.append(f"  {PAPER_COMMAND}")
    return "\n".join(lines)
