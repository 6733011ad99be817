"""Which signal each column of a row holds."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.signals.base import Signals


class Columns(NamedTuple):
    pair: Tensor
    source: Tensor
    target: Tensor


@dataclass(frozen=True)
class Layout:
    """A row holds the ``pair`` signals, then the ``end`` signals from each end in turn."""

    pair: list[str]
    end: list[str]

    @classmethod
    def of(cls, signals: Signals) -> "Layout":
        pair = [name for name, values in signals.items() if values.dim() == 1]
        return cls(pair, [name for name in signals if name not in pair])

    @property
    def names(self) -> list[str]:
        return [*self.pair, *self.end]

    @property
    def width(self) -> int:
        return len(self.pair) + 2 * len(self.end)

    def among(self, names: set[str]) -> "Layout":
        return Layout([n for n in self.pair if n in names], [n for n in self.end if n in names])

    def rows(self, signals: Signals) -> Tensor:
        """``[P, width]``, stored by columns, since that is how the signals come."""
        ends = [signals[name][side] for side in (0, 1) for name in self.end]
        return torch.stack([*(signals[name] for name in self.pair), *ends]).T

    def split(self, rows: Tensor) -> Columns:
        return Columns(*rows.split([len(self.pair), len(self.end), len(self.end)], dim=-1))

    def pooled(self, rows: Tensor) -> Tensor:
        """One column for each name, with the two ends added."""
        pair, source, target = self.split(rows)
        return torch.cat([pair, source + target], dim=-1)

    def for_each_column(self, by_name: Tensor) -> Tensor:
        return torch.cat([by_name, by_name[..., len(self.pair) :]], dim=-1)
