"""Config keys: one group for each settings class, and the ways to read them back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial, reduce
from typing import Any, TypeVar

from torch_geometric.graphgym.config import cfg, set_cfg
from torch_geometric.graphgym.register import register_config
from yacs.config import CfgNode

from graphgym_mdgram.results.keys import DERIVED, flatten, under
from graphgym_mdgram.settings import GROUPS, Settings

S = TypeVar("S", bound=Settings)


def register_group(settings_type: type[Settings]) -> None:
    setter = partial(_set_group, settings_type)
    register_config(f"mdgram_{settings_type.group}", setter)
    setter(cfg)  # GraphGym set its defaults before any plugin was imported
    GROUPS[settings_type.group] = settings_type


def _set_group(settings_type: type[Settings], config: CfgNode) -> None:
    config[settings_type.group] = CfgNode({f.name: f.default for f in fields(settings_type)})


def set_train_keys(config: CfgNode) -> None:
    # The training loop: `meta`, or GraphGym's own `standard`. Other plugins define it too.
    config.train.setdefault("mode", "standard")
    # Reuse the meta-training of a finished run in `out_dir` that differs only at test time.
    config.train.share_meta_training = False


def read(settings_type: type[S]) -> S:
    """The group's current values, checked."""
    return settings_type(**cfg[settings_type.group])


def assign(values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        *groups, name = key.split(".")
        reduce(getattr, groups, cfg)[name] = value


@contextmanager
def overridden(values: Mapping[str, Any]) -> Iterator[None]:
    """Give existing keys other values for the length of a block."""
    before = {key: reduce(getattr, key.split("."), cfg) for key in values}
    assign(values)
    try:
        yield
    finally:
        assign(before)


def defaults() -> dict[str, Any]:
    """The default of every registered key."""
    fresh = CfgNode()
    set_cfg(fresh)
    return flatten(fresh)


def stated() -> dict[str, Any]:
    """The current config, as a user could have written it."""
    return {key: value for key, value in flatten(cfg).items() if not under(key, DERIVED)}
