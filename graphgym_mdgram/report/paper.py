"""The AUCs, in percent, that Lin et al. (AAAI 2023) print in Tables 2 to 4."""

from typing import NamedTuple

from graphgym_mdgram.report.run import Run

DOMAINS = ("product", "yelp", "reddit", "academic")

_TABLE_2 = {  # the four domains at 10%, then at 20%, then at 30% known
    "vgae": "66.95 55.48 51.72 72.31 72.47 71.17 60.27 76.00 71.83 66.96 59.03 74.40",
    "vgae_f": "65.66 67.38 59.41 65.93 71.69 78.97 64.80 71.66 67.67 76.56 65.49 67.94",
    "maml": "70.62 69.87 62.94 74.73 74.93 81.86 69.87 77.28 72.43 79.04 69.78 76.06",
    "meta_graph": "63.26 75.86 66.09 63.71 64.28 79.92 69.52 64.17 65.27 80.89 72.03 62.52",
    "mvg_meta": "61.68 79.28 55.43 57.52 68.28 82.66 60.61 54.77 73.01 84.03 63.46 56.88",
    "g_meta": "55.87 71.98 59.29 50.78 57.26 75.21 60.29 49.18 57.39 77.57 61.42 49.49",
    "mi_gnn": "60.16 53.92 55.13 65.12 61.99 60.07 59.58 66.10 64.88 61.92 60.97 66.78",
    "mdgram": "76.79 85.30 73.00 80.50 79.76 87.17 76.33 81.55 83.86 88.33 78.67 82.48",
}
_TABLE_3 = {  # at 20% known, as is Table 4
    "vgae": "85.23 90.26 80.28 89.04",
    "vgae_f": "85.51 90.39 81.26 84.17",
    "maml": "86.59 90.42 81.94 88.58",
    "meta_graph": "86.40 90.52 81.50 87.48",
    "mvg_meta": "69.47 89.29 71.61 55.12",
    "g_meta": "62.23 82.60 65.18 50.15",
    "mi_gnn": "88.73 90.12 80.41 90.80",
    "mdgram": "89.14 90.71 82.24 88.19",
}
_TABLE_4 = {
    "mdgram.graph_generalization": "64.57 79.70 68.96 65.09",
    "mdgram.domain_transformation": "70.59 85.60 72.82 78.70",
    "mdgram.gnn_enhancement": "76.98 88.79 74.12 76.09",
    "mdgram.edge_vectors": "76.41 87.06 74.47 75.76",
    "mdgram.preprocess": "77.78 87.04 74.72 79.19",
}

UPDATES = 10
METHODS = tuple(_TABLE_2)
PUBLISHED = {
    (metric, name, DOMAINS[place % 4], fractions[place // 4]): float(figure)
    for metric, table, fractions in (
        ("auc", _TABLE_2, (0.1, 0.2, 0.3)),
        ("auc_final", _TABLE_3, (0.2,)),
        ("auc", _TABLE_4, (0.2,)),
    )
    for name, row in table.items()
    for place, figure in enumerate(row.split())
}
"""By metric, method (or the switch that is off), target and fraction known."""


class Published(NamedTuple):
    auc: float
    same_sources: bool


def published(run: Run, metric: str) -> Published | None:
    """The paper's figure, if it measured the same thing as the run."""
    config, target = run.config, run.setting.target
    same_protocol = (
        config["adapt.updates"] == UPDATES
        and config["domains.negatives"].startswith("uniform")
        and not config["domains.graphs"]
        and run.has_features
    )
    row = next(iter(run.variant)) if run.is_ablation else run.kind
    auc = PUBLISHED.get((run.field_of(metric), row, target, run.setting.known))
    stands_for_row = run.is_ablation or run.choice or not run.variant
    if auc is None or not same_protocol or not stands_for_row:
        return None
    sources = set(config["domains.sources"].split("+"))
    same_sources = sources in ({"paper"}, set(DOMAINS) - {target})
    return Published(auc, same_sources or run.kind == "vgae")  # VGAE reads no source
