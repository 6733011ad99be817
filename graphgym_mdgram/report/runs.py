"""Telling methods, settings and variants apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphgym_mdgram.datasets.domains import DomainSettings
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.protocol.meta_testing import AdaptSettings
from graphgym_mdgram.results.archive import Experiment, read_experiments
from graphgym_mdgram.results.keys import DOMAINS_FORMAT
from graphgym_mdgram.settings import GROUPS, Settings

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
}
OURS = ("mdgram_plus", "mdgram")

_PROTOCOL = ("domains.split", "domains.val", "domains.graphs", "adapt.updates")
_NO_VARIANT = {*_PROTOCOL, "seed", "train.mode", "domains.target", "domains.known"}
_MOST_SETTINGS = 6  # in one table or figure, if they can be divided


class Setting(NamedTuple):
    """What must be equal for two runs to be compared: a column of the tables."""

    target: str
    known: float
    protocol: tuple[str, ...]

    def __str__(self) -> str:
        return ", ".join([f"{self.target} {100 * self.known:g}%", *self.protocol])


@dataclass
class Run(Experiment):
    """``variant`` has the keys in which it departs from its method's usual run."""

    setting: Setting = field(default=Setting("", 0, ()))
    variant: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.config["model.type"]

    @property
    def method(self) -> str:
        if self.kind == "heuristic":
            return self.config["heuristic.name"].replace("_", " ")
        if self.kind == "gnn":
            return f"gnn ({self.config['gnn.layer_type']})"
        return TITLES.get(self.kind, self.kind)

    @property
    def is_ablation(self) -> bool:
        """One switch is off, or meta-training is."""
        changes = list(self.variant.items())
        return len(changes) == 1 and (changes[0][1] is False or changes == [("optim.max_epoch", 0)])

    @property
    def label(self) -> str:
        if self.is_ablation:
            part = next(iter(self.variant)).split(".")[1].replace("max_epoch", "meta-training")
            return f"{self.method} without {part.replace('_', ' ')}"
        return ", ".join([self.method, *(f"{key} {value}" for key, value in self.variant.items())])

    @property
    def follows_protocol(self) -> bool:
        per_graph = self.config["train.mode"] == "meta" or self.kind in METHODS
        return self.config["dataset.format"] == DOMAINS_FORMAT and per_graph

    @property
    def complete(self) -> bool:
        return len(self.rows) >= self.planned

    def values(self, metric: str) -> np.ndarray:
        """One for each finished seed."""
        return np.array([row[metric] for row in self.rows.values() if metric in row])

    def by_graph(self, metric: str, seeds: Iterable[str]) -> np.ndarray:
        """``[seeds, target graphs]``."""
        return np.array([self.details[seed]["graphs"][metric] for seed in seeds])


def load_runs(sources: Sequence[Path]) -> list[Run]:
    """From result folders or archives. One picture of the alignment is kept."""
    runs = [Run(**vars(experiment)) for experiment in read_experiments(sources)]
    compared = [run for run in runs if run.follows_protocol]
    _assign_settings(compared)
    for method in {run.method for run in compared}:
        _assign_variants([run for run in compared if run.method == method])
    runs.sort(key=_place)
    plainest = sorted(runs, key=lambda run: len(run.variant))
    pictured = [own for run in plainest for own in run.details.values() if "alignment" in own]
    for details in pictured[1:]:
        del details["alignment"]
    return runs


def _place(run: Run) -> tuple[object, ...]:
    """Methods in the order of ``TITLES``; of each, the usual run and then variants by value."""
    changes = [
        (key, value if isinstance(value, int | float) else 0, str(value))
        for key, value in run.variant.items()
    ]
    rank = list(TITLES).index(run.kind) if run.kind in TITLES else len(TITLES)
    return rank, run.kind, run.method, changes


def by_known(runs: list[Run]) -> Iterator[tuple[str, str, list[Run]]]:
    """Too many settings are divided by the fraction known; with endings for a name and a title."""
    fractions = sorted({run.setting.known for run in runs})
    if len(fractions) < 2 or len({run.setting for run in runs}) <= _MOST_SETTINGS:
        yield "", "", runs
        return
    for known in fractions:
        chosen = [run for run in runs if run.setting.known == known]
        yield f"_{100 * known:g}", f", {100 * known:g}% known", chosen


def _assign_settings(runs: list[Run]) -> None:
    """A column's name mentions a protocol key only if the runs differ in it."""
    protocols = [
        [f"{key.split('.')[1]} {run.config[key]}" for key in _PROTOCOL]
        + [f"{run.config['domains.negatives'].split('+')[0]} negatives"]
        for run in runs
    ]
    varies = [len(set(values)) > 1 for values in zip(*protocols, strict=True)]
    for run, protocol in zip(runs, protocols, strict=True):
        shown = tuple(text for text, differs in zip(protocol, varies, strict=True) if differs)
        run.setting = Setting(run.config["domains.target"], run.config["domains.known"], shown)


def _assign_variants(runs: list[Run]) -> None:
    seen: dict[tuple[Setting, str], set[str]] = defaultdict(set)
    for run in runs:
        for key in run.config.keys() - _NO_VARIANT:
            seen[run.setting, key].add(repr(run.config[key]))
    varied = {key for (_, key), values in seen.items() if len(values) > 1}
    groups: list[type[Settings]] = [DomainSettings, AdaptSettings, *GROUPS.values()]
    defaults = {f"{group.group}.{f.name}": f.default for group in groups for f in fields(group)}
    defaults["gnn.layer_type"] = "gcnconv"
    for run in runs:
        for key in sorted(varied & run.config.keys()):
            peers = [other.config.get(key) for other in runs if other.setting == run.setting]
            counts = Counter(map(repr, peers))
            commonest = max(peers, key=lambda value: (counts[repr(value)], bool(value)))
            usual = defaults[key] if key in defaults and defaults[key] in peers else commonest
            if run.config[key] != usual:
                run.variant[key] = run.config[key]
    # A switch that is off is an ablation, even where the full method has not run.
    for run in runs:
        switches = (
            key for key, on in defaults.items() if on is True and key.startswith(f"{run.kind}.")
        )
        run.variant |= {key: False for key in switches if run.config.get(key) is False}
