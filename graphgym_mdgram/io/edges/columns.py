"""Which columns hold an edge's label, its weight and its time."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.cells.dates import holds_dates, holds_unix_times
from graphgym_mdgram.io.cells.names import (
    PURPOSES,
    is_index_name,
    is_outcome_name,
    is_state_name,
    purpose_rank,
)
from graphgym_mdgram.io.cells.numbers import all_numbers, filled_text, truths
from graphgym_mdgram.io.edges.edge_list import EdgeList
from graphgym_mdgram.io.options import NO_COLUMN, Column, ReadOptions
from graphgym_mdgram.io.table import Table, as_strings, matching

_MAX_BARE_COLUMNS = 3
"""Beside the ends: a weight, a time, and what a closing delimiter leaves."""
_MAX_TRUTH_SPELLINGS = 10
_RARE_SHARE = 0.05
"""A log's label with fewer ones than this may mark events, as JODIE's does."""
_FLAG_SHARE = 0.0005
"""A column with fewer ones than this would leave no graph, like OpenFlights' stops."""
_COLUMNS_SHOWN = 5


@dataclass(frozen=True)
class Columns:
    """The columns that a graph was read from, as options would give them."""

    source: Column | None = None
    target: Column | None = None
    label: Column | None = None
    weight: Column | None = None
    time: Column | None = None
    left_out: tuple[Column, ...] = ()
    day_first: bool | None = None

    @property
    def end_names(self) -> list[str]:
        """Empty where a column has no name."""
        return [key if isinstance(key, str) else "" for key in (self.source, self.target)]


def is_index(table: Table, column: int) -> bool:
    """Whether the column only numbers the rows."""
    named = bool(table.names) and column < 2 and is_index_name(table.name(column))
    return named and table.frame[column].is_unique


def attribute_columns(edges: EdgeList, ends: list[int], options: ReadOptions) -> dict[str, int]:
    """The column for each purpose that has one: the user's, or else the conventional one."""
    table = edges.table
    given = {purpose: getattr(options, purpose) for purpose in PURPOSES}
    chosen = {
        purpose: table.find(name)
        for purpose, name in given.items()
        if name is not None and (name != NO_COLUMN or table.matches(name))
    }
    for purpose, column in chosen.items():
        if column in ends:
            raise InputError(f"Column {table.label(column)} cannot be an end and the {purpose}.")
    used, names = [*ends, *chosen.values()], table.names or []
    free = [
        own
        for own in range(table.width)
        if not (own in used or is_index(table, own) or is_state_name(table.name(own), names))
    ]
    named = any(table.name(column).strip("0123456789") for column in free)
    for purpose in (purpose for purpose in ("time", "label", "weight") if given[purpose] is None):
        if named:
            found = _named_column(edges, free, purpose)
        else:
            found = _unnamed_column(table, free, purpose)
        if found is not None:
            chosen[purpose] = found
            free.remove(found)
    if given["label"] is not None:
        return chosen
    if "label" not in chosen and not edges.is_network:
        declared = given["weight"] is not None or (named and edges.kind is not None)
        label = _label_by_values(table, free, None if declared else chosen.get("weight"), named)
        if label is not None:
            chosen = {purpose: own for purpose, own in chosen.items() if own != label}
            chosen["label"] = label
    if "label" in chosen:
        _check_tells_links(edges, chosen["label"], "time" in chosen)
    return chosen


def _named_column(edges: EdgeList, free: list[int], purpose: str) -> int | None:
    table = edges.table
    ranks = {column: purpose_rank(table.name(column), purpose) for column in free}
    if edges.is_network and purpose == "weight":  # what GML and D3 call it
        ranks |= {own: len(PURPOSES[purpose]) for own in free if table.name(own) == "value"}
    ranked = sorted((rank, own) for own, rank in ranks.items() if rank is not None)
    return next((column for _, column in ranked if _suits(table, column, purpose)), None)


def _suits(table: Table, column: int, purpose: str) -> bool:
    """Whether a column holds what its name promises. Gephi's ``Label``, for one, holds words."""
    values = table.frame[column]
    cells = filled_text(table.sample(column)).dropna()
    numeric = matching(cells, r"[-+$€£(]*[.,]?\d[^a-z:/]*(?:e[-+]?\d+)?").sum() > len(cells) / 2
    if purpose != "label":
        return bool(numeric) or (purpose == "time" and holds_dates(values))
    says_yes_or_no = (~np.isnan(truths(cells))).sum() > len(cells) / 2
    return bool(says_yes_or_no or (numeric and (truths(values) == 0).any()))


def _unnamed_column(table: Table, free: list[int], purpose: str) -> int | None:
    """Beside the ends, a bare list may have a weight and a time."""
    if purpose == "label" or table.width - 2 > _MAX_BARE_COLUMNS:
        return None
    filled = [own for own in free if len(table.sample(own))]
    if purpose == "weight":
        is_alone = len(filled) == 1 and filled[0] > 1
        return filled[0] if is_alone and all_numbers(table, filled[0]) else None
    dated = [
        own
        for own in filled
        if holds_dates(table.frame[own]) or holds_unix_times(table.sample(own))
    ]
    return dated[0] if len(dated) == 1 else None


def _label_by_values(table: Table, free: list[int], weight: int | None, named: bool) -> int | None:
    """A column of 0 and 1 is the label if its name suggests so, and else a question."""
    for column in free:
        if is_outcome_name(table.name(column)) and zeros_and_ones(table, column):
            return column
    if weight is not None and zeros_and_ones(table, weight, or_signs=False):
        if named:
            return weight
        free = [weight]
    doubtful = list(islice((own for own in free if _may_be_label(table, own)), _COLUMNS_SHOWN))
    if doubtful:
        others = ", ".join(map(table.label, doubtful[1:]))
        finding = "holds only 0 and 1, or no and yes" + (f" (also {others})" if others else "")
        raise _question(table, doubtful[0], finding)
    return None


def _may_be_label(table: Table, column: int) -> bool:
    if not zeros_and_ones(table, column):
        return False
    links = truths(table.frame[column])
    return bool((links == 1).sum() > _FLAG_SHARE * (links == 0).sum())


def _check_tells_links(edges: EdgeList, column: int, timed: bool) -> None:
    """A graph's own edges, and the events of a log, may have labels of another sort."""
    links = truths(edges.table.frame[column])
    if edges.is_network and (links == 0).any():
        raise _question(edges.table, column, "gives 0 to some of the graph's edges")
    if timed and (links == 0).mean() > 1 - _RARE_SHARE:
        raise _question(edges.table, column, "is 0 for nearly all of the events")


def zeros_and_ones(table: Table, column: int, or_signs: bool = True) -> bool:
    """Whether the column has both truths, and nothing else but gaps."""
    if table.sample(column).nunique() > _MAX_TRUTH_SPELLINGS:
        return False
    cells = filled_text(as_strings(table.frame[column]).drop_duplicates()).dropna()
    return set(truths(cells)) == {0, 1} and (or_signs or not matching(cells, "-.*").any())


def _question(table: Table, column: int, finding: str) -> InputError:
    return InputError(
        f"{table.origin}: column {table.label(column)} {finding}. "
        f"Give --label {table.key(column)} if 0 means that a pair is not linked, "
        f"or --label {NO_COLUMN} if every row is a link."
    )
