"""A node table's columns as numbers: parsed, one-hot encoded, filled in, or left out."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.limits import MAX_FEATURE_CELLS
from graphgym_mdgram.io.table import TEXT, Table

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "?", "-", "<na>"]
CATEGORIES = 32

_POINT = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:e[-+]?\d+)?"
_COMMA = r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e[-+]?\d+)?"
_GROUPED = r"-?[1-9]\d{0,2}\.\d{3}"
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]\d\d|[a-z]{3,9} \d\d?, \d{4}"
_DECORATION = "[$€£¥%' \u00a0\u202f\u2019]"


def encode(table: Table, columns: list[int], notes: Counter[str]) -> np.ndarray:
    """``[rows, F]``. Numeric columns come centred, with gaps at their mean."""
    blocks, cells = [np.zeros((0, len(table.frame)), np.float32)], 0
    for column in columns:
        block = _encode_column(table, column, notes)
        if block is None:
            notes["feature columns left out as empty, constant or free text"] += 1
            continue
        blocks.append(block)
        cells += block.size
        if cells > MAX_FEATURE_CELLS:
            raise InputError(f"{table.origin} gives more than {MAX_FEATURE_CELLS:,} feature cells.")
    return np.concatenate(blocks).T


def _encode_column(table: Table, column: int, notes: Counter[str]) -> np.ndarray | None:
    values = table.frame[column]
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(np.float64, na_value=np.nan)
    elif values.dtype == object and isinstance(values.iloc[0], list | np.ndarray):
        raise InputError(f"{table.origin}: column {table.label(column)} holds lists. Expand it.")
    else:
        text = values.astype(TEXT)
        parsed = _plain_numbers(table, text)
        if parsed is None:
            text = text.str.lower().mask(lambda cells: cells.isin(MISSING))
            parsed = _dates(table, column, text)
            parsed = _spelled_numbers(table, column, text) if parsed is None else parsed
        if parsed is None:
            return _one_hot(text.str.normalize("NFKC"), notes)
        numbers = parsed
    if np.isinf(numbers).any():
        line = table.frame.index[np.isinf(numbers).argmax()]
        raise table.error(line, f"column {table.label(column)} holds an infinite value.")
    gaps = np.isnan(numbers)
    if gaps.all() or np.nanmin(numbers) == np.nanmax(numbers):
        return None
    notes["missing feature values filled in"] += int(gaps.sum())
    scaled = numbers / np.nanmax(np.abs(numbers))
    return np.where(gaps, 0, scaled - np.nanmean(scaled)).astype(np.float32)[None]


def _cast(text: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False)


def _plain_numbers(table: Table, text: pd.Series) -> np.ndarray | None:
    """The quick case. Semicolons suggest a decimal comma, so 1.234 may then be a thousand."""
    if table.delimiter == ";" and text.str.fullmatch(_GROUPED).any():
        return None
    try:
        return _cast(text)
    except pa.ArrowInvalid:
        return None


def _dates(table: Table, column: int, text: pd.Series) -> np.ndarray | None:
    if not text.str.match(_DATE).all():
        return None
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules dayfirst
        readings = [
            pd.to_datetime(text.str.upper(), errors="coerce", dayfirst=first, utc=True)
            for first in ((False,) if text.str.match(r"\d{4}").all() else (False, True))
        ]
    readings = [dates for dates in readings if dates.count() == text.count()]
    if len(readings) == 2 and not readings[0].equals(readings[1]):
        line = ((readings[0] != readings[1]) & text.notna()).idxmax()
        raise table.error(
            line,
            f"the date '{text[line]}' in column {table.label(column)} could start with the day or "
            "with the month. Write the column as YYYY-MM-DD.",
        )
    if not readings:
        return None
    return (
        (readings[0] - readings[0].min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    )


def _spelled_numbers(table: Table, column: int, text: pd.Series) -> np.ndarray | None:
    """Numbers as spreadsheets show them. ``None`` for a column of words."""
    bare = text.str.replace(_DECORATION, "", regex=True).str.replace("\u2212", "-")
    bare = bare.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
    digits = bare.str.contains(r"^[-+]?[.,]?\d")
    point, comma = (bare.str.fullmatch(pattern) & digits for pattern in (_POINT, _COMMA))
    readings = []
    if point.all():
        readings.append(_cast(bare.str.replace(",", "")))
    if comma.all():
        readings.append(_cast(bare.str.replace(".", "").str.replace(",", ".")))
    marks = bare.str.contains("[,.]" if table.delimiter == ";" else ",").fillna(False)
    # If every value has the mark, the two readings differ by a factor that scaling removes.
    if len(readings) == 2 and 0 < marks.sum() < bare.count():
        line = marks.idxmax()
        raise table.error(
            line,
            f"'{text[line]}' in column {table.label(column)} could have decimals or a "
            "thousands separator. Save the column without separators, or with other decimals.",
        )
    if readings:
        return readings[0]
    fits = max(point, comma, key=lambda matches: matches.sum())
    if fits.sum() > 0.7 * bare.count():
        line = (~fits.fillna(True)).idxmax()
        raise table.error(
            line,
            f"'{table.frame[column][line]}' is not a number, unlike most of column "
            f"{table.label(column)}. Correct it, or choose others with --feature-columns.",
        )
    return None


def _one_hot(text: pd.Series, notes: Counter[str]) -> np.ndarray | None:
    """The commonest categories, unless they cover so little that the column is names."""
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts > 1].head(CATEGORIES)
    if common.sum() < 0.2 * text.count() or common.empty or common.iloc[0] == len(text):
        return None
    notes["categorical columns encoded"] += 1
    notes["missing feature values filled in"] += int(text.isna().sum())
    return (common.index.get_indexer(text) == np.arange(len(common))[:, None]).astype(np.float32)
