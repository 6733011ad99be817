"""Checkpoints: tensors and plain containers only, versioned, and written atomically."""

import pickle
from pathlib import Path
from typing import Any

import torch

from graphgym_mdgram.atomic import atomic
from graphgym_mdgram.errors import InputError

FORMAT = 1


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    with atomic(path) as draft:
        torch.save({"format": FORMAT, "state": state}, draft)


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Tensors arrive on the CPU, so a run may resume on another device."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        version, state = content["format"], content["state"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
        raise InputError(f"{path} is damaged, or not ours. Delete it to start afresh.") from error
    if version != FORMAT:
        raise InputError(f"{path} has format {version}; this version reads {FORMAT}. Upgrade.")
    return state
