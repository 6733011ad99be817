"""Whether a config key has any effect on the configured run."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.datasets.domains import NO_SOURCES
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.code import current_code, is_plugin
from graphgym_mdgram.gym.plugin.config import defaults, stated
from graphgym_mdgram.gym.plugin.methods import follows_protocol, unused_groups
from graphgym_mdgram.gym.plugin.rehearsal import behaves_differently, meta_trains
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.results.keys import BOOKKEEPING, under

_GRAPHGYM_KEYS = (
    *("bn", "dataset", "gnn", "model", "optim", "train", "val"),
    *("custom_metrics", "metric_agg", "metric_best", "view_emb"),
)
_MODEL_KEYS = (*_GRAPHGYM_KEYS, "gnn_layer")
"""Each method reads only some of these."""

_RUN_KEYS = (
    *BOOKKEEPING,
    *("dataset.format", "dataset.task", "model.type", "train.enable_ckpt", "train.mode"),
)
"""Those that the runner reads, whatever the method."""

_OUR_LOOPS = ("meta", "standard")

_SOURCE_KEYS = ("domains.sources", "domains.source_known", "optim.max_epoch", "train.eval_period")
"""Those that matter only to a method that meta-trains, besides the optimizer's."""

_TEMPLATE: dict[str, tuple[Any, ...]] = {
    "dataset.node_encoder": (True,),
    "dataset.node_encoder_name": ("mdgram_transform",),
    "gnn.dim_inner": (32,),
    "gnn.head": ("link_pred",),
    "gnn.layer_type": ("gcnconv", "mdgram_gatedconv"),
    "gnn.layers_post_mp": (1,),
    "metric_best": ("auc",),
    "model.loss_fun": ("mdgram_link",),
    "optim.base_lr": (0.005,),
    "optim.scheduler": ("none",),
    "train.eval_period": (5,),
}
"""What the shipped configs state for every method, so that ``model.type`` alone switches it."""

_TEMPLATE_EPOCHS = 30
"""Their ``optim.max_epoch``. Any method may be given fewer, so one command shortens them all."""


def takes_effect(key: str, values: Sequence[Any]) -> bool:
    """Whether it matters to the current config which of ``values`` the key has.

    Where that cannot be told, as for another plugin's keys or training loop, it does.
    """
    if all(value == values[0] for value in values):
        return False
    if under(key, _RUN_KEYS) or cfg.train.mode not in _OUR_LOOPS:
        return True
    if not follows_protocol():
        return _plain_network_reads(key)
    if _our_loop_reads(key):
        return True
    if not under(key, (*_MODEL_KEYS, *_SOURCE_KEYS, *unused_groups())):
        return True
    declared = _declared_keys()
    if declared is not None:
        return under(key, declared)
    if type(values[0]) in (int, float):  # tiny graphs may not tell two large numbers apart
        values = list(dict.fromkeys([*values, defaults()[key]]))
    return behaves_differently(key, values)


def is_change(key: str, value: Any, before: Any) -> bool:
    """Whether going from ``before`` to ``value`` asks something of the method."""
    shortens = key == "optim.max_epoch" and value <= _TEMPLATE_EPOCHS
    return value != before and under(key, _MODEL_KEYS) and not shortens


def unread_keys(keys: Iterable[str] | None = None) -> list[str]:
    """Of the keys that depart from the defaults and the shipped configs, those without effect."""
    if not follows_protocol():
        return []
    now, usual = stated(), defaults()
    return [
        key
        for key in (now if keys is None else keys)
        if key in usual
        and is_change(key, now[key], usual[key])
        and now[key] not in _TEMPLATE.get(key, ())
        and not takes_effect(key, [now[key], usual[key]])
    ]


def unread_error(keys: Sequence[str]) -> InputError:
    them = "it" if len(keys) == 1 else "them"
    return InputError(
        f"{', '.join(keys)} would change nothing: model.type {cfg.model.type} does not use {them} "
        f"in this config. Leave {them} out; docs/running.md says which keys take effect."
    )


def _our_loop_reads(key: str) -> bool:
    if cfg.model.type not in METHODS:  # a plain network is trained on each target, at one rate
        return key in _optimizer_keys()
    if key not in (*_SOURCE_KEYS, *_optimizer_keys(), *_scheduler_keys()):
        return False
    if cfg.domains.sources == NO_SOURCES and key != "domains.sources" and not _generates_tasks():
        return False
    if _declared_keys() is None:
        return meta_trains()
    return METHODS[cfg.model.type].meta_learner is not Method.meta_learner


def _declared_keys() -> tuple[str, ...] | None:
    """A subclass may read more than its parent, so it does not inherit the declaration."""
    return vars(METHODS[cfg.model.type]).get("reads") if cfg.model.type in METHODS else None


def _generates_tasks() -> bool:
    return bool(cfg[cfg.model.type].get("generated_tasks"))


def _optimizer_keys() -> list[str]:
    return ["optim.optimizer", *_arguments(register.optimizer_dict[cfg.optim.optimizer])]


def _scheduler_keys() -> list[str]:
    return ["optim.scheduler", *_arguments(register.scheduler_dict[cfg.optim.scheduler])]


def _arguments(factory: Callable[..., Any]) -> list[str]:
    """GraphGym passes an optimizer or a scheduler the keys that its arguments name.

    A plugin's may also look at the config itself.
    """
    is_graphgyms = getattr(factory, "__module__", "").startswith("torch_geometric.")
    names = inspect.signature(factory).parameters if is_graphgyms else cfg.optim
    return [f"optim.{name}" for name in names]


def _plain_network_reads(key: str) -> bool:
    if under(key, ("optim",)):
        return key in ("optim.max_epoch", *_optimizer_keys(), *_scheduler_keys())
    if under(key, unused_groups()):
        return False
    if not under(key, _GRAPHGYM_KEYS) or any(map(is_plugin, current_code())):
        return True
    return re.search(rf"\bcfg\.{re.escape(key)}\b", _plain_source()) is not None


@cache
def _plain_source() -> str:
    """All the code that reads ``cfg`` without a plugin. GraphGym has many keys that none reads."""
    graphgym, ours = Path(register.__file__).parent, Path(__file__).parents[1]
    files = {*graphgym.rglob("*.py"), *ours.rglob("*.py")} - {graphgym / "config.py"}
    return "".join(file.read_text("utf-8") for file in files)
