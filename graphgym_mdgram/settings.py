"""Typed settings. Each field's help and limits are written once, and become a config key."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from graphgym_mdgram.errors import InputError, unknown

_LIMITS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


def option(
    default: Any,
    help: str,
    choices: Sequence[str] = (),
    test_time: bool = False,
    formerly: Any = None,
    **limits: float,
) -> Any:
    """A settings field. ``limits`` are any of ``at_least``, ``above``, ``at_most``, ``below``.

    A ``test_time`` option has no effect on meta-training, so runs that differ in it can share one.

    ``formerly`` is the value that gives the behaviour from before the option existed, if the
    default does not. Runs and models that were stored without the key get it.
    """
    metadata = {
        "help": help,
        "choices": choices,
        "test_time": test_time,
        "formerly": formerly,
        "limits": limits,
    }
    return field(default=default, metadata=metadata)


def redefault(parent: type["Settings"], name: str, default: Any, formerly: Any = None) -> Any:
    """An inherited option with another default, and perhaps another former value."""
    metadata = dict(next(spec.metadata for spec in fields(parent) if spec.name == name))
    if formerly is not None:
        metadata["formerly"] = formerly
    return field(default=default, metadata=metadata)


def check_limits(key: str, value: float, **limits: float) -> None:
    if not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, not {value}.")
    for name, bound in limits.items():
        if not _LIMITS[name](value, bound):
            raise InputError(f"{key} must be {name.replace('_', ' ')} {bound}, not {value}.")


@dataclass(frozen=True)
class Settings:
    """A group of options, checked on construction."""

    group: ClassVar[str]
    """The name of the config group, which is also a method's ``model.type``."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            key, value = f"{self.group}.{spec.name}", getattr(self, spec.name)
            if spec.metadata["choices"] and value not in spec.metadata["choices"]:
                raise unknown(key, value, spec.metadata["choices"])
            if spec.metadata["limits"]:
                check_limits(key, value, **spec.metadata["limits"])


GROUPS: dict[str, type[Settings]] = {}
"""Every config group by its name."""


def with_former_values(
    config: Mapping[str, Any], groups: Iterable[type[Settings]] | None = None
) -> dict[str, Any]:
    """A stored config by dotted keys, with the former value of each key that was added since.

    ``groups`` are those to fill in. By default they are all that are registered: without GraphGym,
    the methods' own.
    """
    filled = dict(config)
    for settings_type in GROUPS.values() if groups is None else groups:
        for spec in fields(settings_type):
            former = spec.metadata["formerly"]
            key = f"{settings_type.group}.{spec.name}"
            filled.setdefault(key, spec.default if former is None else former)
    return filled
