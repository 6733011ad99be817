"""The code that the configured run depends on: its method or network, and its registered parts."""

from importlib.metadata import PackageNotFoundError, version
from typing import Any

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.gym.plugin.methods import effective_config
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.results.keys import DOMAINS_FORMAT
from graphgym_mdgram.results.sources import PACKAGE, describe, digest, source_digests

_SKIPPED = tuple(
    f"{PACKAGE}.{name}"
    for name in ("io", "results", "methods.registry", "gym.plugin.registry", "gym.plugin.effects")
)
"""They compute no figure, or import every method. What ``io`` reads is in the data's digest."""

_GRAPHGYMS_LOSSES = ("cross_entropy", "mse")
_FORMATS_WITHOUT_PLUGIN = ("PyG", "OGB", DOMAINS_FORMAT)


def current_release() -> str:
    try:
        return version(PACKAGE)
    except PackageNotFoundError:  # it runs from a checkout that was never installed
        return "unknown"


def current_code() -> dict[str, str]:
    """A digest for each module and each registered part that the config selects."""
    parts = _selected_parts()
    digests = source_digests(parts.values(), _SKIPPED)
    for name, part in parts.items():
        digests[name] = digest(f"{name} {describe(part)}")
    return digests


def _selected_parts() -> dict[str, Any]:
    """Whatever is registered under a name that some key holds, whichever plugin reads that key."""
    registries = {
        name.removesuffix("_dict"): registry
        for name, registry in vars(register).items()
        if name.endswith("_dict") and name != "config_dict"
    }
    registries["method"] = METHODS
    names = {value for value in effective_config().values() if isinstance(value, str)}
    names |= set(cfg.custom_metrics)
    parts = {
        f"the {kind} {name}": registry[name]
        for kind, registry in registries.items()
        for name in sorted(names & registry.keys())
    }
    if cfg.model.type in METHODS:
        parts["the method's settings"] = METHODS[cfg.model.type].settings_type
    # GraphGym offers each config to every loss and loader, whose names need not be the config's.
    if cfg.model.loss_fun not in (*register.loss_dict, *_GRAPHGYMS_LOSSES):
        parts |= {f"the loss {name}": loss for name, loss in register.loss_dict.items()}
    if cfg.dataset.format not in _FORMATS_WITHOUT_PLUGIN:
        parts |= {f"the loader {name}": loader for name, loader in register.loader_dict.items()}
    return parts
