"""Meta-training with model selection on the source domains, resumable after any epoch."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from graphgym_mdgram.errors import DivergedError
from graphgym_mdgram.evaluation.metrics import auc
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import MetaLearner, Method
from graphgym_mdgram.seeding import seeded

Row = dict[str, float]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    eval_period: int
    optimizer: Callable[[Iterable[nn.Parameter]], Optimizer]
    scheduler: Callable[[Optimizer], LRScheduler]


class MetaTraining:
    """Trains ``method`` an epoch at a time, and remembers the weights that validate best."""

    def __init__(
        self,
        method: Method[Any],
        learner: MetaLearner,
        sources: Sequence[Source],
        schedule: Schedule,
        seed: int,
    ) -> None:
        self.method, self.learner, self.sources = method, learner, sources
        self.schedule, self.seed = schedule, seed
        self.optimizer = schedule.optimizer(learner.parameters())
        for group in self.optimizer.param_groups:
            group["lr"] *= learner.lr_scale
        self.scheduler = schedule.scheduler(self.optimizer)
        self.train_rows: list[Row] = []
        self.val_rows: list[Row] = []
        self.best: dict[str, Tensor] = {}

    @property
    def finished(self) -> bool:
        return len(self.train_rows) >= self.schedule.epochs

    @property
    def best_row(self) -> Row:
        return max(self.val_rows, key=lambda row: row["auc"])

    def run_epoch(self) -> None:
        epoch, start = len(self.train_rows), time.perf_counter()
        with seeded(self.seed, "epoch", epoch):
            figures = self.learner.epoch(self.optimizer)
        row = dict(zip(figures, torch.stack(list(figures.values())).tolist(), strict=True))
        if not all(map(math.isfinite, row.values())):
            raise DivergedError(
                f"The loss is {row['loss']} in meta-epoch {epoch}. "
                "Lower optim.base_lr or the method's inner_lr."
            )
        row |= {"lr": self.optimizer.param_groups[0]["lr"], "time": time.perf_counter() - start}
        self.scheduler.step()
        self.train_rows.append({"epoch": epoch, **row})
        if epoch == 0 or (epoch + 1) % self.schedule.eval_period == 0 or self.finished:
            self._validate(epoch)

    def select(self) -> None:
        """Give the method the best weights; without any epoch, those are its first."""
        if not self.val_rows:
            self._validate(0)
        self.method.load_state_dict(self.best)

    def _validate(self, epoch: int) -> None:
        with seeded(self.seed, "validation"):  # the same draws each time, so only weights differ
            scores = self.learner.validate()
        if not all(score.isfinite().all() for score in scores):
            raise DivergedError(
                f"The source domains' scores are not finite after meta-epoch {epoch}. "
                "Lower optim.base_lr or the method's inner_lr."
            )
        aucs = [auc(*s.val.separate(score)) for s, score in zip(self.sources, scores, strict=True)]
        self.val_rows.append({"epoch": epoch, "auc": torch.stack(aucs).mean().item()})
        if self.best_row is self.val_rows[-1]:
            self.best = copy.deepcopy(self.method.state_dict())

    def state_dict(self) -> dict[str, Any]:
        return {
            "learner": self.learner.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "train_rows": self.train_rows,
            "val_rows": self.val_rows,
            "best": self.best,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.learner.load_state_dict(state["learner"])
        self.train_rows, self.val_rows = state["train_rows"], state["val_rows"]
        self.best = state["best"]
        replay(self.scheduler, len(self.train_rows))
        self.optimizer.load_state_dict(state["optimizer"])


def replay(scheduler: LRScheduler, epochs: int) -> None:
    """Advance a fresh scheduler. Its own saved state may hold objects that only pickle stores."""
    scheduler.optimizer.zero_grad()
    for _ in range(epochs):
        scheduler.optimizer.step()  # without gradients this changes nothing
        scheduler.step()
