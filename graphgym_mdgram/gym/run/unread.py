"""Refusing changes that would have no effect, in one config or in a grid."""

import logging
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.config import defaults, stated
from graphgym_mdgram.gym.plugin.effects import is_change, takes_effect, unread_error, unread_keys
from graphgym_mdgram.gym.plugin.methods import follows_protocol
from graphgym_mdgram.gym.run.options import configure, is_stored, read_yaml, typed
from graphgym_mdgram.results.keys import under

log = logging.getLogger(__name__)

GENERATED = "# Generated"
"""A config that starts so comes from a grid, which :func:`check_grid` has checked as a whole."""

Block = Mapping[str, Sequence[Any]]
"""The values of each key. A grid runs every combination."""

_MOST_POINTS = 24
"""The combinations of the other axes at which an axis is tried, for each method."""

_DATA_KEYS = ("adapt", "domains", "seed")
"""No other key's effect depends on these."""


def configure_checked(path: Path, overrides: Mapping[str, Any]) -> None:
    """:func:`configure`, refusing any of GraphGym's keys that was changed to no effect.

    The file may hold keys that only its own ``model.type`` reads, when an override replaces that.
    """
    written = read_yaml(path)
    configure(written | dict(overrides))
    if not follows_protocol():
        return
    before = defaults() | typed(written)
    changed = [key for key, value in typed(overrides).items() if value != before.get(key)]
    unread = [key for key in changed if _override_is_unread(key, before.get(key))]
    if not path.read_bytes().startswith(GENERATED.encode()):
        in_file = unread_keys(written.keys() - changed)
        if in_file and changed:
            with suppress(InputError):  # the file may be whole only with the overrides
                configure(written)
                in_file = unread_keys(in_file)
            configure(written | dict(overrides))
        if not is_stored(written):
            unread += in_file
        elif in_file:  # it must keep running as it was stored
            log.warning("warning: %s", unread_error(sorted(in_file)))
    if unread:
        raise unread_error(sorted(unread))


def _override_is_unread(key: str, before: Any) -> bool:
    value = stated().get(key)
    if not is_change(key, value, before):
        return False
    return not takes_effect(key, [value, before, defaults()[key]])


def check_grid(base: Mapping[str, Any], blocks: Sequence[Block]) -> list[str]:
    """Refuse an axis that changes nothing, and a change in the base that no method reads.

    Values have their keys' types. Returns a note for each axis that only some methods read.
    """
    notes = []
    for block in blocks:
        for key, values in block.items():
            if len(values) > 1 and key != "model.type":
                notes += _check_axis(base, block, key)
        fixed = [key for key, values in block.items() if len(values) == 1]
        _check_fixed(base, [block], fixed)
    _check_fixed(base, blocks, list(base))
    return notes


def _check_axis(base: Mapping[str, Any], block: Block, key: str) -> list[str]:
    others = {**block, key: block[key][:1]}
    matters: dict[str, bool] = {}
    for _ in _configured_points(base, others):
        method = cfg.model.type
        matters[method] = matters.get(method) or takes_effect(key, block[key])
    unmoved = ", ".join(method for method, moved in matters.items() if not moved)
    if matters and not any(matters.values()):
        raise InputError(
            f"The axis {key} changes nothing for model.type {unmoved}, so its runs would be "
            "identical. Leave it out; docs/running.md says which keys take effect."
        )
    return [f"{key} changes nothing for {unmoved}, whose runs will repeat."] if unmoved else []


def _check_fixed(base: Mapping[str, Any], blocks: Sequence[Block], keys: list[str]) -> None:
    """Each of ``keys`` must be read at some point of the blocks, unless it is a usual value."""
    unread, tried = keys, False
    for block in blocks:
        for _ in _configured_points(base, block):
            unread, tried = unread_keys(unread), True
            if not unread:
                return
    if tried:
        raise InputError(
            f"{', '.join(unread)} would change nothing: none of the methods that are given "
            "it uses it. Leave it out; docs/running.md says which keys take effect."
        )


def _configured_points(base: Mapping[str, Any], block: Block) -> Iterator[None]:
    """Configure a block's points in turn: for each method all of them, or a sample of many."""
    axes = {key: values[:1] if under(key, _DATA_KEYS) else values for key, values in block.items()}
    methods = [{"model.type": name} for name in axes.pop("model.type", ())] or [{}]
    points: list[Sequence[Any]]
    if math.prod(map(len, axes.values())) <= _MOST_POINTS:
        points = list(product(*axes.values()))
    else:
        choose = random.Random(0).choice
        points = [[choose(values) for values in axes.values()] for _ in range(_MOST_POINTS)]
    for method, point in product(methods, points):
        try:
            configure({**base, **dict(zip(axes, point, strict=True)), **method})
        except InputError:  # the caller refuses such a point, with its name
            continue
        yield
