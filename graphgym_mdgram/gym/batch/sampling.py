"""Which points of a grid become configs: all, a random few, or GraphGym's controlled search."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphgym_mdgram.errors import unknown

_SEED = 0


class Axis(NamedTuple):
    key: str
    alias: str
    values: list[Any]


Block = list[Axis]


class Point(NamedTuple):
    """One value for each axis of a block."""

    block: Block
    values: Sequence[Any]
    compared: str | None = None
    """In a controlled search, the alias that this point was drawn to compare."""


def size(block: Block) -> int:
    return math.prod(len(axis.values) for axis in block)


def every_point(blocks: Sequence[Block]) -> Iterator[Point]:
    for block in blocks:
        for values in itertools.product(*(axis.values for axis in block)):
            yield Point(block, values)


def random_points(blocks: Sequence[Block], count: int) -> Iterator[Point]:
    """``count`` distinct points, shared among the blocks in proportion to their sizes."""
    rng = random.Random(_SEED)
    for block, share in zip(blocks, _shares(blocks, count), strict=True):
        for values in _draw(block, share, rng):
            yield Point(block, values)


def controlled_points(
    blocks: Sequence[Block], count: int, aliases: Sequence[str]
) -> Iterator[Point]:
    """For each alias, ``count`` random settings of the other axes, each with all of its values."""
    rng = random.Random(_SEED)
    for alias in aliases:
        holders = [block for block in blocks if any(axis.alias == alias for axis in block)]
        if not holders:
            raise unknown("alias", alias, {axis.alias for block in blocks for axis in block})
        for block, share in zip(holders, _shares(holders, count), strict=True):
            place = [axis.alias for axis in block].index(alias)
            for others in _draw(block[:place] + block[place + 1 :], share, rng):
                for value in block[place].values:
                    yield Point(block, [*others[:place], value, *others[place:]], alias)


def _shares(blocks: Sequence[Block], count: int) -> list[int]:
    """Whole numbers that add up to ``count``; the largest remainders are rounded up."""
    total = sum(map(size, blocks))
    divided = [divmod(count * size(block), total) for block in blocks]
    shares = [share for share, _ in divided]
    by_remainder = sorted(range(len(blocks)), key=lambda number: -divided[number][1])
    for number in by_remainder[: count - sum(shares)]:
        shares[number] += 1
    return shares


def _draw(block: Block, count: int, rng: random.Random) -> Iterator[list[Any]]:
    """Distinct combinations, or all of them if there are no more than ``count``."""
    drawn: set[tuple[int, ...]] = set()
    while len(drawn) < min(count, size(block)):
        places = tuple(rng.randrange(len(axis.values)) for axis in block)
        if places not in drawn:
            drawn.add(places)
            yield [axis.values[place] for axis, place in zip(block, places, strict=True)]
