"""Which two columns hold an edge's ends."""

from itertools import combinations, pairwise, permutations

import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.cells.dates import holds_dates, holds_unix_times
from graphgym_mdgram.io.cells.names import (
    NAMES_SEEN,
    PURPOSES,
    Pairing,
    ends_in_id,
    is_id_name,
    is_node_name,
    is_person,
    pairing,
    purpose_rank,
    stem,
)
from graphgym_mdgram.io.cells.numbers import all_numbers
from graphgym_mdgram.io.edges.columns import is_index, zeros_and_ones
from graphgym_mdgram.io.edges.matrices import MAX_LIST_WIDTH
from graphgym_mdgram.io.options import NO_COLUMN, ReadOptions
from graphgym_mdgram.io.table import Table, matching

_MIN_COUNTED_ROWS = 5
_MIN_SHARED_IDS = 0.2


def end_columns(table: Table, options: ReadOptions, prefix: str) -> list[int]:
    """The source's column and the target's."""
    if options.columns is not None:
        ends = [table.find(name) for name in options.columns]
        if ends[0] == ends[1]:
            raise InputError(f"Name two different columns of {table.origin}, as SOURCE,TARGET.")
        return ends
    if table.width < 2:
        raise InputError(f"{table.origin} needs rows with two columns of node ids.")
    found = _named_ends(table) or ([0, 1] if table.width == 2 else None)
    if found:
        return found
    chosen = [getattr(options, purpose) for purpose in PURPOSES]
    taken = [table.find(name) for name in chosen if name not in (None, NO_COLUMN)]
    seen = [column for column in range(min(table.width, NAMES_SEEN)) if column not in taken]
    candidates = [column for column in seen if _may_hold_ids(table, column)]
    found = _likely_ends(table, candidates)
    if found:
        return found
    shown = [(table.label(column), table.sample(column)) for column in seen[:12]]
    listed = ", ".join(f"{label} ({cells.iloc[0][:20]})" for label, cells in shown if len(cells))
    raise InputError(
        f"{table.origin}: cannot tell which columns are an edge's ends: {listed}. Choose two with "
        f"--{prefix}columns" + ("." if prefix else ", or give --layout if it is no list of edges.")
    )


def _named_ends(table: Table) -> list[int] | None:
    """The only two columns that are called source and target, or the like, and nothing more."""
    names = (table.names or [])[:NAMES_SEEN]
    plain = [column for column, name in enumerate(names) if stem(name) and " " not in stem(name)]
    with_ids = {stem(name) for name in names if ends_in_id(name)}  # `Drug` only describes `Drug_ID`
    plain = [own for own in plain if ends_in_id(names[own]) or stem(names[own]) not in with_ids]
    pairings = {(u, v): pairing(names[u], names[v]) for u, v in permutations(plain, 2)}
    drug_targets = [
        (u, v)
        for (u, v), own in pairings.items()
        if own is Pairing.TWO_THINGS and stem(names[v]) == "target" and not zeros_and_ones(table, v)
    ]
    for pairs in (
        drug_targets,  # beside them, `source` is where the measurement comes from
        [pair for pair, own in pairings.items() if own is Pairing.ARROW],
        [pair for pair, own in pairings.items() if own is Pairing.ENDS],
    ):
        pairs = [pair for pair in pairs if not _is_period(table, *pair)]
        if len(pairs) == 1:
            return list(pairs[0])
    return None


def _is_period(table: Table, first: int, second: int) -> bool:
    """Whether ``from`` and ``to`` are dates, or numbers that follow two columns of names."""
    if holds_dates(table.frame[first]):
        return True
    numbers = table.name(first).lower() == "from" and all_numbers(table, first)
    return (
        numbers and min(first, second) > 1 and not all_numbers(table, 0) and _share_ids(table, 0, 1)
    )


