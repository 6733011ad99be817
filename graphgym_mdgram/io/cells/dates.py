"""Dates, with or without a time of day, as seconds since 1970 in UTC."""

import numpy as np
import pandas as pd

from graphgym_mdgram.io.cells.numbers import MOSTLY, filled_text
from graphgym_mdgram.io.table import SAMPLE_ROWS, Table, matching

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:[a-z]+,? )?(?:\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}))"
    r"(?:,?[ t]+\d.*)?"
    r"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
    rf"|[a-z]{{3}} {_MONTH} +\d\d? \d\d:\d\d.* \d{{4}}"  # as C and Twitter write them
)
_UNIX_TIME = r"[1-9]\d{8}(?:\.\d+)?|[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
"""1973 to 2065, in seconds or a finer unit."""
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def holds_dates(values: pd.Series) -> bool:
    if values.dtype.kind in "Mbiuf":
        return values.dtype.kind == "M"
    text = filled_text(values.head(SAMPLE_ROWS)).dropna()
    dates = matching(text, _DATE)
    # One word that recurs, such as "unknown", is a gap however often it stands there.
    return bool(dates.any() and (dates.mean() >= MOSTLY or text[~dates].nunique() == 1))


def holds_unix_times(text: pd.Series) -> bool:
    return len(text) > 0 and bool(matching(text, _UNIX_TIME).all())


def read_dates(
    table: Table, column: int, day_first: bool | None = None
) -> tuple[np.ndarray, bool | None]:
    """The seconds, with NaN for whatever is no date, and whether days stand before months.

    Args:
        day_first: What earlier rows have shown, if anything.
    """
    values = table.frame[column]
    if values.dtype.kind == "M":
        return _seconds(pd.to_datetime(values, utc=True)), day_first
    codes, distinct = pd.factorize(filled_text(values))
    text = pd.Series(distinct)
    text = text.where(matching(text, _DATE))
    unordered = matching(text, f"{_DAY_AND_MONTH}.*")
    if unordered.any():
        if day_first is None:
            lines = values.index[np.unique(codes, return_index=True)[1][-len(text) :]]
            day_first = _day_first(table, column, text.set_axis(lines)[unordered])
        day, month = (r"\1", r"\2") if day_first else (r"\2", r"\1")
        text = text.str.replace(
            r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b", rf"\3-{month}-{day}", regex=True
        )
        text = text.str.replace(_DAY_AND_MONTH, rf"{month}/{day}/\3", regex=True)
    text = text.str.upper()
    seconds = _seconds(pd.to_datetime(text, errors="coerce", utc=True, format="ISO8601"))
    rest = np.isnan(seconds) & text.notna().to_numpy()
    if rest.any():  # far slower, so only for what is left
        seconds[rest] = _seconds(
            pd.to_datetime(text[rest], errors="coerce", utc=True, format="mixed")
        )
    return np.append(seconds, np.nan)[codes], day_first


def _seconds(times: pd.Series) -> np.ndarray:
    return np.array((times - _EPOCH).dt.total_seconds(), np.float64)


def _day_first(table: Table, column: int, dates: pd.Series) -> bool | None:
    """``None`` if both orders give the same dates."""
    first, second = dates.str.extract(_DAY_AND_MONTH)[[0, 1]].to_numpy(np.int64).T
    if (first > 12).any() != (second > 12).any():
        return bool((first > 12).any())
    if (first == second).all():
        return None
    line = dates.index[(first != second).argmax()]
    raise table.error(
        line,
        f"the date '{dates[line]}' in column {table.label(column)} could start with the day or "
        "with the month. Write the column as YYYY-MM-DD.",
    )
