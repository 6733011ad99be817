"""Meta-training, with model selection on the source domains."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from graphgym_mdgram.errors import DivergedError
from graphgym_mdgram.evaluation.metrics import auc
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import MetaLearner, Method
from graphgym_mdgram.protocol.training import Row, Training
from graphgym_mdgram.seeding import seeded

_ADVICE = "Lower optim.base_lr or the method's inner_lr."


@dataclass(frozen=True)
class Schedule:
    epochs: int
    eval_period: int
    optimizer: Callable[[Iterable[nn.Parameter]], Optimizer]
    scheduler: Callable[[Optimizer], LRScheduler]


def _highest_auc(rows: list[Row]) -> Row:
    return max(rows, key=lambda row: row["auc"])


class MetaTraining(Training):
    """Trains ``method`` an epoch at a time, and validates it on the sources."""

    learner: MetaLearner

    def __init__(
        self,
        method: Method[Any],
        learner: MetaLearner,
        sources: Sequence[Source],
        schedule: Schedule,
        seed: int,
    ) -> None:
        optimizer = schedule.optimizer(learner.parameters())
        for group in optimizer.param_groups:
            group["lr"] *= learner.lr_scale
        super().__init__(method, learner, schedule.scheduler(optimizer), _highest_auc)
        self.sources = sources
        self.schedule = schedule
        self.seed = seed

    @property
    def finished(self) -> bool:
        return self.epochs_done >= self.schedule.epochs

    def run_epoch(self) -> None:
        epoch = self.epochs_done
        start = time.perf_counter()
        with seeded(self.seed, "epoch", epoch):
            figures = self.learner.epoch(self.optimizer)
        values = torch.stack(list(figures.values())).tolist()  # one wait for the device
        row = {"epoch": epoch, **dict(zip(figures, values, strict=True))}
        if not all(map(math.isfinite, values)):
            raise DivergedError(f"The loss is {row['loss']} in meta-epoch {epoch}. {_ADVICE}")
        row["lr"] = self.optimizer.param_groups[0]["lr"]
        row["time"] = time.perf_counter() - start
        self.scheduler.step()
        self.train_rows.append(row)
        if epoch == 0 or self.epochs_done % self.schedule.eval_period == 0 or self.finished:
            self._validate(epoch)

    def select(self) -> None:
        """Without any epoch, the best weights are the method's first."""
        if not self.val_rows:
            self._validate(0)
        super().select()

    def _validate(self, epoch: int) -> None:
        with seeded(self.seed, "validation"):  # the same draws each time, so only weights differ
            scores = self.learner.validate()
        if not all(score.isfinite().all() for score in scores):
            raise DivergedError(
                f"The source domains' scores are not finite after meta-epoch {epoch}. {_ADVICE}"
            )
        aucs = [auc(*s.val.separate(score)) for s, score in zip(self.sources, scores, strict=True)]
        self.add_validation({"epoch": epoch, "auc": torch.stack(aucs).mean().item()})
