"""Plain GraphGym networks under the stock ``train()``, with selection, resuming and NaN checks."""

from pathlib import Path

import torch
from torch_geometric import seed_everything
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.imports import Callback, LightningModule, pl
from torch_geometric.graphgym.model_builder import GraphGymModule
from torch_geometric.graphgym.utils.epoch import is_eval_epoch

from graphgym_mdgram.errors import DivergedError, unknown
from graphgym_mdgram.gym.plugin.checkpoints import Checkpoints
from graphgym_mdgram.protocol.training import Row, Training
from graphgym_mdgram.results.rows import SPLITS, read_rows, write_rows
from graphgym_mdgram.results.tensorboard import Board
from graphgym_mdgram.seeding import derive_seed

ERRORS = ("loss", "mae", "mse", "rmse")
"""GraphGym's figures for which lower is better."""


class SelectingModule(GraphGymModule):
    """The same network with :class:`Selection` attached, since ``train()`` takes no callbacks."""

    def __init__(self, module: GraphGymModule) -> None:
        LightningModule.__init__(self)
        self.cfg = module.cfg
        self.model = module.model
        self.selection = Selection()

    def configure_callbacks(self) -> list[Callback]:
        return [self.selection]


def best_row(rows: list[Row]) -> Row:
    """The first of the rows that are best by ``metric_best``.

    An error is best when least, although GraphGym's default ``metric_agg`` is ``argmax``.
    """
    if cfg.metric_best == "auto":
        metric = next((name for name in ("auc", "accuracy", "mae") if name in rows[0]), "loss")
        least = metric in ERRORS
    elif cfg.metric_best in rows[0]:
        metric = cfg.metric_best
        least = metric in ERRORS or cfg.metric_agg == "argmin"
    else:
        raise unknown("metric_best", cfg.metric_best, rows[0])
    return (min if least else max)(rows, key=lambda row: row[metric])


class Selection(Callback):
    """Runs after GraphGym's logger, and gives the rows that it writes to a :class:`Training`."""

    training: Training

    def __init__(self) -> None:
        folder = Path(cfg.run_dir)
        self.checkpoints = Checkpoints(folder, sources=None)
        self.board = Board(folder, cfg.tensorboard_each_run)
        self.stats = {split: folder / split / "stats.json" for split in SPLITS}

    @property
    def rows(self) -> dict[str, list[Row]]:
        return {"train": self.training.train_rows, "val": self.training.val_rows}

    def _last_logged(self, split: str) -> Row:
        return read_rows(self.stats[split])[-1]

    def on_fit_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        scheduler = trainer.lr_scheduler_configs[0].scheduler
        self.training = Training(module, module, scheduler, best_row)
        self.checkpoints.resume(self.training)
        for path in self.stats.values():  # a killed run's rows may be ahead of its checkpoint
            path.unlink(missing_ok=True)
        for split, rows in self.rows.items():
            if rows:
                write_rows(self.stats[split], rows, cfg.round)
        progress = trainer.fit_loop.epoch_progress.current
        progress.processed = progress.completed = self.training.epochs_done

    def on_train_epoch_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        _seed(trainer.current_epoch)
        never = cfg.optim.max_epoch + 1
        trainer.check_val_every_n_epoch = 1 if is_eval_epoch(trainer.current_epoch) else never

    def on_before_backward(
        self, trainer: pl.Trainer, module: GraphGymModule, loss: torch.Tensor
    ) -> None:
        if not loss.isfinite():
            raise DivergedError(
                f"The loss is {loss.item()} in epoch {trainer.current_epoch}. "
                "Lower optim.base_lr, or check the features for NaN."
            )

    def on_validation_end(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        self.training.add_validation(self._last_logged("val"))

    def on_train_epoch_end(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        self.training.train_rows.append(self._last_logged("train"))
        self.checkpoints.save_if_due(self.training)
        self.board.show(self.rows)

    def on_test_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        _seed("test")
        self.training.select()

    def on_test_end(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        tested = self.training.best_row["epoch"] if self.training.val_rows else 0
        row = self._last_logged("test") | {"epoch": tested}
        write_rows(self.stats["test"], [row], cfg.round)
        self.board.show(self.rows | {"test": [row]})


def _seed(stage: int | str) -> None:
    """Each epoch's draws then depend on nothing that ran before it, which makes resuming exact."""
    seed_everything(derive_seed(cfg.seed, stage) % 2**32)
