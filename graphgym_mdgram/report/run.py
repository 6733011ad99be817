"""An experiment as a report sees it: a method, in a setting, perhaps as a variant."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphgym_mdgram.methods.fine_tuning import FineTuneSettings
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.report.variants import describe, removes_a_part
from graphgym_mdgram.results.archive import Experiment
from graphgym_mdgram.results.keys import DOMAINS_FORMAT

TITLES = {
    "mdgram_plus": "MD-Gram+",
    "mdgram": "MD-Gram",
    "vgae": "VGAE",
    "vgae_f": "VGAE-F",
    "maml": "MAML",
    "meta_graph": "Meta-Graph",
    "mvg_meta": "MVG-Meta",
    "g_meta": "G-META",
    "mi_gnn": "MI-GNN",
    "dgi": "DGI",
    "linear_gae": "Linear GAE",
    "ncn": "NCN",
    "gnn": "gnn",
    "graph_bert": "Graph-BERT",
    "heuristic": "heuristic",
}
"""Every ``model.type`` of this package, in the order of the tables. Any other is a user's own."""

MAIN = "main"
"""In a metric's name, as in ``val_main_final``, it stands for each run's own ``adapt.metric``."""


class Setting(NamedTuple):
    """What must be equal for two runs to be compared: a column of the tables."""

    target: str
    known: float
    protocol: tuple[str, ...]
    benchmark_metric: str = ""
    """The title of the metric that a benchmark is judged by. Other settings have none."""

    def __str__(self) -> str:
        judged = [f"by {self.benchmark_metric}"] if self.benchmark_metric else []
        return ", ".join([f"{self.target} {100 * self.known:g}%", *self.protocol, *judged])


@dataclass
class Run(Experiment):
    setting: Setting = field(default=Setting("", 0, ()))
    varied: dict[str, Any] = field(default_factory=dict)
    """Its value of each key on which its method's runs in this setting disagree."""
    variant: dict[str, Any] = field(default_factory=dict)
    """Its values that depart from its method's usual run."""
    choice: dict[str, Any] = field(default_factory=dict)
    """Once validation has chosen it to stand for its method, the values that were chosen."""
    is_subject: bool = False
    """Whether the paired tests and the bold curves are about its method."""

    @property
    def kind(self) -> str:
        return self.config["model.type"]

    @property
    def method(self) -> str:
        """Runs of one name are variants of each other, and one of them stands for all."""
        if self.kind == "heuristic":
            return self.config["heuristic.name"].replace("_", " ")
        if self.kind == "gnn":
            return f"gnn ({self.config['gnn.layer_type']})"
        title = TITLES.get(self.kind, self.kind)
        autoencoder = self.config.get(f"{self.kind}.autoencoder", FineTuneSettings.autoencoder)
        return title if autoencoder == FineTuneSettings.autoencoder else f"{title} ({autoencoder})"

    @property
    def is_whole(self) -> bool:
        return not any(removes_a_part(key, value) for key, value in self.variant.items())

    @property
    def is_ablation(self) -> bool:
        """It lacks one part, and is otherwise the usual run."""
        return len(self.variant) == 1 and not self.is_whole

    @property
    def label(self) -> str:
        if self.is_ablation:
            (key,) = self.variant
            part = "meta-training" if key == "optim.max_epoch" else key.rpartition(".")[2]
            return f"{self.method} without {part.replace('_', ' ')}"
        return f"{self.method}, {describe(self.variant)}" if self.variant else self.method

    @property
    def choice_label(self) -> str:
        """The chosen values, without the method's own group, which its row already names."""
        group = f"{self.kind}."
        return describe({key.removeprefix(group): value for key, value in self.choice.items()})

    @property
    def follows_protocol(self) -> bool:
        """Whether it adapts to each target graph, as GraphGym's own loop does for methods alone."""
        is_method = self.kind in METHODS or bool(self.details)  # its plugin may not be loaded
        per_graph = is_method or self.config["train.mode"] == "meta"
        return per_graph and self.config["dataset.format"] == DOMAINS_FORMAT

    @property
    def has_features(self) -> bool:
        return all(details["features"] for details in self.details.values())

    @property
    def complete(self) -> bool:
        return len(self.rows) >= self.planned

    def field_of(self, metric: str) -> str:
        """The metric's name in a test row."""
        return metric.replace(MAIN, self.config["adapt.metric"]) if MAIN in metric else metric

    def has(self, metric: str) -> bool:
        return bool(self.rows) and all(self.field_of(metric) in row for row in self.rows.values())

    def values(self, metric: str, seeds: Iterable[str] | None = None) -> np.ndarray:
        """One for each of ``seeds``, or for each finished seed."""
        name = self.field_of(metric)
        rows = self.rows.values() if seeds is None else [self.rows[seed] for seed in seeds]
        return np.array([row[name] for row in rows if name in row])

    def by_graph(self, metric: str, seeds: Iterable[str]) -> np.ndarray:
        """``[seeds, target graphs]``. A metric that is not kept by graph has one column."""
        name = self.field_of(metric)
        return np.array(
            [self.details[seed]["graphs"].get(name, [self.rows[seed][name]]) for seed in seeds]
        )
