"""Loading runs, and telling their settings, variants and subjects apart."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from graphgym_mdgram.datasets.domains import DomainSettings
from graphgym_mdgram.errors import unknown
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.protocol.meta_testing import AdaptSettings
from graphgym_mdgram.report.metrics import benchmark_metric
from graphgym_mdgram.report.run import TITLES, Run, Setting
from graphgym_mdgram.report.seeds import pool_seeds
from graphgym_mdgram.report.variants import usual_values, varied_values
from graphgym_mdgram.results.archive import read_experiments
from graphgym_mdgram.results.keys import under
from graphgym_mdgram.settings import GROUPS, Settings, with_former_values

K = TypeVar("K", bound=Hashable)

OURS = ("mdgram_plus", "mdgram")
MAX_SETTINGS = 6
"""In one table or figure, if the fraction known can divide them."""

_PROTOCOL_GROUPS: tuple[type[Settings], ...] = (DomainSettings, AdaptSettings)
_PROTOCOL = ("domains.split", "domains.val", "domains.graphs", "adapt.updates")
_LIST_PROTOCOL = ("adapt.list_k", "adapt.list_nodes")
_NO_VARIANT = (
    *_PROTOCOL,
    *_LIST_PROTOCOL,
    "adapt.curve_updates",
    "adapt.hits_k",
    "domains.hard_negatives",
    "domains.negatives",
    "seed",
    "train.mode",
)


def load_runs(sources: Sequence[Path], compare: Sequence[str] = ()) -> list[Run]:
    """From result folders or archives. ``compare`` names the subjects of the paired tests."""
    runs = pool_seeds([Run(**vars(experiment)) for experiment in read_experiments(sources)])
    compared = [run for run in runs if run.follows_protocol]
    for run in compared:
        run.config = with_former_values(run.config, _PROTOCOL_GROUPS)
    _assign_settings(compared)
    method_groups = {*METHODS, *(run.kind for run in compared)} - {"gnn"}
    for peers in grouped(compared, lambda run: (run.method, run.setting)).values():
        _assign_variants(peers, ignored=(*_NO_VARIANT, *(method_groups - {peers[0].kind})))
    for run in _subjects(compared, compare):
        run.is_subject = True
    runs.sort(key=_place)
    _keep_one_alignment(runs)
    return runs


def incompleteness(runs: Sequence[Run]) -> str:
    """A warning if experiments lack seeds, and otherwise nothing."""
    missing = sum(not run.complete for run in runs)
    return f"Incomplete: {missing} of {len(runs)} experiments lack seeds." if missing else ""


def grouped(runs: Iterable[Run], key: Callable[[Run], K]) -> dict[K, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return dict(groups)


class Part(NamedTuple):
    """The runs of one table or figure, with what to add to its name and to its title."""

    suffix: str
    ending: str
    runs: list[Run]


def by_known(runs: list[Run]) -> Iterator[Part]:
    """All runs or, with too many settings, the benchmarks and then each fraction known."""
    benchmarks = [run for run in runs if run.setting.benchmark_metric]
    others = (run for run in runs if not run.setting.benchmark_metric)
    parts = [Part("_benchmarks", ", benchmarks", benchmarks)] if benchmarks else []
    for known, own in sorted(grouped(others, lambda run: run.setting.known).items()):
        parts.append(Part(f"_{100 * known:g}", f", {100 * known:g}% known", own))
    if len(parts) > 1 and len({run.setting for run in runs}) > MAX_SETTINGS:
        yield from parts
    elif runs:
        yield Part("", "", runs)


def _groups_read_by(run: Run) -> list[type[Settings]]:
    own = [GROUPS[run.kind]] if run.kind in GROUPS else []
    return [*_PROTOCOL_GROUPS, *own]


def _assign_settings(runs: list[Run]) -> None:
    """A column's name mentions a protocol key only if the runs differ in it.

    Each benchmark has a protocol of its own, so only the runs on that benchmark count there.
    """
    for peers in grouped(runs, lambda run: benchmark_metric(run) and _target(run)).values():
        protocols = [_protocol(run) for run in peers]
        varied = varied_values(protocols)
        for run, protocol in zip(peers, protocols, strict=True):
            metric = benchmark_metric(run)
            named = {*varied, "negatives"} if metric and _negatives(run) != "uniform" else varied
            shown = tuple(text for key, text in protocol.items() if key in named)
            run.setting = Setting(_target(run), run.config["domains.known"], shown, metric)


def _target(run: Run) -> str:
    return run.config["domains.target"]


def _negatives(run: Run) -> str:
    """The kind behind the metrics that have plain names."""
    return run.config["domains.negatives"].partition("+")[0]


def _protocol(run: Run) -> dict[str, str]:
    keys = list(_PROTOCOL)
    if run.config["adapt.list_k"]:
        keys += _LIST_PROTOCOL
    if "hard" in run.config["domains.negatives"]:
        keys.append("domains.hard_negatives")
    words = {key: f"{key.partition('.')[2]} {run.config[key]}" for key in keys}
    return words | {"negatives": f"{_negatives(run)} negatives"}


def _assign_variants(peers: list[Run], ignored: tuple[str, ...]) -> None:
    """``peers`` are one method's runs in one setting."""
    filled = (with_former_values(run.config, _groups_read_by(run)) for run in peers)
    configs = [
        {key: value for key, value in config.items() if not under(key, ignored)}
        for config in filled
    ]
    defaults = _defaults(peers[0])
    varied = varied_values(configs)
    usual = usual_values(varied, defaults)
    switches = [key for key, default in defaults.items() if default is True]
    for run, config in zip(peers, configs, strict=True):
        run.varied = {key: config[key] for key in varied if key in config}
        run.variant = {
            key: value for key, value in run.varied.items() if (key, value) not in usual.items()
        }
        # A switch that is off is an ablation, even where the whole method has not run. One that
        # did not exist at the time of the run is none, though its former value may be off.
        own_switches = (key for key in switches if under(key, (run.kind,)))
        run.variant |= {key: False for key in own_switches if run.config.get(key) is False}


