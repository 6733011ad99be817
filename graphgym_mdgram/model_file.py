"""Saved models: tensors and JSON in one safetensors file, so loading runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from graphgym_mdgram.atomic import atomic
from graphgym_mdgram.errors import InputError

FORMAT = 1
_KEY = "graphgym_mdgram"


@dataclass(frozen=True)
class SavedModel:
    """``config`` has the dotted keys that rebuild the method; ``sources`` are its domains."""

    config: dict[str, Any]
    sources: list[str]
    weights: dict[str, Tensor]


def write_tensors(path: Path, kind: str, header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    metadata = {_KEY: json.dumps({"format": FORMAT, "kind": kind, **header})}
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic(path) as draft:
        draft.write_bytes(save(copies, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version, found = header["format"], header["kind"]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a {kind} of this package: {error}") from error
    if version != FORMAT:
        raise InputError(f"{path} has format {version}; this version reads {FORMAT}. Upgrade.")
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    return header, tensors


def write_model(path: Path, model: SavedModel) -> None:
    write_tensors(path, "model", {"config": model.config, "sources": model.sources}, model.weights)


def read_model(path: Path) -> SavedModel:
    header, weights = read_tensors(path, "model")
    return SavedModel(header["config"], header["sources"], weights)
