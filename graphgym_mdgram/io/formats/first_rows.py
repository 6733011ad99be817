"""What a single row at the top of a table may be, judged by the rows below it."""

import re

import numpy as np
import pandas as pd

from graphgym_mdgram.io.cells.dates import holds_dates
from graphgym_mdgram.io.cells.names import is_id_name
from graphgym_mdgram.io.cells.numbers import MISSING, all_numbers, is_number
from graphgym_mdgram.io.table import Table, matching

MIN_COUNTED_ROWS = 10
"""In a shorter table, a first row that equals the table's size does so by chance."""
MIN_NUMBERED_WIDTH = 5
"""A first row 0, 1, 2, ... this long is no edge."""
_MIN_REGULAR_ROWS = 3
_UNIT = (
    "(?i:[-\u2013\u2014=:]+"
    r"|\(.*\)|\[.*\]|<.*>"
    r"|text|str(?:ing)?|(?:var)?char|object|(?:big)?int(?:eger|32|64)?|float|number|numeric|units?)"
)


def shape(cell: str) -> str:
    """``n17`` and ``n4`` have one shape, and so have all single letters."""
    return "a" if len(cell) == 1 and cell.isalpha() else re.sub(r"\d+", "0", cell)


def shapes(table: Table, column: int) -> set[str]:
    return set(map(shape, table.sample(column)))


def spells_unit(cell: str) -> bool:
    return re.fullmatch(_UNIT, cell) is not None or is_id_name(cell)


def may_be_unit(cell: str, body: Table, column: int) -> bool:
    """Whether a cell is spelled as a unit, or is a word above numbers, dates or numbered ids."""
    below = body.sample(column)
    if spells_unit(cell):
        return matching(below, _UNIT).sum() <= len(below) / 2
    if len(below) < _MIN_REGULAR_ROWS:
        return False
    if all_numbers(body, column):
        return True
    numbered = len(shapes(body, column)) == 1 and bool(matching(below, r".*\d.*").all())
    return not re.search(r"\d", cell) and (numbered or holds_dates(below))


def is_word(cell: str) -> bool:
    has_letters = re.search(r"[^\W\d]{2}|^[^\W\d]", cell) is not None
    return has_letters and not is_number(cell) and cell.lower() not in MISSING


def starts_dates(table: Table, place: int, column: int) -> bool:
    """Whether a cell is no date, and the one below it is."""
    cells = table.frame[column]
    return not holds_dates(cells.iloc[place : place + 1]) and holds_dates(
        cells.iloc[place + 1 : place + 2]
    )


def counts_from(row: list[str], start: int) -> bool:
    return row == [str(number) for number in range(start, start + len(row))]


def labels_matrix(row: list[str], body: pd.DataFrame) -> bool:
    """Whether a row has a label for each of the rows below it, perhaps after a corner."""
    if len(set(row)) < len(row):
        return False
    if len(body) == len(row) - 1 > 2:
        return row[1:] == list(body[0])
    return len(body) == len(row) >= MIN_NUMBERED_WIDTH and not body[0].isin(row).all()


def repeats(frame: pd.DataFrame, row: list[str]) -> np.ndarray:
    same = (frame[0] == row[0]).to_numpy(bool, copy=True)
    if same.any():
        same[same] = (frame[same] == row).all(axis=1)
    return same


def is_title(body: Table, fields: list[str]) -> bool:
    """Without a header, only words above numbers are a title, or the table's size."""
    if is_number(next(filter(None, fields), "").split(" ")[0]):
        count = str(len(body.frame))
        by_word2vec = fields == [count, str(body.width - 1)]
        return len(fields) > 1 and (fields[-1] == count or by_word2vec) and len(body.frame) > 3
    return all_numbers(body, 0)


def states_size(table: Table, place: int) -> bool:
    """Whether a row could be the numbers of nodes and of the edges below it."""
    row, body = table.row(place), table.frame.iloc[place + 1 :]
    if row[-1] != str(len(body)) or not all(map(str.isdecimal, row)) or len(row) > 3:
        return False
    count = pd.concat([body[0], body[1]]).nunique()
    return len(body) >= MIN_COUNTED_ROWS and count <= sum(map(int, row[:-1]))
