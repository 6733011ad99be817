"""Reading a config as people write it, and refusing it before anything runs if it is wrong."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import assert_cfg, cfg, set_cfg
from torch_geometric.graphgym.utils.device import auto_select_device

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.gym.plugin.config import assign, defaults, read
from graphgym_mdgram.gym.plugin.heads import check_stage
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.results.keys import DERIVED, DOMAINS_FORMAT, flatten, under
from graphgym_mdgram.results.tensorboard import writer_module
from graphgym_mdgram.settings import GROUPS, check_limits, with_former_values

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_STORED_ONLY = ("cfg_dest", "view_emb", "train.share_meta_training")
_LIMITS: dict[str, dict[str, float]] = {
    "seed": {"at_least": 0, "below": 2**31},
    "round": {"at_least": 0},
    "num_threads": {"at_least": 1},
    "gnn.dim_inner": {"at_least": 1},
    "gnn.dropout": {"at_least": 0, "below": 1},
    "gnn.layers_mp": {"at_least": 0},
    "optim.base_lr": {"at_least": 0},
    "optim.max_epoch": {"at_least": 0},
    "optim.weight_decay": {"at_least": 0},
    "train.batch_size": {"at_least": 1},
    "train.ckpt_period": {"at_least": 1},
    "train.eval_period": {"at_least": 1},
}


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_DEFAULT_THREADS = torch.get_num_threads()


class _TextLoader(yaml.BaseLoader):
    """Refuses a repeated key, of which PyYAML would keep only the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"{key.value} appears twice. Merge the two"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def read_yaml(path: Path) -> dict[str, Any]:
    """The file by dotted keys, with its values still text, so that each key decides the type.

    A config that an earlier run stored gets the former values of the keys that were added since.
    """
    try:
        document = yaml.load(path.read_bytes(), _TextLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold config keys, such as `model: {{type: mdgram}}`.")
    values = {key: value for key, value in flatten(document).items() if not under(key, DERIVED)}
    return with_former_values(values) if is_stored(values) else values


def is_stored(values: Mapping[str, Any]) -> bool:
    """Whether these are all the keys of some run, and not a choice that someone wrote."""
    return all(key in values for key in _STORED_ONLY)


def read_overrides(words: Sequence[str]) -> dict[str, str]:
    """``KEY VALUE`` and ``KEY=VALUE``, in any mix."""
    values, rest = {}, iter(words)
    for word in rest:
        key, equals, text = word.partition("=")
        value = text if equals else next(rest, None)
        if value is None:
            raise InputError(f"The override '{key}' has no value. Write KEY VALUE.")
        values[key] = value
    return values


def typed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check that every key exists, and give each value the type of its default."""
    known = flatten(cfg) | defaults()
    for key in values:
        if key not in known:
            namesakes = [name for name in known if name.endswith(f".{key}")]
            raise unknown("config key", key, namesakes or known)
    return {key: _convert(key, value, known[key]) for key, value in values.items()}


def _convert(key: str, value: Any, default: Any) -> Any:
    text = str(value).strip()
    try:
        if isinstance(default, bool):
            return _TRUTH[text.lower()]
        if isinstance(default, str) and not isinstance(value, list):
            return str(value)
        if isinstance(default, float):
            return float(text)
        if default is None or (key == "devices" and text.lower() in ("null", "none")):
            return None if text == "None" else yaml.safe_load(text)
        if isinstance(default, int) and float(text).is_integer():
            return int(float(text))
        if isinstance(default, list | tuple):
            items = value if isinstance(value, list) else text.strip("[]()").split(",")
            return type(default)(yaml.safe_load(str(item)) for item in items if item != "")
    except (KeyError, ValueError, yaml.YAMLError):
        pass
    kinds = {bool: "true or false", int: "a whole number", float: "a number", list: "a list"}
    wanted = kinds.get(type(default), "text (join several names with +)")
    raise InputError(f"{key} must be {wanted}, not {value!r}.")


def configure(values: Mapping[str, Any]) -> None:
    """Reset the global config to its defaults, apply ``values``, and check the result."""
    set_cfg(cfg)
    cfg.num_threads = _DEFAULT_THREADS
    cfg.gnn.layers_post_mp = 1  # what GraphGym would change its default to, with a warning
    assign(typed(values))
    _check_names()
    for key, limits in _LIMITS.items():
        check_limits(key, flatten(cfg)[key], **limits)
    for settings_type in GROUPS.values():
        read(settings_type)
    if cfg.tensorboard_each_run and writer_module() is None:
        raise InputError("tensorboard_each_run needs TensorBoard: pip install tensorboard")
    cfg.num_threads = min(cfg.num_threads, available_cores())
    assert_cfg(cfg)
    if cfg.model.type == "gnn":
        check_stage()
    if cfg.dataset.format == DOMAINS_FORMAT:
        if cfg.dataset.task != "link_pred":
            raise InputError(f"dataset.format {DOMAINS_FORMAT} needs dataset.task link_pred.")
    elif cfg.model.type in METHODS or cfg.train.mode == "meta":
        raise InputError(
            f"model.type {cfg.model.type} with train.mode {cfg.train.mode} "
            f"needs dataset.format {DOMAINS_FORMAT}, not '{cfg.dataset.format}'."
        )


def select_device() -> None:
    auto_select_device()
    if cfg.devices is None:  # GraphGym's value for the CPU, which Lightning refuses beside a GPU
        cfg.devices = 1
    if cfg.accelerator == "cuda" and not torch.cuda.is_available():
        raise InputError("accelerator is cuda, but PyTorch sees no CUDA device. Use cpu or auto.")


def _check_names() -> None:
    choices = {
        "accelerator": ["auto", "cpu", "cuda"],
        "print": ["both", "file", "stdout"],
        "metric_agg": ["argmax", "argmin"],
        "dataset.task": ["node", "edge", "graph", "link_pred"],
        "train.mode": ["standard", *register.train_dict],
        "model.type": register.network_dict,
        "model.graph_pooling": register.pooling_dict,
        "gnn.act": register.act_dict,
        "gnn.head": ["default", *register.head_dict],
        "gnn.layer_type": register.layer_dict,
        "gnn.stage_type": register.stage_dict,
        "optim.optimizer": register.optimizer_dict,
        "optim.scheduler": register.scheduler_dict,
    }
    if cfg.dataset.node_encoder:
        choices["dataset.node_encoder_name"] = register.node_encoder_dict
    values = flatten(cfg)
    for key, names in choices.items():
        if values[key] not in names:
            raise unknown(key, values[key], names)
