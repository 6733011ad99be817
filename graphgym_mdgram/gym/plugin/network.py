"""A method as a GraphGym network, so that the stock ``train()`` can run it."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_module_registration_hook
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.imports import pl
from torch_geometric.graphgym.logger import LoggerCallback
from torch_geometric.graphgym.model_builder import GraphGymModule

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.methods import build_method
from graphgym_mdgram.gym.plugin.session import Session, open_session
from graphgym_mdgram.protocol.training import Row
from graphgym_mdgram.results.rows import SPLITS

log = logging.getLogger(__name__)


class MethodNetwork(nn.Module):
    """Holds a method, which :class:`MethodLogger` trains and tests as Lightning's epochs go by.

    A meta-step back-propagates a few tasks at a time, and some methods take many steps an epoch,
    so the session steps the configured optimizer itself. What Lightning gets back is inert.
    """

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.method = build_method()
        self.inert = nn.Parameter(torch.zeros(1))
        self.session: Session | None = None

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        if self.session is None:
            raise InputError(
                f"model.type {cfg.model.type} runs under GraphGym's train(), or train.mode meta."
            )
        return self.inert * 0, torch.zeros_like(self.inert)


class MethodLogger(LoggerCallback):
    """Takes the place of GraphGym's logger, which would record the inert loss as a result."""

    def __init__(self, network: MethodNetwork) -> None:
        self.network = network
        self.stack = ExitStack()

    def attach(self, trainer: pl.Trainer) -> list["MethodLogger"]:
        """Lightning drops each callback of which this is a subclass. Leave nothing of it."""
        for callback in trainer.callbacks:
            if type(callback) is LoggerCallback:
                callback.close()
                for split in SPLITS:  # `agg_runs` expects rows in every folder that exists
                    folder = Path(cfg.run_dir, split)
                    if folder.is_dir() and not (folder / "stats.json").exists():
                        shutil.rmtree(folder)
        return [self]

    @contextmanager
    def _working(self, trainer: pl.Trainer) -> Iterator[Session]:
        """Lightning tests without gradients and in eval mode, which would stop adaptation."""
        network = self.network
        with torch.inference_mode(False), torch.enable_grad():
            network.method.train()
            if network.session is None:  # under our own runner it is open already
                tasks = trainer.datamodule.loaders[0].dataset.tasks
                network.session = self.stack.enter_context(open_session(network.method, tasks))
            yield network.session
            network.method.zero_grad()  # leaves Lightning's own optimizer nothing to do

    def on_fit_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        with self._working(trainer) as session:
            log.info("Seed %d, in %s", cfg.seed, session.folder)

    def on_train_epoch_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        epoch = trainer.current_epoch
        with self._working(trainer) as session:
            session.train_until(epoch + 1)
        if training := session.training:
            _log("train", training.train_rows[epoch])
            for row in training.val_rows:
                if row["epoch"] == epoch:
                    _log("val", row)

    def on_test_epoch_start(self, trainer: pl.Trainer, module: GraphGymModule) -> None:
        with self._working(trainer) as session:
            session.train_until(cfg.optim.max_epoch)
            session.write_stats()
        _log("test", session.test_row)
        self.close()

    def on_exception(
        self, trainer: pl.Trainer, module: GraphGymModule, exception: BaseException
    ) -> None:
        self.stack.__exit__(type(exception), exception, exception.__traceback__)

    def close(self) -> None:
        self.stack.close()

    def _ignore(self, *arguments: Any, **keywords: Any) -> None:
        """These hooks of GraphGym's logger would time and record the network's output."""

    on_train_batch_end = on_validation_batch_end = on_test_batch_end = _ignore
    on_train_epoch_end = on_validation_epoch_end = on_test_epoch_end = _ignore
    on_validation_epoch_start = on_fit_end = _ignore


def _log(split: str, row: Row) -> None:
    log.info("%s: %s", split, {name: round(value, cfg.round) for name, value in row.items()})


@register_module_module_registration_hook
def _bring_logger(parent: nn.Module, name: str, child: nn.Module | None) -> None:
    """``train()`` takes no callbacks, and only the module that wraps a network can add one."""
    if isinstance(child, MethodNetwork) and isinstance(parent, GraphGymModule):
        logger = MethodLogger(child)
        parent.configure_callbacks = lambda: logger.attach(parent.trainer)
