"""A search space: the values that each config key may take, and the keys that a method reads."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.gym.plugin.effects import takes_effect
from graphgym_mdgram.gym.plugin.methods import unused_groups
from graphgym_mdgram.gym.run.options import configure, read_yaml, typed
from graphgym_mdgram.results.keys import BOOKKEEPING, under

METHOD = "model.type"

_RANGE_FIELDS = ("low", "high", "log")
_TASK_KEYS = (
    *("seed", "domains", "adapt.hits_k", "adapt.list_k", "adapt.list_nodes", "adapt.metric"),
    *("dataset.format", "dataset.name", "dataset.split", "dataset.split_mode", "dataset.task"),
)
"""These choose the validation data or its measure, so the easiest task would win."""
_SOURCE_KEYS = ("domains.sources", "domains.source_known")


@dataclass(frozen=True)
class Choices:
    """Optuna draws a value's place in the list, since a value may be a list itself."""

    values: list[Any]

    @property
    def distribution(self) -> BaseDistribution:
        return CategoricalDistribution(range(len(self.values)))

    @property
    def size(self) -> float:
        return len(self.values)

    @property
    def examples(self) -> list[Any]:
        return self.values

    def value(self, parameter: Any) -> Any:
        return self.values[parameter]

    def parameter(self, value: Any) -> Any:
        """``None`` for a value that is not among them."""
        return self.values.index(value) if value in self.values else None


@dataclass(frozen=True)
class Range:
    """Both ends are included. It holds whole numbers if its key does."""

    low: float
    high: float
    log: bool

    @property
    def distribution(self) -> BaseDistribution:
        if isinstance(self.low, int):
            return IntDistribution(self.low, int(self.high), self.log)
        return FloatDistribution(self.low, self.high, self.log)

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if isinstance(self.low, int) else math.inf

    @property
    def examples(self) -> list[Any]:
        return [self.low, self.high]

    def value(self, parameter: Any) -> Any:
        return parameter

    def parameter(self, value: Any) -> Any:
        """``None`` for a value outside it."""
        return value if self.low <= value <= self.high else None


Space = dict[str, Choices | Range]


def read_space(path: Path) -> Space:
    """A YAML file that gives each key a list of values, or ``{low, high, log}``."""
    written: dict[str, Any] = {}
    for key, value in read_yaml(path).items():
        parent, _, field = key.rpartition(".")
        if isinstance(value, list) or field not in _RANGE_FIELDS:
            written[key] = value
        else:
            written.setdefault(parent, {})[field] = value
    try:
        return {key: _dimension(key, value) for key, value in written.items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _dimension(key: str, written: Any) -> Choices | Range:
    def read(text: Any) -> Any:
        return typed({key: text})[key]

    if under(key, BOOKKEEPING):
        raise InputError(f"{key} changes no result. Set it in the base config.")
    if under(key, _TASK_KEYS) and key not in _SOURCE_KEYS:
        raise InputError(f"A search over {key} would find the easiest task. Set it in the base.")
    if isinstance(written, list) and written:
        values = [read(text) for text in written]
        return Choices([value for i, value in enumerate(values) if value not in values[:i]])
    if not isinstance(written, dict) or not {"low", "high"} <= written.keys():
        raise InputError(f"{key} needs a list of values, or {{low: 0.001, high: 0.1, log: true}}.")
    low, high = read(written["low"]), read(written["high"])
    log = written.get("log", "false").lower()
    if log not in ("true", "false"):
        raise unknown(f"{key}.log", log, ("true", "false"))
    if type(low) not in (int, float) or not -math.inf < low < high < math.inf:
        raise InputError(f"The range of {key} needs two numbers, with low below high.")
    if log == "true" and low <= 0:
        raise InputError(f"The range of {key} must lie above 0 to have log: true.")
    return Range(low, high, log == "true")


def spaces_by_method(base: Mapping[str, Any], space: Space) -> dict[str, Space]:
    """For each ``model.type`` of the space, or else the base's, the keys that it reads."""
    configure(base)
    methods = space[METHOD].examples if METHOD in space else [cfg.model.type]
    searched = {key: dimension for key, dimension in space.items() if key != METHOD}
    spaces = {method: _read_by({**base, METHOD: method}, searched) for method in methods}
    if unread := [key for key in searched if not any(key in own for own in spaces.values())]:
        raise InputError(
            f"Searching {', '.join(unread)} changes nothing for {', '.join(methods)}. "
            "Leave it out, or give it two values or more."
        )
    return spaces


def _read_by(base: Mapping[str, Any], space: Space) -> Space:
    configure(base)
    own = {key: space[key] for key in space if not under(key, unused_groups())}
    for key, dimension in own.items():  # a value that a key cannot have is refused before any trial
        for value in dimension.examples:
            configure({**base, key: value})
    return {
        key: dimension
        for key, dimension in own.items()
        if any(takes_effect(key, dimension.examples) for _ in _settings(base, own, key))
    }


def _settings(base: Mapping[str, Any], space: Space, key: str) -> Iterator[None]:
    """Configure the base, then each other choice: ``optim.momentum`` acts only beside SGD."""
    configure(base)
    yield
    for other, dimension in space.items():
        if other != key and isinstance(dimension, Choices):
            for value in dimension.values:
                if type(value) in (bool, str):
                    configure({**base, other: value})
                    yield
