"""One seed of one method, from meta-training to the result files. Both loops drive it."""

import hashlib
import json
import logging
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
from graphgym_mdgram.gym.plugin.config import read
from graphgym_mdgram.gym.plugin.loader import Tasks
from graphgym_mdgram.gym.plugin.methods import meta_training_config, model_config
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.io.checkpoint import load_checkpoint, save_checkpoint
from graphgym_mdgram.io.model_file import FILE_NAME, SavedModel, write_model
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from graphgym_mdgram.protocol.meta_training import MetaTraining, Row, Schedule
from graphgym_mdgram.results.rows import DONE, write_rows
from graphgym_mdgram.seeding import seeded

log = logging.getLogger(__name__)


class Session:
    def __init__(self, method: Method[Any], tasks: Tasks) -> None:
        device = torch.device(cfg.accelerator)
        self.method, self.folder = method.to(device).train(), Path(cfg.run_dir)
        self.sources = to_device(tasks.sources, device)
        self.targets = to_device(tasks.targets, device)
        self.training: MetaTraining | None = None
        with seeded(cfg.seed, "sources"):
            learner = method.meta_learner(self.sources) if self.sources else None
        self.used: list[Source | Target] = [*(self.sources if learner else []), *self.targets]
        if bare := sorted({_domain(task) for task in self.used if task.graph.x is None}):
            log.info("No features in %s: using features from known edges.", ", ".join(bare))
        if learner is None:
            return
        optimizer = partial(create_optimizer, cfg=cfg.optim)
        scheduler = partial(create_scheduler, cfg=cfg.optim)
        schedule = Schedule(cfg.optim.max_epoch, cfg.train.eval_period, optimizer, scheduler)
        self.training = MetaTraining(method, learner, self.sources, schedule, cfg.seed)
        # The name covers all that training depends on, so any file of that name is this training.
        identity = json.dumps([meta_training_config(), tasks.source_digest()], sort_keys=True)
        name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.checkpoint = self.folder / "ckpt" / f"{name}.ckpt"
        self.saves = cfg.train.enable_ckpt
        self._resume(self.training)

    def _resume(self, training: MetaTraining) -> None:
        found = [self.checkpoint] if self.checkpoint.exists() else []
        if cfg.train.share_meta_training:
            twins = self.folder.parents[1].glob(f"*/{cfg.seed}/ckpt/{self.checkpoint.name}")
            found += sorted(path for path in twins if (path.parents[1] / DONE).exists())
        if found:
            training.load_state_dict(load_checkpoint(found[0]))
            log.info("Resuming after %d epochs from %s", len(training.train_rows), found[0])

    def train_until(self, epochs: int) -> None:
        """Do nothing for epochs that a checkpoint, or an earlier call, has covered."""
        training = self.training
        while training and not training.finished and len(training.train_rows) < epochs:
            training.run_epoch()
            due = training.finished or len(training.train_rows) % cfg.train.ckpt_period == 0
            if self.saves and due:
                save_checkpoint(self.checkpoint, training.state_dict())

    @cached_property
    def test_row(self) -> Row:
        """Test the selected model, and store it with the per-graph figures and curves."""
        row: Row = {"epoch": 0, "time_train": 0.0}
        if self.training:
            self.training.select()
            seconds = sum(epoch["time"] for epoch in self.training.train_rows)
            row = {"epoch": self.training.best_row["epoch"], "time_train": seconds}
        if cfg.model.type in METHODS:
            sources = sorted({_domain(source) for source in self.sources} if self.training else [])
            model = SavedModel(model_config(), sources, self.method.state_dict())
            write_model(self.folder / FILE_NAME, model)
        result = meta_test(self.method, self.targets, read(AdaptSettings), cfg.seed)
        examples: dict[str, Graph] = {}
        for task in self.used:
            examples.setdefault(_domain(task), task.graph)
        with seeded(cfg.seed, "diagnostics"):
            details = asdict(result) | self.method.diagnostics(examples)
        details["features"] = all(target.graph.x is not None for target in self.targets)
        write_text(self.folder / "test" / "graphs.json", json.dumps(details))
        row |= {"time_adapt": result.seconds, "time_adapt_final": result.seconds_final}
        row["updates_final"] = fmean(graph.final_updates for graph in result.graphs)
        return {"epoch": row["epoch"], **dict(sorted(result.means().items())), **row}

    def write_stats(self) -> None:
        splits = {"test": [self.test_row]}
        if self.training:
            splits |= {"train": self.training.train_rows, "val": self.training.val_rows}
        for split, rows in splits.items():
            if rows:
                write_rows(self.folder / split / "stats.json", rows, cfg.round)


def _domain(task: Source | Target) -> str:
    return task.name.rpartition("/")[0]
