"""Where a seed's training is saved, and from where it resumes."""

import json
import logging
from pathlib import Path

from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils.epoch import is_ckpt_epoch

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.code import current_code
from graphgym_mdgram.gym.plugin.experiment import is_checked
from graphgym_mdgram.gym.plugin.methods import meta_training_config
from graphgym_mdgram.io.checkpoint import load_checkpoint, save_checkpoint
from graphgym_mdgram.protocol.training import Training
from graphgym_mdgram.results.rows import DONE
from graphgym_mdgram.results.sources import digest

log = logging.getLogger(__name__)

_OUR_NAMES = ("[0-9a-f]" * 16 + ".ckpt", "last.ckpt")
"""A digest, or what format 1 called a plain network's. Lightning's own files may lie beside."""


class Checkpoints:
    """A checkpoint is named by all that its training depends on: config, data and code.

    So any file of that name is this training, and runs can share it. A seed's own checkpoint is
    good under any name, since ``run.json`` vouches for it. It keeps the name that it has, so what
    an earlier release began is never shared.

    ``sources`` is a digest of the source tasks, or ``None`` where nothing can be shared.
    """

    def __init__(self, seed_folder: Path, sources: str | None) -> None:
        self.seed_folder = seed_folder
        self.saves = cfg.train.enable_ckpt
        self.shares = cfg.train.share_meta_training and sources is not None
        identity = [meta_training_config(), sources, sorted(current_code().values())]
        self.name = f"{digest(json.dumps(identity, sort_keys=True))}.ckpt"
        self.path = self._own_path()

    def _own_path(self) -> Path:
        folder = self.seed_folder / "ckpt"
        if (folder / self.name).exists() or not is_checked(self.seed_folder.parent):
            return folder / self.name
        earlier = (path for pattern in _OUR_NAMES for path in folder.glob(pattern))
        return max(earlier, key=lambda path: path.stat().st_mtime, default=folder / self.name)

    def _find(self) -> Path | None:
        if self.path.exists():
            return self.path
        if not self.shares:
            return None
        twins = self.seed_folder.parents[1].glob(f"*/{self.seed_folder.name}/ckpt/{self.name}")
        return min((path for path in twins if (path.parents[1] / DONE).exists()), default=None)

    def resume(self, training: Training) -> None:
        found = self._find()
        if found is None:
            return
        state = load_checkpoint(found)
        try:
            training.load_state_dict(state)
        except (RuntimeError, ValueError, KeyError) as error:
            raise InputError(
                f"{found} does not fit this model. Delete it to start afresh. {error}"
            ) from error
        log.info("Resuming after %d epochs from %s", training.epochs_done, found)

    def save_if_due(self, training: Training) -> None:
        if self.saves and is_ckpt_epoch(training.epochs_done - 1):
            save_checkpoint(self.path, training.state_dict())
