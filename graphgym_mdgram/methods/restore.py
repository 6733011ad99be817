"""A saved model as a method again, without GraphGym unless it names parts from its registries."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from functools import partial
from importlib import import_module
from typing import Any

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.model_file import SavedModel
from graphgym_mdgram.isolation import isolated
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.methods.stored_parts import as_trained, own_parts
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.settings import Settings, with_former_values
from graphgym_mdgram.signals.descriptors import all_signals

_GRAPHGYM = "torch_geometric.graphgym"

PartsLender = Callable[[Mapping[str, Any]], AbstractContextManager[Parts]]
"""From a stored config to a block in which the registered parts that it names work."""

_lenders: list[PartsLender] = []


def register_parts_lender(lender: PartsLender) -> None:
    """The one way from a saved model to GraphGym. The plugin calls this as it registers."""
    _lenders.append(lender)


@dataclass(frozen=True)
class Restored:
    """``method`` works only within ``in_use()``: registered parts read GraphGym's config."""

    method: Method[Any]
    in_use: Callable[[], AbstractContextManager[object]]


def restore(model: SavedModel) -> Restored:
    try:
        return _restore(model)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The model's settings are damaged: {error!r}.") from error


def _restore(model: SavedModel) -> Restored:
    config = as_trained(model.config)
    if config["model.type"] not in METHODS:
        raise needs(config["model.type"])
    method_type = METHODS[config["model.type"]]
    settings = _settings(method_type.settings_type, config)
    in_use = _parts_in_use(method_type, config)
    with in_use() as parts, isolated(generator_for("weights that are replaced")):
        _check_signals(model.signals)
        method = method_type.for_signals(settings, parts, model.signals)
        try:
            method.load_state_dict(model.weights)
        except RuntimeError as error:
            raise InputError(f"The model's weights do not fit its settings: {error}") from error
    return Restored(method, in_use)


def needs(name: str) -> InputError:
    return InputError(f"The model needs '{name}'. Import the code that registers it.")


def _settings(settings_type: type[Settings], config: Mapping[str, Any]) -> Settings:
    prefix = f"{settings_type.group}."
    filled = with_former_values(config, [settings_type])
    values = {key.removeprefix(prefix): filled[key] for key in filled if key.startswith(prefix)}
    if unknown := values.keys() - {spec.name for spec in fields(settings_type)}:
        raise InputError(
            f"The model has the setting {prefix}{min(unknown)}, which is unknown here."
        )
    return settings_type(**values)


def _check_signals(signals: Mapping[str, list[str]]) -> None:
    for kind, names in signals.items():
        if lacking := [name for name in names if name not in getattr(all_signals(), kind)]:
            raise InputError(f"The model uses the signal '{lacking[0]}', which this version lacks.")


def _parts_in_use(
    method_type: type[Method[Any]], config: Mapping[str, Any]
) -> Callable[[], AbstractContextManager[Parts]]:
    if method_type.reads == ():
        return partial(_as_they_are, Parts())
    is_ours = method_type.__module__.startswith(f"{__package__}.")
    may_read_config = not is_ours and _GRAPHGYM in sys.modules
    parts = own_parts(config)
    if parts is not None and not may_read_config:
        return partial(_as_they_are, parts)
    import_module(_GRAPHGYM)  # which makes the plugin register its lender
    return partial(_lenders[-1], config)


def _as_they_are(parts: Parts) -> AbstractContextManager[Parts]:
    return nullcontext(parts)
