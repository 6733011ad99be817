"""Showing how far long work has come, phase by phase."""

import sys
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    """Passes on the ``items`` of one phase, and may show how many have been taken."""

    def __call__(self, items: Sequence[T], phase: str) -> Iterable[T]: ...


def silent(items: Sequence[T], phase: str) -> Iterable[T]:
    return items


def on_terminal(items: Sequence[T], phase: str) -> Iterable[T]:
    """A bar on standard error that leaves no trace. A log or a pipe gets nothing."""
    if len(items) < 2 or sys.stderr is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, phase, leave=False, bar_format="{l_bar}{bar:20}| {elapsed}<{remaining}")
