"""Plain GraphGym networks under the stock ``train()``, with selection, resuming and NaN checks."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch_geometric import seed_everything
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.imports import Callback, LightningModule, pl
from torch_geometric.graphgym.model_builder import GraphGymModule
from torch_geometric.graphgym.utils.epoch import is_ckpt_epoch, is_eval_epoch

from graphgym_mdgram.errors import DivergedError, unknown
from graphgym_mdgram.io.checkpoint import load_checkpoint, save_checkpoint
from graphgym_mdgram.protocol.meta_training import Row, replay
from graphgym_mdgram.results.rows import SPLITS, read_rows, write_rows
from graphgym_mdgram.seeding import derive_seed


class SelectingModule(GraphGymModule):
    """The same network with :class:`Selection` attached, since ``train()`` takes no callbacks."""

    def __init__(self, module: GraphGymModule, saves: bool) -> None:
        LightningModule.__init__(self)
        self.cfg, self.model, self.selection = module.cfg, module.model, Selection(saves)

    def configure_callbacks(self) -> list[Callback]:
        return [self.selection]


def best_row(rows: list[Row]) -> Row:
    if cfg.metric_best == "auto":
        metric = next((m for m in ("auc", "accuracy", "mae") if m in rows[0]), "loss")
        pick = max if metric in ("auc", "accuracy") else min
    elif cfg.metric_best in rows[0]:
        metric, pick = cfg.metric_best, max if cfg.metric_agg == "argmax" else min
    else:
        raise unknown("metric_best", cfg.metric_best, rows[0])
    return pick(rows, key=lambda row: row[metric])


class Selection(Callback):
    """Runs after GraphGym's logger, and reads the rows that it writes."""

    def __init__(self, saves: bool) -> None:
        self.saves, self.checkpoint = saves, Path(cfg.run_dir, "ckpt", "last.ckpt")
        self.stats = {split: Path(cfg.run_dir, split, "stats.json") for split in SPLITS}
        self.best: dict[str, Any] = {}

    def on_fit_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        for path in self.stats.values():  # a killed run's rows may be ahead of its checkpoint
            path.unlink(missing_ok=True)
        if not self.checkpoint.exists():
            return
        state = load_checkpoint(self.checkpoint)
        module.load_state_dict(state["model"])
        replay(trainer.lr_scheduler_configs[0].scheduler, state["epochs"])
        trainer.optimizers[0].load_state_dict(state["optimizer"])
        self.best = state["best"]
        for split, rows in state["rows"].items():
            write_rows(self.stats[split], rows, cfg.round)
        progress = trainer.fit_loop.epoch_progress.current
        progress.processed = progress.completed = state["epochs"]

    def on_train_epoch_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        seed_everything(derive_seed(cfg.seed, trainer.current_epoch) % 2**32)
        due = is_eval_epoch(trainer.current_epoch)
        trainer.check_val_every_n_epoch = 1 if due else cfg.optim.max_epoch + 1

    def on_before_backward(
        self, trainer: pl.Trainer, module: GraphGymModule, loss: torch.Tensor
    ) -> None:
        if not loss.isfinite():
            raise DivergedError(
                f"The loss is {loss.item()} in epoch {trainer.current_epoch}. "
                "Lower optim.base_lr, or check the features for NaN."
            )

    def on_validation_end(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        rows = read_rows(self.stats["val"])
        if best_row(rows) is rows[-1]:
            self.best = {"epoch": rows[-1]["epoch"], "model": copy.deepcopy(module.state_dict())}

    def on_train_epoch_end(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        if self.saves and is_ckpt_epoch(trainer.current_epoch):
            state = {
                "epochs": trainer.current_epoch + 1,
                "model": module.state_dict(),
                "optimizer": trainer.optimizers[0].state_dict(),
                "best": self.best,
                "rows": {s: read_rows(path) for s, path in self.stats.items() if path.exists()},
            }
            save_checkpoint(self.checkpoint, state)

    def on_test_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        seed_everything(derive_seed(cfg.seed, "test") % 2**32)
        if self.best:
            module.load_state_dict(self.best["model"])

    def on_test_end(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        row = read_rows(self.stats["test"])[-1] | {"epoch": self.best.get("epoch", 0)}
        write_rows(self.stats["test"], [row], cfg.round)
