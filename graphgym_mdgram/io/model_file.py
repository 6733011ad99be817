"""Saved models: tensors and JSON in one safetensors file, so loading runs no code."""

import json
import zlib
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import write_bytes
from graphgym_mdgram.io.versioned import Content, Format

FILE_NAME = "model.safetensors"
_KEY = "graphgym_mdgram"
_CHECKSUM = "crc32"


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
    A fitted predictor adds the tensors of its graph and fit as ``extras``, the rest as ``options``.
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
    tensors, storages = {}, set()
    for part, named in (("weights", model.weights), ("extras", model.extras)):
        for name, tensor in named.items():
            own = tensor.detach().cpu().contiguous()
            storage = own.untyped_storage().data_ptr()
            tensors[f"{part}/{name}"] = own.clone() if storage in storages else own
            storages.add(storage)  # safetensors refuses tensors that share their memory
    text = json.dumps(FORMAT.stamp(header))
    write_bytes(path, save(tensors, {_KEY: text, _CHECKSUM: _checksum(text, tensors)}))


def locate_model(path: Path) -> Path:
    """``path`` is the file, or the folder of a seed that holds it."""
    return path / FILE_NAME if path.is_dir() else path


def read_model(path: Path) -> SavedModel:
    path = locate_model(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    parts: dict[str, dict[str, Tensor]] = {"weights": {}, "extras": {}}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {key: file.get_tensor(key).clone() for key in file.offset_keys()}
        if _CHECKSUM in metadata and metadata[_CHECKSUM] != _checksum(metadata[_KEY], tensors):
            raise ValueError("its content does not match its checksum")
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor
        return SavedModel(**FORMAT.open(path, json.loads(metadata[_KEY]) | parts))
    except InputError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a model of this package: {error}") from error


def _checksum(header: str, tensors: dict[str, Tensor]) -> str:
    """One changed byte among the tensors would otherwise change scores without a word."""
    total = zlib.crc32(header.encode())
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), total)
        if tensor.numel():
            elements = tensor.as_strided([tensor.numel()], [1])
            total = zlib.crc32(elements.view(torch.uint8).numpy().data, total)
    return f"{total:08x}"
