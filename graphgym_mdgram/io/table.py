"""A table that knows where each of its rows came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.io.options import Column

Matrix: TypeAlias = np.ndarray | scipy.sparse.sparray | scipy.sparse.spmatrix

TEXT = pd.StringDtype("pyarrow")
TOTALS = ("total", "grand total", "sum")
SAMPLE_ROWS = 1000
"""How many rows are looked at to tell what a column holds."""


@dataclass(frozen=True)
class Table:
    """Cells, and whatever stood around them.

    Attributes:
        frame: Its columns are numbered from 0, and its index holds each row's line or row number.
        names: ``None`` while the header is undecided, and empty if there is none.
        delimiter: Empty unless the table is delimited text.
        comments: The comment lines above the first row.
        above: The numbers and fields of ill-fitting lines above the first row.
        skipped: How many lines are not in ``frame``, for each reason.
    """

    origin: str
    frame: pd.DataFrame
    names: list[str] | None
    delimiter: str = ""
    comments: Sequence[str] = ()
    above: Sequence[tuple[int, list[str]]] = ()
    skipped: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, origin: str, frame: pd.DataFrame, names: Sequence[object] = ()) -> "Table":
        numbered = frame.set_axis(range(frame.shape[1]), axis=1)
        return cls(origin, numbered.set_axis(range(1, len(frame) + 1)), list(map(str, names)))

    @property
    def width(self) -> int:
        return self.frame.shape[1]

    @property
    def unit(self) -> str:
        return "line" if self.delimiter else "row"

    def error(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.origin}, {self.unit} {number}: {cause}")

    def name(self, column: int) -> str:
        """Empty if the column has no name."""
        return self.names[column] if self.names else ""

    def key(self, column: int) -> Column:
        """The column as an option would give it."""
        return self.name(column) or column + 1

    def label(self, column: int) -> str:
        return f"'{self.name(column)}'" if self.name(column) else str(column + 1)

    def matches(self, name: Column) -> list[int]:
        """The columns with this name, or failing that with this name in another letter case."""
        names = list(enumerate(self.names or []))
        exact = [column for column, own in names if own == str(name)]
        return exact or [column for column, own in names if own.lower() == str(name).lower()]

    def find(self, column: Column) -> int:
        """A column by its name, or by its number from 1."""
        matches = self.matches(column)
        if len(matches) > 1:
            raise InputError(f"{self.origin} has several columns '{column}'. Give a number.")
        if matches:
            return matches[0]
        if str(column).isdecimal() and 1 <= int(column) <= self.width:
            return int(column) - 1
        raise unknown(f"column of {self.origin}:", column, map(self.key, range(self.width)))

    def row(self, place: int | np.integer) -> list[str]:
        return [str(cell) for cell in self.frame.iloc[place]]

    def sample(self, column: int) -> pd.Series:
        """The first filled cells of a column, as text."""
        cells = as_strings(self.frame[column].head(SAMPLE_ROWS).dropna())
        return cells[cells != ""]

    def below(self, place: int) -> "Table":
        return replace(self, frame=self.frame.iloc[place + 1 :])

    def skipping(self, reason: str, count: int) -> "Table":
        counts = {**self.skipped, reason: self.skipped.get(reason, 0) + count}
        return replace(self, skipped=counts) if count else self

    def without_totals(self, column: int) -> "Table":
        """The table less its last row, if that alone has ``Total`` in the column."""
        cells = self.frame[column]
        if cells.empty or str(cells.iloc[-1]).lower() not in TOTALS:
            return self
        if cells.iloc[:-1].isin([cells.iloc[-1]]).any():
            return self
        return replace(self, frame=self.frame.iloc[:-1]).skipping("rows of totals dropped", 1)

    def without(self, rows: np.ndarray, reason: str) -> "Table":
        """The table less the rows where the mask is true, which it counts."""
        if not rows.any():
            return self
        return replace(self, frame=self.frame[~rows]).skipping(reason, int(rows.sum()))


def matching(text: pd.Series | pd.Index, pattern: str) -> np.ndarray:
    """Which cells match as a whole. Missing ones do not.

    This stands in for ``str.fullmatch``, which mistakes alternatives before pandas 2.3.3.
    """
    found = pc.match_substring_regex(pa.array(text.array), f"^(?s:{pattern})$")
    return np.array(found.fill_null(False), bool)


def as_strings(values: pd.Series) -> pd.Series:
    """Each cell as text. Missing ones stay so."""
    if values.dtype == np.int64:
        return pd.Series(pa.array(values).cast(pa.large_string()), values.index, TEXT)
    if not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object).map(str, na_action="ignore")
    return values.astype(TEXT)


def holds_lists(values: pd.Series) -> bool:
    first = values.head(SAMPLE_ROWS).dropna() if values.dtype == object else ()
    return any(isinstance(cell, list | set | np.ndarray) for cell in first)


def holds_text(values: pd.Series | pd.Index) -> bool:
    return pd.api.types.infer_dtype(values) == "string"
