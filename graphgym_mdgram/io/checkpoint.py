"""Checkpoints: tensors and plain containers only, versioned, and written atomically."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import write_bytes
from graphgym_mdgram.io.versioned import Content, Format


def _one_layout(content: Content) -> Content:
    """Format 1 stored a plain network's training under other names than a method's."""
    state = content["state"]
    if "rows" not in state:
        return content
    return {
        "state": {
            "learner": state["model"],
            "optimizer": state["optimizer"],
            "train_rows": state["rows"]["train"],
            "val_rows": state["rows"].get("val", []),
            "best": state["best"].get("model", {}),
        }
    }


FORMAT = Format((_one_layout,))


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    # PyTorch's own file writer reports a full disk as an internal error.
    content = io.BytesIO()
    torch.save(FORMAT.stamp({"state": state}), content)
    write_bytes(path, content.getvalue())


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Tensors arrive on the CPU, so a run may resume on another device."""
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        return FORMAT.open(path, stored)["state"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
        raise InputError(f"{path} is damaged, or not ours. Delete it to start afresh.") from error
