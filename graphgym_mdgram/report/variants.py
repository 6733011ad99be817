"""The keys in which one method's configs depart from its usual one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

Config = Mapping[str, Any]


def removes_a_part(key: str, value: Any) -> bool:
    """Whether the value turns a switch off, or turns meta-training off."""
    return value is False or (key, value) == ("optim.max_epoch", 0)


def varied_values(configs: Sequence[Config]) -> dict[str, list[Any]]:
    """Each key on which the configs disagree, with its value in every config that has it."""
    keys = sorted({key for config in configs for key in config})
    values = {key: [config[key] for config in configs if key in config] for key in keys}
    return {key: own for key, own in values.items() if any(value != own[0] for value in own)}


def usual_values(varied: Mapping[str, list[Any]], defaults: Config) -> dict[str, Any]:
    """Each key's default if a config has it, and otherwise its commonest value.

    A key whose values are equally common has no usual one, so that every run names its own.
    """
    usual = {}
    for key, values in varied.items():
        if key in defaults and defaults[key] in values:
            usual[key] = defaults[key]
            continue
        whole = {repr(value): value for value in values if not removes_a_part(key, value)}
        counts = Counter(repr(value) for value in values if repr(value) in whole)
        commonest = [text for text, count in counts.items() if count == max(counts.values())]
        if len(commonest) == 1:
            usual[key] = whole[commonest[0]]
    return usual


def describe(values: Config) -> str:
    return ", ".join(f"{key} {value}" for key, value in values.items())
