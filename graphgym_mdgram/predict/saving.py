"""What a predictor adds to a model's file: its options, its graph and its fit."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.model_file import SavedModel, write_model
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.packing import pack, unpack
from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.predict.growing import Age
from graphgym_mdgram.predict.stored_fit import pack_fit, schema, unpack_fit


@dataclass(frozen=True)
class Saved:
    """Without ``fit``, loading repeats the seeded fit of ``named``."""

    updates: int | None
    seed: int
    named: NamedGraph | None = None
    fit: tuple[Fitted, Age] | None = None


def write_predictor(path: Path, model: SavedModel, saved: Saved) -> None:
    options: dict[str, Any] = {"updates": saved.updates, "seed": saved.seed}
    extras: dict[str, Tensor] = {}
    if saved.named is not None:
        header, extras = pack(saved.named)
        options |= header
    if saved.fit is not None:
        fitted, age = saved.fit
        stored, tensors = pack_fit(fitted)
        options["fit"] = {"schema": schema(), "age": asdict(age), "fitted": stored}
        extras |= tensors
    write_model(path, replace(model, options=options, extras=extras))


def read_predictor(path: Path, model: SavedModel, device: torch.device) -> Saved:
    """``model`` is what was read from ``path``."""
    try:
        return _read(model.options, model.extras, device)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, RuntimeError) as error:
        raise InputError(f"The fit in {path} is damaged: {error!r}.") from error


def _read(options: dict[str, Any], extras: dict[str, Tensor], device: torch.device) -> Saved:
    updates = options.get("updates")
    saved = Saved(None if updates is None else int(updates), int(options.get("seed", 0)))
    if not extras:
        return saved
    saved = replace(saved, named=unpack(options, extras))
    stored = options.get("fit")
    if stored is None or stored["schema"] != schema():
        return saved
    age = Age(**{name: int(rows) for name, rows in stored["age"].items()})
    fitted = unpack_fit(stored["fitted"], extras, device)
    _rehearse(fitted, device)
    return replace(saved, fit=(fitted, age))


def _rehearse(fitted: Fitted, device: torch.device) -> None:
    """Use the first and the last pair, so that tensors of a wrong shape or type fail now."""
    space = fitted.descriptors.space
    pairs = space.pairs(torch.tensor([0, space.size - 1], device=device))
    fitted.log_odds(pairs)
    fitted.descriptors.propose(pairs[0])
