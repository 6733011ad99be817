"""Saved models: tensors and JSON in one safetensors file, so loading runs no code."""

import json
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import write_bytes
from graphgym_mdgram.io.versioned import Content, Format

FILE_NAME = "model.safetensors"
_KEY = "graphgym_mdgram"


def _name_the_signals(content: Content) -> Content:
    """In format 1, every MD-Gram+ had the same 65 columns."""
    if content["config"]["model.type"] != "mdgram_plus":
        return content
    names = resources.files(__package__).joinpath("format1_signals.json").read_text()
    return content | {"signals": json.loads(names)}


FORMAT = Format((_name_the_signals,))


@dataclass(frozen=True)
class SavedModel:
    """A method's weights, the dotted config keys that rebuild it, and the domains it has seen.

    ``signals`` names the columns that the weights stand for, so that new signals break no model.
    A fitted predictor adds its graph as ``extras`` and its options as ``options``.
    """

    config: dict[str, Any]
    sources: list[str]
    weights: dict[str, Tensor]
    signals: dict[str, list[str]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, Tensor] = field(default_factory=dict)


def write_model(path: Path, model: SavedModel) -> None:
    header = {"config": model.config, "sources": model.sources, "options": model.options}
    header["signals"] = model.signals
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous().clone()
        for part, named in (("weights", model.weights), ("extras", model.extras))
        for name, tensor in named.items()
    }
    write_bytes(path, save(tensors, {_KEY: json.dumps(FORMAT.stamp(header))}))


def read_model(path: Path) -> SavedModel:
    """``path`` is the file, or the folder of a seed that holds it."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    parts: dict[str, dict[str, Tensor]] = {"weights": {}, "extras": {}}
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            for key in file.offset_keys():
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key).clone()
        return SavedModel(**FORMAT.open(path, header | parts))
    except InputError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a model of this package: {error}") from error
