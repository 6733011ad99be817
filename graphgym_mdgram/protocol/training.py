"""What any training loop keeps in order to select an epoch, and to resume after any."""

import copy
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

Row = dict[str, float]


class Training:
    """The rows so far, and the weights of ``model`` at the validation row that ``choose`` picks.

    ``learner`` holds all that is trained, the model included. The optimizer is the scheduler's.
    """

    def __init__(
        self,
        model: nn.Module,
        learner: nn.Module,
        scheduler: LRScheduler,
        choose: Callable[[list[Row]], Row],
    ) -> None:
        self.model = model
        self.learner = learner
        self.scheduler = scheduler
        self.optimizer = scheduler.optimizer
        self.choose = choose
        self.train_rows: list[Row] = []
        self.val_rows: list[Row] = []
        self.best: dict[str, Tensor] = {}

    @property
    def epochs_done(self) -> int:
        return len(self.train_rows)

    @property
    def best_row(self) -> Row:
        return self.choose(self.val_rows)

    def add_validation(self, row: Row) -> None:
        """Record how the model validates with its present weights."""
        self.val_rows.append(row)
        if self.best_row is row:
            self.best = copy.deepcopy(self.model.state_dict())

    def select(self) -> None:
        """Give the model the weights that validated best, if any were validated."""
        if self.val_rows:
            self.model.load_state_dict(self.best)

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
        self.train_rows = state["train_rows"]
        self.val_rows = state["val_rows"]
        self.best = state["best"]
        # The scheduler is replayed, as its own state may hold objects that only pickle stores.
        self.optimizer.zero_grad()
        for _ in range(self.epochs_done):
            self.optimizer.step()  # without gradients this changes nothing
            self.scheduler.step()
        self.optimizer.load_state_dict(state["optimizer"])
