"""Encoders of one column each. ``fit_encoder`` learns, and ``transform`` applies."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import scipy.sparse

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.cells.dates import read_dates
from graphgym_mdgram.io.cells.numbers import filled_text, read_numbers, truths
from graphgym_mdgram.io.features.terms import categories_of, count_terms, tags_of
from graphgym_mdgram.io.options import Column
from graphgym_mdgram.io.table import Table

FILLED_IN = "missing feature values filled in"
ADVICE = "Correct it, or choose others with --feature-columns."


@dataclass(frozen=True)
class Encoded:
    """``values [rows, F]``, NaN where unknown, and how much each row says each of the terms."""

    values: np.ndarray
    terms: scipy.sparse.csr_array | None = None


@dataclass(frozen=True)
class Encoder:
    """Its fields are JSON values or arrays, so that it can be stored.

    Attributes:
        column: The name of the column that it was fitted on, or else its number.
        place: Where that column stood, from 0.
    """

    column: Column
    place: int

    reads: ClassVar[str]
    scaled_as_block: ClassVar[bool] = False

    @property
    def names(self) -> list[str]:
        """Of the output columns."""
        return [self.title]

    @property
    def terms(self) -> list[str]:
        """The words, tags or categories that two rows may share."""
        return []

    @property
    def title(self) -> str:
        return self.column if isinstance(self.column, str) else f"column {self.column}"

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        raise NotImplementedError


def _with_gaps(values: np.ndarray, notes: Counter[str]) -> Encoded:
    notes[FILLED_IN] += int(np.isnan(values).sum())
    return Encoded(values[:, None])


@dataclass(frozen=True)
class Numbers(Encoder):
    decimal_mark: str | None

    reads = "numbers"

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        read = read_numbers(table, column, ADVICE, self.decimal_mark)
        if read is None:
            raise InputError(f"{table.origin}: column {table.label(column)} must hold numbers.")
        return _with_gaps(read[0], notes)


@dataclass(frozen=True)
class Dates(Encoder):
    day_first: bool | None

    reads = "dates"

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        return _with_gaps(read_dates(table, column, self.day_first)[0], notes)


@dataclass(frozen=True)
class Flag(Encoder):
    """1 or blank."""

    reads = "flag"

    @property
    def terms(self) -> list[str]:
        return [self.title]

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        values = (truths(table.frame[column]) == 1)[:, None].astype(np.float32)
        return Encoded(values, scipy.sparse.csr_array(values))


@dataclass(frozen=True)
class Vectors(Encoder):
    """A list of ``width`` numbers in each cell."""

    width: int

    reads = "vectors"

    @property
    def names(self) -> list[str]:
        return [f"{self.title}[{number}]" for number in range(self.width)]

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        cells = table.frame[column]
        values = np.full((len(cells), self.width), np.nan)
        for row, (line, cell) in enumerate(cells.items()):
            if np.ndim(cell) == 0 and pd.isna(cell):
                continue
            vector = np.ravel(cell)
            if (
                len(vector) != self.width
                or vector.dtype.kind not in "biuf"
                or np.isinf(vector).any()
            ):
                label = table.label(column)
                raise table.error(line, f"column {label} must hold {self.width} finite numbers.")
            values[row] = vector
        notes[FILLED_IN] += int(np.isnan(values).sum())
        return Encoded(values)


@dataclass(frozen=True)
class Categories(Encoder):
    """One column for each of the commonest ``values``, which match in any letter case."""

    values: list[str]

    reads = "categories"

    @property
    def names(self) -> list[str]:
        return [f"{self.title}: {value}" for value in self.values]

    @property
    def terms(self) -> list[str]:
        return self.names

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        cells = table.frame[column]
        notes[FILLED_IN] += int(filled_text(cells).isna().sum())
        return _indicators(count_terms(categories_of(cells), self.values))


@dataclass(frozen=True)
class Tags(Categories):
    """Several categories in a cell."""

    separator: str

    reads = "tags"

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        return _indicators(count_terms(tags_of(table.frame[column], self.separator), self.values))


def _indicators(counts: scipy.sparse.csr_array) -> Encoded:
    present = (counts > 0).astype(np.float32)
    return Encoded(present.toarray(), present)
