"""Deciding whether a table starts with a header, and with a title above that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from graphgym_mdgram.io.cells.ids import NO_IDS, as_text
from graphgym_mdgram.io.cells.names import (
    NAMES_SEEN,
    ROLES,
    Pairing,
    is_id_name,
    is_index_name,
    is_node_name,
    pairing,
    words,
)
from graphgym_mdgram.io.cells.numbers import all_numbers, is_number
from graphgym_mdgram.io.formats.delimited import COMMENTS_SKIPPED, misfit_error, split_fields
from graphgym_mdgram.io.formats.first_rows import (
    MIN_COUNTED_ROWS,
    MIN_NUMBERED_WIDTH,
    counts_from,
    is_title,
    is_word,
    labels_matrix,
    may_be_unit,
    repeats,
    shape,
    shapes,
    spells_unit,
    starts_dates,
    states_size,
)
from graphgym_mdgram.io.options import TableOptions
from graphgym_mdgram.io.table import Table

_TITLES_SKIPPED = "title lines skipped"
_UNITS_SKIPPED = "rows of units skipped"
_TITLE_ROWS = 10


def settle_header(
    table: Table,
    options: TableOptions,
    num_ids: int,
    known: pd.Index = NO_IDS,
    expected: Sequence[str] = (),
) -> Table:
    """The table with its names, less its header and whatever stands above that.

    Args:
        num_ids: How many columns hold node ids: 2 for edges, 1 for a node table.
        known: Node ids from another table.
        expected: The names that the id columns had in another table.
    """
    if table.names is not None:
        return table
    given = [str(name) for name in options.id_columns if not str(name).isdecimal()]
    given += [str(name) for name in options.feature_columns if not str(name).isdecimal()]
    numbered = [table.find(name) for name in options.id_columns if str(name).isdecimal()]
    columns = numbered if len(numbered) == num_ids else list(range(min(num_ids, table.width)))
    top = _Top(table, options, columns, given, as_text(known), expected)
    place, names = top.header()
    in_rows = names is not None and _unmarked(table.row(place)) == names
    body = replace(table.below(place if in_rows else place - 1), names=names or [], above=())
    titles = [*table.above, *((table.frame.index[row], table.row(row)) for row in range(place))]
    if names is None:
        for line, fields in titles:
            if not is_title(body, fields):
                raise misfit_error(table, line, table.delimiter.join(fields))
        body = body.skipping(_TITLES_SKIPPED, len(titles))
        return body if num_ids == 1 else _without_counts(body, options)
    if in_rows:
        body = body.without(repeats(body.frame, table.row(place)), "repeated headers skipped")
    elif names == top.commented():
        body = body.skipping(COMMENTS_SKIPPED, -1)
    else:  # the header is one of the ill-fitting lines
        titles.pop()
    body = body.skipping(_TITLES_SKIPPED, len(titles))
    while replace(top, table=body).starts_with_units():
        body = body.below(0).skipping(_UNITS_SKIPPED, 1)
    return body


@dataclass(frozen=True)
class _Top:
    """The evidence about a table's first rows. ``columns`` are taken to hold its ids."""

    table: Table
    options: TableOptions
    columns: list[int]
    given: list[str]
    known: pd.Index
    expected: Sequence[str]

    def header(self) -> tuple[int, list[str] | None]:
        """The place of the first row that is no title, and the names, if there are any."""
        table, wanted = self.table, self.options.header
        rows = [table.row(place) for place in range(min(_TITLE_ROWS, len(table.frame)))]
        first = next((place for place, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
        if any(rows[place][0] and self._recurring(place) for place in range(first)):
            first = 0
        if wanted is False:
            return first, None
        for place, row in enumerate(rows):
            named = self._names_ids(_unmarked(row))
            if named and self._is_no_edge(place):
                return place, _unmarked(row)
            numbers = all(row) and any(map(is_number, row))  # a title may have a number too
            if place >= first and (named or numbers or self._recurring(place)):
                break
        for names in (self._misfit_header(), self.commented()):
            if names and (wanted or not names[0] or self._names_ids(names)):
                return first, names
        if wanted:
            self._check_is_no_edge(first)
        is_header = wanted or self.given or self._stands_out(first)
        return first, _unmarked(rows[first]) if is_header else None

    def starts_with_units(self) -> bool:
        """Whether the first row below the header gives each column's unit or type."""
        if len(self.table.frame) < 2 or self.table.skipped.get(_UNITS_SKIPPED) == _TITLE_ROWS:
            return False
        cells, body = self.table.row(0)[:NAMES_SEEN], self.table.below(0)
        if any(map(is_number, cells)):
            return False
        units = all(may_be_unit(cell, body, column) for column, cell in enumerate(cells) if cell)
        if not units or self._recurring(0):
            return False
        ids = [cell for column, cell in enumerate(cells) if column in self.columns]
        only_ids = all(ids) and len(set(cells) - {""}) == len(ids)
        if not only_ids or any(map(spells_unit, ids)):
            return True
        if self.options.header:
            return False
        raise self.table.error(
            self.table.frame.index[0],
            f"'{', '.join(ids)[:60]}' is unlike the rows below it. Delete it if it belongs to the "
            f"header, or give --{self.options.prefix}header to take only one row for that.",
        )

    def commented(self) -> list[str] | None:
        """The last comment above the table, if it has a field for each column."""
        for comment in self.table.comments[-1:]:
            for delimiter in (self.table.delimiter, " "):
                fields = split_fields(comment.lstrip("#% \t"), delimiter)
                if len(fields) == self.table.width and all(fields):
                    return fields
        return None

    def _misfit_header(self) -> list[str] | None:
        """The names in a line above the table that has too few fields, or too many."""
        table = self.table
        if not table.above:
            return None
        line, fields = table.above[-1]
        if self._omits_row_names(fields):
            return ["", *fields]
        names = [*fields, *[""] * table.width][: table.width]
        if len(self.columns) == 1 or not self._names_ids(names):
            return None
        unnamed = range(len(fields), table.width)
        is_vector = bool(unnamed) and words(fields[-1])[-1:] == ("features",)  # as in JODIE's logs
        is_empty = not any(fields[table.width :]) and all(table.sample(at).empty for at in unnamed)
        if not (is_vector or is_empty):
            raise misfit_error(table, line, table.delimiter.join(fields))
        return names

    def _omits_row_names(self, fields: list[str]) -> bool:
        """R gives the column of row names no field in the header."""
        row_names = self.table.frame[0]
        if not (len(fields) == self.table.width - 1 >= 2 and row_names.is_unique):
            return False
        if is_id_name(fields[0]) or (len(fields) == len(row_names) and fields == list(row_names)):
            return True
        sample = list(self.table.sample(0))
        return not any(map(is_number, fields)) and bool(
            pairing(*fields[:2]) is not Pairing.UNKNOWN
            or counts_from(sample, 1)
            or (self.known.isin(sample).any() and not self.known.isin(fields).any())
        )

    def _recurring(self, place: int) -> int:
        """How many of a row's ids are nodes elsewhere."""
        frame, row = self.table.frame, self.table.row(place)
        cells = [row[column] for column in self.columns if row[column]]
        body = frame.iloc[place + 1 :] if len(self.columns) == 2 else frame.iloc[:0]
        others = ~repeats(body, row)  # joined files repeat their header
        return sum(
            bool((self.known == cell).any())
            or any(
                ((body[column] == cell).to_numpy(bool) & others).any() for column in self.columns
            )
            for cell in cells
        )

    def _names_ids(self, row: list[str]) -> bool:
        """Whether the row has the names that the user gave, or conventional ones."""
        cells = {cell.lower() for cell in row}
        if self.given:
            return {name.lower() for name in self.given} <= cells
        expected = {name.lower() for name in self.expected}
        if expected and all(expected) and expected <= cells:
            return True
        if len(self.columns) == 1:
            named = is_node_name(row[self.columns[0]]) or any(map(is_id_name, row[:NAMES_SEEN]))
            return named and (sum(map(bool, row)) > 1 or len(row) == 1)
        worded = [cell for cell in row[:NAMES_SEEN] if cell[:1].isalpha()]
        return any(
            one != other and {pairing(one, other), pairing(other, one)} & ROLES
            for one, other in combinations(worded, 2)
        ) or (
            all(row[column][:1].isalpha() for column in self.columns)
            and pairing(*(row[column] for column in self.columns)) is not Pairing.UNKNOWN
        )

    def _is_no_edge(self, place: int) -> bool:
        """Whether a row of conventional names is not just two ids that look like them."""
        if self.given:
            return True
        names = [_unmarked(self.table.row(place))[column] for column in self.columns]
        if not all(map(is_node_name, names)):
            last = place == len(self.table.frame) - 1 > 0
            return not (last or self._recurring(place) or self._resembles_rows(place))
        if self._recurring(place) == 2 and not self.options.header:
            raise self._question(place)
        return len(names) == 2 or not self._recurring(place)

    def _resembles_rows(self, place: int) -> bool:
        row, body = self.table.row(place), self.table.below(place)
        return all(shape(row[column]) in shapes(body, column) for column in self.columns)

    def _stands_out(self, place: int) -> bool:
        """Whether a row of unfamiliar words is a header. Refuses to guess without evidence."""
        table, row = self.table, self.table.row(place)
        body = table.below(place)
        ids = [row[column] for column in self.columns]
        indexed = is_index_name(row[0]) and (not row[0] or counts_from(row[-2:], 0))
        if indexed and table.width > len(ids):  # pandas leaves its index unnamed
            return True
        if counts_from(row, 0):  # and numbers the columns that have no names
            return self._numbers_columns(place, body)
        if labels_matrix(row, body.frame):
            return True
        if self._recurring(place) or any(map(is_number, ids)):
            return False
        seen = range(min(table.width, NAMES_SEEN))
        worded = [column for column in seen if is_word(row[column])]
        if any(
            all_numbers(body, column) or starts_dates(table, place, column) for column in worded
        ):
            return True
        if any(map(is_number, row)) or self._resembles_rows(place):
            return False
        patterned = all(len(shapes(body, column)) == 1 for column in self.columns)
        titled = place > 0 or bool(table.above)
        if not all(ids) or ((patterned or titled) and len(body.frame) >= _TITLE_ROWS):
            return True
        raise self._question(place)

    def _numbers_columns(self, place: int, body: Table) -> bool:
        """Whether a row 0, 1, ... is a header, and no edge from node 0 to node 1."""
        sources = list(body.sample(0))
        if self.table.width >= MIN_NUMBERED_WIDTH or not any(map(is_number, sources)):
            return bool(sources)
        unsorted = len(sources) >= MIN_COUNTED_ROWS and sources[0] not in ("0", "1", "2")
        if unsorted and len(self.columns) == 2 and self._recurring(place) < 2:
            raise self._question(place)
        return False

    def _check_is_no_edge(self, place: int) -> None:
        """``--header`` on a table without one would lose an edge."""
        row = self.table.row(place)
        if len(self.columns) == 1 or states_size(self.table, place):
            return
        if self.table.comments:
            is_edge = self._recurring(place) > 0 or all(map(is_number, row))
        else:
            numbering = counts_from(row, 0) or counts_from(row, 1)
            is_edge = all(is_number(row[column]) for column in self.columns) and not numbering
        if is_edge:
            raise self.table.error(
                self.table.frame.index[place],
                f"'{', '.join(row)[:60]}' is an edge, not a header. "
                f"Leave out --{self.options.prefix}header.",
            )

    def _question(self, place: int) -> Exception:
        return _header_question(self.table, place, self.options, "a header")


def _header_question(table: Table, place: int, options: TableOptions, what: str) -> Exception:
    return table.error(
        table.frame.index[place],
        f"cannot tell whether '{', '.join(table.row(place))[:60]}' is {what} or data. "
        f"Give --{options.prefix}header or --no-{options.prefix}header.",
    )


def _unmarked(row: list[str]) -> list[str]:
    return [row[0].lstrip("#% ") or row[0], *row[1:]]


def _without_counts(table: Table, options: TableOptions) -> Table:
    if options.header is False or table.width < 2 or table.frame.empty:
        return table
    if not states_size(table, 0):
        return table
    row = table.row(0)
    if table.width > 2 or int(row[1]) <= int(row[0]):  # an edge could be spelled so too
        raise _header_question(table, 0, options, "the numbers of nodes and edges")
    return table.below(0).skipping("lines of counts skipped", 1)
