"""One seed of one method, from meta-training to the result files. Both loops drive it."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.optim import create_optimizer, create_scheduler

from graphgym_mdgram.graph.graph import Graph, to_device
from graphgym_mdgram.graph.tasks import Source, Target
from graphgym_mdgram.gym.plugin.checkpoints import Checkpoints
from graphgym_mdgram.gym.plugin.config import read
from graphgym_mdgram.gym.plugin.effects import unread_error, unread_keys
from graphgym_mdgram.gym.plugin.experiment import is_checked, join_experiment
from graphgym_mdgram.gym.plugin.loader import Tasks
from graphgym_mdgram.gym.plugin.methods import model_config
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.io.model_file import FILE_NAME, SavedModel, write_model
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, TestResult, meta_test
from graphgym_mdgram.protocol.meta_training import MetaTraining, Schedule
from graphgym_mdgram.protocol.training import Row
from graphgym_mdgram.results.rows import aggregate, write_rows
from graphgym_mdgram.results.tensorboard import Board
from graphgym_mdgram.seeding import seeded

log = logging.getLogger(__name__)


@contextmanager
def open_session(method: Method[Any], tasks: Tasks) -> Iterator["Session"]:
    """Under a script other than ours, this also checks the keys and records the experiment."""
    folder = Path(cfg.run_dir)
    foreign = not is_checked(folder.parent)
    if foreign and (unread := unread_keys()):
        raise unread_error(unread)
    joins = foreign and folder.name.isdecimal()
    with ExitStack() as stack:
        if joins:
            stack.enter_context(join_experiment(folder, tasks.digest()))
        session = Session(method, tasks)
        stack.enter_context(closing(session.board))
        yield session
    if joins:
        aggregate(folder.parent, cfg.round, tensorboard=cfg.tensorboard_agg)


class Session:
    """``training`` is ``None`` for a method that does not meta-train."""

    def __init__(self, method: Method[Any], tasks: Tasks) -> None:
        device = torch.device(cfg.accelerator)
        self.folder = Path(cfg.run_dir)
        self.method = method.to(device).train()
        self.sources = to_device(tasks.sources, device)
        self.targets = to_device(tasks.targets, device)
        self.board = Board(self.folder, cfg.tensorboard_each_run)
        self.training = self._start_training()
        featureless = {_domain(task) for task in self._used_tasks if task.graph.x is None}
        if featureless:
            names = ", ".join(sorted(featureless))
            log.info("No features in %s: any that are needed come from known edges.", names)
        if self.training:
            self.checkpoints = Checkpoints(self.folder, tasks.source_digest())
            self.checkpoints.resume(self.training)

    def _start_training(self) -> MetaTraining | None:
        with seeded(cfg.seed, "sources"):
            learner = self.method.meta_learner(self.sources) if self.sources else None
        if learner is None:
            return None
        optimizer = partial(create_optimizer, cfg=cfg.optim)
        scheduler = partial(create_scheduler, cfg=cfg.optim)
        schedule = Schedule(cfg.optim.max_epoch, cfg.train.eval_period, optimizer, scheduler)
        return MetaTraining(self.method, learner, self.sources, schedule, cfg.seed)

    @property
    def _used_sources(self) -> list[Source]:
        return self.sources if self.training else []

    @property
    def _used_tasks(self) -> list[Source | Target]:
        return [*self._used_sources, *self.targets]

    @property
    def _training_rows(self) -> dict[str, list[Row]]:
        if self.training is None:
            return {}
        return {"train": self.training.train_rows, "val": self.training.val_rows}

    def train_until(self, epochs: int) -> None:
        """Do nothing for epochs that a checkpoint, or an earlier call, has covered."""
        training = self.training
        while training and not training.finished and training.epochs_done < epochs:
            training.run_epoch()
            self.checkpoints.save_if_due(training)
            self.board.show(self._training_rows)

    @cached_property
    def test_row(self) -> Row:
        """Test the selected model, and store it with the per-graph figures and curves."""
        epoch, training_seconds = 0.0, 0.0
        if self.training:
            self.training.select()
            epoch = self.training.best_row["epoch"]
            training_seconds = sum(row["time"] for row in self.training.train_rows)
        if cfg.model.type in METHODS:
            self._write_model()
        result = meta_test(self.method, self.targets, read(AdaptSettings), cfg.seed)
        self._write_details(result)
        return {
            "epoch": int(epoch),
            **dict(sorted(result.means().items())),
            "time_train": training_seconds,
            "time_adapt": result.seconds,
            "time_adapt_final": result.seconds_final,
            "updates_final": fmean(graph.final_updates for graph in result.graphs),
        }

    def _write_model(self) -> None:
        domains = sorted({_domain(source) for source in self._used_sources})
        model = SavedModel(model_config(), domains, self.method.state_dict(), self.method.signals)
        write_model(self.folder / FILE_NAME, model)

    def _write_details(self, result: TestResult) -> None:
        examples: dict[str, Graph] = {}
        for task in self._used_tasks:
            examples.setdefault(_domain(task), task.graph)
        with seeded(cfg.seed, "diagnostics"):
            details = asdict(result) | self.method.diagnostics(examples)
        details["features"] = all(target.graph.x is not None for target in self.targets)
        write_text(self.folder / "test" / "graphs.json", json.dumps(details))

    def write_stats(self) -> None:
        """Test, and write each split that has rows."""
        splits = {"test": [self.test_row]} | self._training_rows
        self.board.show(splits)
        for split, rows in splits.items():
            if rows:
                write_rows(self.folder / split / "stats.json", rows, cfg.round)


def _domain(task: Source | Target) -> str:
    return task.name.rpartition("/")[0]
