"""Deciding whether a text table starts with a header, and with a title above that."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from graphgym_mdgram.io.table import NUMBER, Layout, Table

SOURCE_NAMES = {"source", "src", "from", "head", "start", "origin", "u", "left", "a", "x", "1"}
TARGET_NAMES = {
    "target",
    "dst",
    "dest",
    "destination",
    "to",
    "tail",
    "end",
    "v",
    "right",
    "b",
    "y",
    "2",
}
_TITLE_ROWS = 10


def role(name: str) -> str:
    """A column name without case, punctuation or filler: ``FromNodeId`` gives ``from``."""
    return re.sub(r"node|vertex|name|index|id|[\W_]", "", name.lower())


def _is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def _names_ids(row: list[str], ends: int, given: Sequence[str]) -> bool:
    """Whether the row has the names that the user gave, or the usual ones for id columns."""
    if given:
        return {name.lower() for name in given} <= {cell.lower() for cell in row}
    if ends == 1:
        return row[0][:1].isalpha() and not role(row[0]) and sum(map(bool, row)) > 1
    roles = {role(cell) for cell in row if not _is_number(cell)}
    return bool(roles & SOURCE_NAMES and roles & TARGET_NAMES)


def settle_header(table: Table, layout: Layout, ends: int, known: pd.Index | None = None) -> Table:
    """``ends`` is the number of id columns; ``known`` has node ids from another table."""
    if table.names is not None:
        return table
    top = [list(row) for row in table.frame.head(_TITLE_ROWS).itertuples(index=False)]
    given = [name for name in layout.columns or [] if not name.isdecimal()]
    columns = [] if given else [table.find(number) for number in layout.columns or []]
    columns = columns or list(range(ends))

    def is_node(place: int) -> bool:
        cells, body = [top[place][c] for c in columns], table.frame.iloc[place + 1 :]
        body = body[(body[columns] != cells).any(axis=1)]  # joined files repeat their header
        elsewhere = ends == 2 and any(
            body[column].isin(set(cells) - {""}).any() for column in columns
        )
        return elsewhere or (known is not None and any(cell in known for cell in cells))

    # A title is a row with one cell filled, or whatever stands above recognised column names.
    first = next((i for i, row in enumerate(top) if sum(map(bool, row)) > 1), 0)
    named = next((i for i, row in enumerate(top) if _names_ids(row, ends, given)), None)
    if named is not None and not given and any(map(is_node, range(named + 1))):
        named = None
    if any(top[i][0] and is_node(i) for i in range(first)) and named is None:
        first = 0
    header = layout.header
    if header is not False and named is not None:
        first, header = named, True
    elif header is None:
        header = bool(given) or (not is_node(first) and _stands_out(table, first, columns))
    above = [*table.above, *zip(table.frame.index, map(" ".join, top[:first]), strict=False)]
    frame = table.frame.iloc[first + header :]
    for line, text in above:
        if not header and (_is_number(text.split()[0]) or not _all_numbers(frame[columns[0]])):
            raise table.error(line, f"expected {table.width} fields in '{text.strip()[:60]}'.")
    if header and (repeated := frame[0] == top[first][0]).any():
        frame = frame.drop(frame[repeated].index[(frame[repeated] == top[first]).all(axis=1)])
    return replace(table, frame=frame, names=top[first] if header else [])


def _all_numbers(values: pd.Series) -> bool:
    filled = values.head(1000)[lambda cells: cells != ""]
    return len(filled) > 0 and bool(filled.str.fullmatch(NUMBER).all())


def _stands_out(table: Table, place: int, columns: list[int]) -> bool:
    """Whether a row of unfamiliar words is a header. Refuses to guess without evidence."""
    row, body = list(table.frame.iloc[place]), table.frame.iloc[place + 1 :]
    ids = [row[column] for column in columns]
    if any(map(_is_number, ids)) and all(ids):
        return False
    words = (i for i, cell in enumerate(row) if re.search(r"[^\W\d]{2}|^[^\W\d]", cell))
    if any(not _is_number(row[i]) and _all_numbers(body[i]) for i in words) or not all(ids):
        return True
    shapes = set(body[columns[0]].head(1000).str.replace(r"\d+", "0", regex=True))
    if any(map(_is_number, row)) or (
        re.search(r"\d", ids[0]) and re.sub(r"\d+", "0", ids[0]) in shapes
    ):
        return False
    raise table.error(
        table.frame.index[place],
        f"cannot tell whether '{', '.join(row)[:60]}' is a header or data. "
        "Give --header or --no-header (--features-header, --pairs-header for those files).",
    )
