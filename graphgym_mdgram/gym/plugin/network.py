"""A method as a GraphGym network, so that the stock ``train()`` can run it."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.gym.plugin.methods import build_method
from graphgym_mdgram.gym.plugin.session import Session
from graphgym_mdgram.protocol.meta_training import Row


class MethodNetwork(nn.Module):
    """Each ``train`` call is a meta-epoch, ``val`` scores the sources and ``test`` meta-tests.

    A meta-step back-propagates a few tasks at a time, and some methods take many steps an epoch,
    so the session steps the configured optimizer itself. What Lightning gets back is inert, and
    GraphGym's logger gets the session's figures as custom metrics.
    """

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.method = build_method()
        self.inert = nn.Parameter(torch.zeros(1))
        self.session: Session | None = None
        self.epochs = 0

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        # Lightning validates and tests without gradients, but adapting needs them.
        with torch.inference_mode(False), torch.enable_grad():
            self.method.train()
            self.session = self.session or Session(self.method, batch.tasks[0])
            _report(self._row(self.session, batch.split))
            self.method.zero_grad()
        return self.inert * 0, torch.zeros_like(self.inert)

    def _row(self, session: Session, split: str) -> Row:
        self.epochs += split == "train"
        # Lightning's sanity check comes first and is logged as epoch 0, so it gets the real one.
        epochs = max(self.epochs, 1)
        session.train_until(epochs)
        training = session.training
        if split == "test":
            return session.test_row
        if training is None or not training.train_rows:
            return {"auc": session.test_row["val_auc"]}
        if split == "train":
            return training.train_rows[epochs - 1]
        return [row for row in training.val_rows if row["epoch"] < epochs][-1]


def _report(row: Row) -> None:
    """Registered only while a method runs, because other plugins use names such as ``auc``."""
    cfg.custom_metrics = list(row)
    for name, value in row.items():
        register.metric_dict[name] = lambda *_, value=value: round(value, cfg.round)
