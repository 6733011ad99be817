"""Building the method that ``model.type`` names, from the config or from a saved model."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.gym.plugin.config import overridden, read, stated
from graphgym_mdgram.gym.plugin.graph_bert import unread_with_graph_bert
from graphgym_mdgram.gym.plugin.parts import registered_parts
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.methods.restore import needs, register_parts_lender
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.results.keys import BOOKKEEPING, flatten, under
from graphgym_mdgram.seeding import seeded
from graphgym_mdgram.settings import GROUPS, with_former_values

_PARTS = (
    "model.loss_fun",
    "model.edge_decoding",
    "dataset.node_encoder",
    "dataset.node_encoder_name",
    "gnn",
    "gnn_layer",
    "bn",
)
_LENT_BY_MDGRAM = ("signature_dim", "transform_hidden")

_config_lent = threading.RLock()


def build_method() -> Method[Any]:
    method_type = METHODS[cfg.model.type]
    with seeded(cfg.seed, "model"):
        return method_type(read(method_type.settings_type), registered_parts())


def model_config() -> dict[str, Any]:
    """The keys that a saved model needs to be rebuilt."""
    keys = ("model.type", cfg.model.type, *_PARTS)
    return {key: value for key, value in stated().items() if under(key, keys)}


def follows_protocol() -> bool:
    """Whether the config runs a method, or a plain network as one."""
    return cfg.model.type in METHODS or cfg.train.mode == "meta"


def unused_groups() -> tuple[str, ...]:
    """The keys and groups that belong to other kinds of run than the configured one."""
    unused = [name for name in METHODS if name != cfg.model.type]
    if cfg.model.type in METHODS or not follows_protocol():
        unused.append("any_network")
    if not follows_protocol():
        unused.append("adapt")
    if cfg.model.type not in METHODS:  # our encoder and gated layer take their widths from MD-Gram
        unused.remove("mdgram")
        unused += [f"mdgram.{name}" for name in cfg.mdgram if name not in _LENT_BY_MDGRAM]
    return (*unused, *unread_with_graph_bert())


def effective_config() -> dict[str, Any]:
    """The keys that a run's results can depend on."""
    unused = (*BOOKKEEPING, *unused_groups())
    return {key: value for key, value in stated().items() if not under(key, unused)}


def meta_training_config() -> dict[str, Any]:
    """The keys that meta-training depends on, besides the source tasks themselves."""
    unused = ["adapt", "domains"]
    if cfg.model.type in METHODS:
        specs = fields(METHODS[cfg.model.type].settings_type)
        unused += [f"{cfg.model.type}.{f.name}" for f in specs if f.metadata["test_time"]]
    return {
        key: value for key, value in effective_config().items() if not under(key, tuple(unused))
    }


@contextmanager
def config_of(config: Mapping[str, Any]) -> Iterator[Parts]:
    """GraphGym's layers read the global config, so a model that has some runs under its own."""
    with _config_lent:
        missing = sorted(config.keys() - flatten(cfg).keys())
        named = {"gnn.layer_type": register.layer_dict, "gnn.act": register.act_dict}
        if config["dataset.node_encoder"]:
            named["dataset.node_encoder_name"] = register.node_encoder_dict
        missing += [config[key] for key, names in named.items() if config[key] not in names]
        if missing:
            raise needs(missing[0])
        groups = GROUPS[config["model.type"]], GROUPS["gnn_layer"]
        with overridden(with_former_values(config, groups)):
            yield registered_parts()


register_parts_lender(config_of)
