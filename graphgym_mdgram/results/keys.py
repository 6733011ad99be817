"""Configs by dotted keys, and the keys that do not affect results."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

DOMAINS_FORMAT = "domains"
"""The ``dataset.format`` that selects our loader."""


BOOKKEEPING = (
    "accelerator",
    "benchmark",
    "cfg_dest",
    "dataset.dir",
    "devices",
    "domains.mirror",
    "gpu_mem",
    "mem.inplace",
    "num_threads",
    "num_workers",
    "out_dir",
    "print",
    "tensorboard_agg",
    "tensorboard_each_run",
    "train.auto_resume",
    "train.ckpt_clean",
    "train.ckpt_period",
    "train.share_meta_training",
)
"""Keys that say where and on what a run happens, but not what it computes."""


DERIVED = ("params", "run_dir", "share")
"""Keys that GraphGym fills in while it runs."""


def flatten(node: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested config by dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in node.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *groups, name = key.split(".")
        reduce(lambda node, group: node.setdefault(group, {}), groups, nested)[name] = value
    return nested


def under(key: str, prefixes: tuple[str, ...]) -> bool:
    """Whether ``key`` is one of ``prefixes``, or lies in a group that one names."""
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)
