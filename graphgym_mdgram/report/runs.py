"""Reading result folders, and telling methods, settings and variants apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation.meta_training import Row
from graphgym_mdgram.gym.config import BOOKKEEPING, DOMAINS_FORMAT, GROUPS
from graphgym_mdgram.gym.experiment import MANIFEST, read_manifest
from graphgym_mdgram.gym.methods import METHODS
from graphgym_mdgram.gym.results import finished_seeds, read_rows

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
_NO_VARIANT = {*BOOKKEEPING, *_PROTOCOL, "seed", "train.mode", "domains.target", "domains.known"}


class Setting(NamedTuple):
    """What must be equal for two runs to be compared: a column of the tables."""

    target: str
    known: float
    protocol: tuple[str, ...]

    def __str__(self) -> str:
        return ", ".join([f"{self.target} {100 * self.known:g}%", *self.protocol])


@dataclass
class Run:
    """An experiment. ``variant`` has the keys in which it departs from its method's usual run."""

    folder: Path
    config: dict[str, Any]
    planned: int
    rows: dict[str, Row]
    details: dict[str, dict[str, Any]]
    setting: Setting = field(default=Setting("", 0, ()))
    variant: dict[str, Any] = field(default_factory=dict)
    usual: dict[str, Any] = field(default_factory=dict)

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
        """Each target graph's mean over ``seeds``."""
        return np.mean(
            [[g["figures"][metric] for g in self.details[s]["graphs"]] for s in seeds], 0
        )


def load_runs(folders: Sequence[Path]) -> list[Run]:
    paths = {path for folder in folders for path in folder.glob(f"**/{MANIFEST}")}
    runs = [_load(path.parent) for path in sorted(paths) if path.parents[1].name != "previous"]
    if not runs:
        raise InputError(f"There is no result of run/main.py or run/batch.py in {folders[0]}.")
    compared = [run for run in runs if run.follows_protocol]
    _assign_settings(compared)
    for method in {run.method for run in compared}:
        _assign_variants([run for run in compared if run.method == method])
    order = list(TITLES)
    return sorted(
        runs, key=lambda r: (order.index(r.kind) if r.kind in order else 99, r.kind, r.method)
    )


def _load(folder: Path) -> Run:
    manifest = read_manifest(folder) or {}
    tests = {seed.name: seed / "test" for seed in finished_seeds(folder)}
    tests = {seed: test for seed, test in tests.items() if (test / "stats.json").exists()}
    rows = {seed: read_rows(test / "stats.json")[-1] for seed, test in tests.items()}
    details = {}
    for seed, test in tests.items():
        if "auc_0" in rows[seed]:
            try:
                details[seed] = json.loads((test / "graphs.json").read_text())
            except ValueError as error:
                raise InputError(f"{test / 'graphs.json'} is damaged: {error}") from error
    return Run(folder, manifest["config"], len(manifest["seeds"]), rows, details)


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
    defaults = {f"{g}.{f.name}": f.default for g, group in GROUPS.items() for f in fields(group)}
    defaults["gnn.layer_type"] = "gcnconv"
    for run in runs:
        for key in sorted(varied & run.config.keys()):
            peers = [other.config.get(key) for other in runs if other.setting == run.setting]
            counts = Counter(map(repr, peers))
            commonest = max(peers, key=lambda value: (counts[repr(value)], bool(value)))
            run.usual[key] = (
                defaults[key] if key in defaults and defaults[key] in peers else commonest
            )
            if run.config[key] != run.usual[key]:
                run.variant[key] = run.config[key]
    # A switch that is off is an ablation, even where the full method has not run.
    for run in runs:
        switches = (
            key for key, on in defaults.items() if on is True and key.startswith(f"{run.kind}.")
        )
        run.variant |= {key: False for key in switches if run.config.get(key) is False}
