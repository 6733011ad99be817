"""Result rows as TensorBoard events, beside their ``stats.json`` as in GraphGym."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from graphgym_mdgram.protocol.training import Row

_WRITERS = {"tensorboard": "torch.utils.tensorboard", "tensorboardX": "tensorboardX"}
"""By the package that must be installed, a module with a ``SummaryWriter``."""


def writer_module() -> str | None:
    """``None`` if no events can be written here."""
    return next((module for package, module in _WRITERS.items() if find_spec(package)), None)


class Board:
    """The events of one folder's splits. They replace any earlier ones, so no epoch shows twice."""

    def __init__(self, folder: Path, enabled: bool = True) -> None:
        self.folder = folder
        self.module = writer_module() if enabled else None
        self.writers: dict[str, Any] = {}
        self.shown: dict[str, int] = {}

    def show(self, splits: Mapping[str, Sequence[Row]]) -> None:
        """Given all the rows so far, write those that are new."""
        if self.module is None:
            return
        for split, rows in splits.items():
            if rows and split not in self.writers:
                for earlier in (self.folder / split).glob("events.out.tfevents.*"):
                    earlier.unlink()
                writer_type = import_module(self.module).SummaryWriter
                self.writers[split] = writer_type(str(self.folder / split))
            for row in rows[self.shown.get(split, 0) :]:
                for name, value in row.items():
                    self.writers[split].add_scalar(name, value, row["epoch"])
                self.writers[split].flush()
            self.shown[split] = len(rows)

    def close(self) -> None:
        while self.writers:
            self.writers.popitem()[1].close()
