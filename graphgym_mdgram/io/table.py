"""A table that knows where each of its rows came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from graphgym_mdgram.errors import InputError, unknown

TEXT = pd.StringDtype("pyarrow")
NUMBER = r"[-+]?(?:\d+(?:\.\d*|,\d+)?|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Layout:
    """What a user may say about a file. Whatever is ``None`` is worked out from the file."""

    columns: Sequence[str] | None = None
    header: bool | None = None
    delimiter: str | None = None


@dataclass(frozen=True)
class Table:
    """``frame`` has numbered columns, and its index holds each row's line (or row) number.

    ``names`` is ``None`` while a text file's header is undecided, and empty if there is none.
    ``above`` has the numbers and text of ill-fitting lines before the first row.
    """

    origin: str
    frame: pd.DataFrame
    names: list[str] | None
    delimiter: str = ""
    above: list[tuple[int, str]] = field(default_factory=list)

    @classmethod
    def of(cls, origin: str, frame: pd.DataFrame, named: bool = True) -> "Table":
        names = [str(name) for name in frame.columns] if named else []
        numbered = frame.set_axis(range(frame.shape[1]), axis=1)
        return cls(origin, numbered.set_axis(np.arange(1, len(frame) + 1)), names)

    @property
    def width(self) -> int:
        return self.frame.shape[1]

    @property
    def unit(self) -> str:
        return "line" if self.delimiter else "row"

    def error(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.origin}, {self.unit} {number}: {cause}")

    def label(self, column: int) -> str:
        return f"'{self.names[column]}'" if self.names and self.names[column] else str(column + 1)

    def find(self, column: str) -> int:
        """A column by its name in any letter case, or by its number from 1."""
        names = self.names or []
        matches = [i for i, name in enumerate(names) if name == column]
        matches = matches or [i for i, n in enumerate(names) if n.lower() == column.lower()]
        if len(matches) > 1:
            raise InputError(f"{self.origin} has several columns '{column}'. Give a number.")
        if matches:
            return matches[0]
        if column.isdecimal() and 1 <= int(column) <= self.width:
            return int(column) - 1
        numbers = [str(number + 1) for number in range(self.width)]
        raise unknown(f"column of {self.origin}:", column, names or numbers)

    def ids(self, column: int) -> pd.Series:
        values = self.frame[column]
        empty = values.isna() | values.isin([""])
        if empty.any():
            raise self.error(
                empty.idxmax(), f"the node id in column {self.label(column)} is empty."
            )
        return values

    def with_text(self, columns: Sequence[int]) -> "Table":
        """Ids from any file are text, so that those of a CSV and of an array meet."""
        frame = self.frame.copy(deep=False)
        for column in columns:
            values = frame[column]
            if values.dtype.kind == "f" and (values.dropna() % 1 == 0).all():
                values = values.astype("Int64")
            frame[column] = values.astype(TEXT)
        return replace(self, frame=frame)
