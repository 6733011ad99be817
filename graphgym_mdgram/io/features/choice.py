"""Which encoder suits a column."""

from typing import Any

import numpy as np
import pandas as pd

from graphgym_mdgram.io.cells.dates import holds_dates, read_dates
from graphgym_mdgram.io.cells.numbers import read_numbers
from graphgym_mdgram.io.features.encoders import (
    ADVICE,
    Categories,
    Dates,
    Encoder,
    Flag,
    Numbers,
    Tags,
    Vectors,
)
from graphgym_mdgram.io.features.terms import categories_of, recurring, tags_of, words_of
from graphgym_mdgram.io.features.text import Text, fit_text
from graphgym_mdgram.io.options import Column
from graphgym_mdgram.io.table import SAMPLE_ROWS, Table, holds_lists

ENCODERS = {own.reads: own for own in (Numbers, Dates, Flag, Vectors, Categories, Tags, Text)}

MAX_CATEGORIES = 32
MAX_TAGS = 64
_MIN_COVERED = 0.2
"""If the commonest categories cover less of a column than this, it holds names."""
_MAX_WORDS_IN_TAG = 3
_MIN_WORDS_IN_TEXT = 3


def fit_encoder(table: Table, column: int, max_components: int) -> Encoder | None:
    """``None`` for a column that tells no nodes alike: an empty or constant one, or names."""
    cells, key = table.frame[column], table.key(column)
    if cells.dtype == object:
        filled = cells.dropna()
        first: Any = next((cell for cell in filled.head(SAMPLE_ROWS) if np.size(cell)), None)
        if isinstance(first, dict):
            return None
        if holds_lists(cells) or isinstance(first, tuple):
            if np.asarray(first).dtype.kind in "biuf" and filled.map(np.size).nunique() == 1:
                return Vectors(key, column, np.size(first))
            return _fit_tags(key, column, tags_of(cells, "|"), "|", max_components)
    if holds_dates(cells):
        seconds, day_first = read_dates(table, column)
        return Dates(key, column, day_first) if _varies(seconds) else None
    read = read_numbers(table, column, ADVICE)
    if read is None:
        return _fit_words(key, column, cells, max_components)
    numbers, mark = read
    if _varies(numbers):
        return Numbers(key, column, mark)
    return Flag(key, column) if (numbers == 1).any() and np.isnan(numbers).any() else None


def _varies(numbers: np.ndarray) -> bool:
    known = numbers[~np.isnan(numbers)]
    return len(known) > 0 and known.min() < known.max()


def _fit_words(key: Column, column: int, cells: pd.Series, max_components: int) -> Encoder | None:
    sample = cells.dropna()
    sample = sample.iloc[:: 1 + len(sample) // SAMPLE_ROWS]
    for separator in "|;,":
        if _are_tags(tags_of(sample, separator), separator):
            return _fit_tags(key, column, tags_of(cells, separator), separator, max_components)
    rows = categories_of(cells)
    common = dict(list(recurring(rows).items())[:MAX_CATEGORIES])
    covered = sum(common.values()) / max(1, sum(map(len, rows)))
    lengths = [len(row) for row in words_of(sample) if row]
    if covered < 1 - _MIN_COVERED and lengths and np.mean(lengths) >= _MIN_WORDS_IN_TEXT:
        return fit_text(key, column, words_of(cells), None, max_components)
    if covered < _MIN_COVERED or max(common.values()) == len(rows):
        return None
    return Categories(key, column, list(common))


def _are_tags(rows: list[list[str]], separator: str) -> bool:
    """Whether cells split into short parts that recur. Prose has commas too, but rarely bars."""
    tags = [tag for row in rows for tag in row]
    several = sum(len(row) > 1 for row in rows)
    if not several or np.mean([len(tag.split()) for tag in tags]) > _MAX_WORDS_IN_TAG:
        return False
    recurrences = sum(recurring(rows).values())
    if separator == "|":
        return recurrences > 0
    return several >= _MIN_COVERED * sum(map(bool, rows)) and recurrences >= len(tags) / 2


def _fit_tags(
    key: Column, column: int, rows: list[list[str]], separator: str, max_components: int
) -> Encoder | None:
    tags = list(recurring(rows))
    if len(tags) > MAX_TAGS:
        return fit_text(key, column, rows, separator, max_components)
    return Tags(key, column, tags, separator) if tags else None
