"""The code that the configured run depends on: its method or network, and its registered parts."""

from importlib.metadata import PackageNotFoundError, version
from typing import Any

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.gym.plugin.methods import effective_config
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.nn.decoders import DECODERS
from graphgym_mdgram.nn.gating import GATINGS
from graphgym_mdgram.results.keys import DOMAINS_FORMAT, under
from graphgym_mdgram.results.sources import PACKAGE, describe, digest, source_digests

_SKIPPED = tuple(
    f"{PACKAGE}.{name}"
    for name in (
        *("io", "results", "methods.registry"),
        *("gym.plugin.effects", "gym.plugin.experiment", "gym.plugin.registry"),
    )
)
"""They compute no figure, or import every method. What ``io`` reads is in the data's digest."""

_PART = "the registered "
_UNINSTALLED = "uninstalled"
_GRAPHGYMS_LOSSES = ("cross_entropy", "mse")
_FORMATS_WITHOUT_PLUGIN = ("PyG", "OGB", DOMAINS_FORMAT)


def current_release() -> str:
    try:
        return version(PACKAGE)
    except PackageNotFoundError:  # a copy that was never installed, as on a Ray worker
        return _UNINSTALLED


def is_other_release(release: str | None) -> bool:
    """A copy without a version is taken for this release, so its code is compared in full."""
    if release is None:
        return True
    return release != current_release() and _UNINSTALLED not in (release, current_release())


def is_plugin(name: str) -> bool:
    """Whether a name in :func:`current_code` is that of a module outside this package."""
    return not under(name, (PACKAGE,)) and not name.startswith(_PART)


def current_code() -> dict[str, str]:
    """A digest for each module and each registered part that the config selects."""
    parts = _selected_parts()
    digests = source_digests(parts.values(), _SKIPPED)
    for name, part in parts.items():
        digests[_PART + name] = digest(f"{name} {describe(part)}")
    return digests


def _selected_parts() -> dict[str, Any]:
    """Whatever is registered under a name that some key holds, whichever plugin reads that key."""
    registries = {
        name.removesuffix("_dict"): registry
        for name, registry in vars(register).items()
        if name.endswith("_dict") and name != "config_dict"
    }
    registries |= {"method": METHODS, "decoder": DECODERS, "gating": GATINGS}
    names = {value for value in effective_config().values() if isinstance(value, str)}
    names |= set(cfg.custom_metrics)
    parts = {
        f"{kind} {name}": registry[name]
        for kind, registry in registries.items()
        for name in sorted(names & registry.keys())
    }
    if cfg.model.type in METHODS:
        parts["settings"] = METHODS[cfg.model.type].settings_type
    # GraphGym offers each config to every loss and loader, whose names need not be the config's.
    if cfg.model.loss_fun not in (*register.loss_dict, *_GRAPHGYMS_LOSSES):
        parts |= {f"loss {name}": loss for name, loss in register.loss_dict.items()}
    if cfg.dataset.format not in _FORMATS_WITHOUT_PLUGIN:
        parts |= {f"loader {name}": loader for name, loader in register.loader_dict.items()}
    return parts