def _may_hold_ids(table: Table, column: int) -> bool:
    name, cells = table.name(column), table.sample(column)
    if cells.empty or holds_dates(table.frame[column]):
        return False
    if any(purpose_rank(name, purpose) is not None for purpose in PURPOSES):
        return False
    if is_index(table, column):
        return False
    if column == 0:
        return True
    if all_numbers(table, column):
        return not matching(cells, r"[-+]?\d*[.,]\d*[1-9]\d*").all()
    return not matching(cells, "[-<=>]+").all()  # a -> b


def _likely_ends(table: Table, candidates: list[int]) -> list[int] | None:
    """The ends among the columns that may hold ids, or ``None`` if there is doubt."""
    if len(candidates) <= 2:
        return candidates if len(candidates) == 2 else None
    first, second, *rest = candidates
    named = [pair for pair in pairwise(candidates) if _named_alike(table, *pair)]
    twins = pairing(table.name(first), table.name(second)) is Pairing.TWINS
    things = [] if twins else _two_things(table, candidates)
    by_people = [pair for pair in things if is_person(table.name(pair[0]))]
    if len(by_people) == 1:  # order, customer, product
        return list(by_people[0])
    if named[:1] == [(first, second)] and not _is_no_id(table, first):
        return [first, second]
    if not all(all_numbers(table, column) for column in rest):
        if len(named) == 1:
            return list(named[0])
        sharing = [pair for pair in combinations(candidates, 2) if _share_ids(table, *pair)]
        return list(sharing[0]) if len(sharing) == 1 and first in sharing[0] else None
    if len(named) == 1 and named[0][0] == second and all_numbers(table, second):
        return list(named[0])
    if _is_no_id(table, first) or _lists_neighbours(table, candidates):
        return None
    if _share_ids(table, second, rest[0]) and not _share_ids(table, first, second):
        return None  # a time or a type may stand before the ends
    is_wide = table.width > max(len(table.frame), MAX_LIST_WIDTH)
    if is_wide and not any(map(stem, table.names or [])):
        return None  # its rows may be the columns
    numbers = all_numbers(table, first) and all_numbers(table, second)
    return None if named and numbers else [first, second]


def _two_things(table: Table, candidates: list[int]) -> list[tuple[int, int]]:
    """The pairs named like ``user,item``: among the columns of ids, or else among all."""
    ids = [column for column in candidates if ends_in_id(table.name(column))]
    nouns = [column for column in candidates if column in ids or is_node_name(table.name(column))]
    for columns in (ids, nouns):
        names = {pair: pairing(*map(table.name, pair)) for pair in pairwise(columns)}
        if pairs := [pair for pair, own in names.items() if own is Pairing.TWO_THINGS]:
            return pairs
    return []


def _named_alike(table: Table, first: int, second: int) -> bool:
    """Whether the names make a pair. Letters alone, such as ``x,y``, do not."""
    names = table.name(first), table.name(second)
    if pairing(*names) is Pairing.NAMELESS:
        return all(map(is_id_name, (name.rstrip("abAB") for name in names)))
    return pairing(*names) is not Pairing.UNKNOWN


def _share_ids(table: Table, first: int, second: int) -> bool:
    one, other = set(table.sample(first)), set(table.sample(second))
    return len(one & other) >= max(1, _MIN_SHARED_IDS * max(len(one), len(other)))


def _lists_neighbours(table: Table, candidates: list[int]) -> bool:
    """Whether each node has one row, in which several more columns name nodes."""
    first, _, *rest = candidates
    if len(rest) < 2 or len(table.frame) < _MIN_COUNTED_ROWS or not table.frame[first].is_unique:
        return False
    nodes = set(map(str, table.frame[first]))
    return all(set(table.sample(column)) <= nodes for column in rest)


def _is_no_id(table: Table, column: int) -> bool:
    """Whether a first column counts the rows, or holds times."""
    cells = table.sample(column)
    if holds_unix_times(cells):
        return not holds_unix_times(table.sample(column + 1))
    steps = pd.to_numeric(cells.astype(object), errors="coerce").diff().iloc[1:]
    return len(cells) >= _MIN_COUNTED_ROWS and bool((steps == 1).all())