def _defaults(run: Run) -> dict[str, Any]:
    defaults: dict[str, Any] = {"gnn.layer_type": "gcnconv"}
    for group in _groups_read_by(run):
        defaults |= {f"{group.group}.{spec.name}": spec.default for spec in fields(group)}
    return defaults


def _subjects(runs: list[Run], compare: Sequence[str]) -> list[Run]:
    """The named methods or, without any, the user's own, or else MD-Gram+ and MD-Gram."""
    if not compare:
        users = [run for run in runs if run.kind not in TITLES]
        return users or [run for run in runs if run.kind in OURS]
    names = [_names(run) for run in runs]
    for name in compare:
        if not any(name in own for own in names):
            raise unknown("method to compare", name, {run.method for run in runs})
    return [run for run, own in zip(runs, names, strict=True) if own.intersection(compare)]


def _names(run: Run) -> set[str]:
    """As the tables show it, or as a config selects it."""
    heuristic = [run.config["heuristic.name"]] if run.kind == "heuristic" else []
    return {run.method, run.kind, *heuristic}


def _place(run: Run) -> tuple[object, ...]:
    """Users' methods, then those of ``TITLES``; of each, the usual run, then variants by value."""
    changes = [
        (key, value if isinstance(value, int | float) else 0, str(value))
        for key, value in run.variant.items()
    ]
    rank = list(TITLES).index(run.kind) if run.kind in TITLES else -1
    return rank, run.kind, run.method, changes


def _keep_one_alignment(runs: list[Run]) -> None:
    """The pictures are most of an archive's size, and the report draws the plainest run's."""
    plainest = sorted(runs, key=lambda run: len(run.variant))
    pictured = [own for run in plainest for own in run.details.values() if "alignment" in own]
    for details in pictured[1:]:
        del details["alignment"]
