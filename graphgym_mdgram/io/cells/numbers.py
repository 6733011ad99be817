"""Numbers as programs and spreadsheets spell them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphgym_mdgram.io.table import TEXT, Table, as_strings, matching

NUMBER = r"[-+]?(?:\d+(?:\.\d*|,\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "?", "-", "<na>")
MOSTLY = 0.7
"""A column with this share of numbers, or of dates, is a column of them."""

GAP = "|".join(map(re.escape, MISSING))
_SPELLINGS = {
    ".": r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:e[-+]?\d+)?",
    ",": r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e[-+]?\d+)?",
}
"""For each decimal mark. The other mark may group thousands."""
_GROUPED = r"-?[1-9]\d{0,2}\.\d{3}"
_DECORATION = "[$€£¥%' \u00a0\u202f\u2019]"
_YES_AND_NO = (
    "1/0 1/-1 true/false t/f yes/no y/n positive/negative pos/neg active/inactive "
    "wahr/falsch vrai/faux verdadero/falso ja/nein oui/non sí/no"
)
_TRUTHS = {
    word: truth
    for pair in _YES_AND_NO.split()
    for word, truth in zip(pair.split("/"), (1, 0), strict=True)
}


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def all_numbers(table: Table, column: int) -> bool:
    """Whether the column starts with numbers, and with nothing else but gaps."""
    cells = filled_text(table.sample(column)).dropna()
    return len(cells) > 0 and bool(matching(cells, NUMBER).all())


def filled_text(values: pd.Series) -> pd.Series:
    """The cells as text in lower case, and missing wherever they stand for a gap."""
    text = as_strings(values).str.strip().str.lower()
    gaps = matching(text, GAP)
    return text.mask(gaps) if gaps.any() else text


def truths(values: pd.Series) -> np.ndarray:
    """1 for the ways to say yes, 0 for the ways to say no, and NaN for anything else."""
    codes, distinct = pd.factorize(as_strings(values) if values.dtype == object else values)
    spelled = (re.sub(r"^\+|[.,]0*$", "", str(cell).lower()) for cell in distinct)
    return np.array([*(_TRUTHS.get(cell, np.nan) for cell in spelled), np.nan])[codes]


def read_numbers(
    table: Table, column: int, advice: str, mark: str | None = None
) -> tuple[np.ndarray, str | None] | None:
    """The numbers with NaN for gaps, and their decimal mark. ``None`` for a column of words.

    Args:
        advice: Ends the message about a word among numbers.
        mark: The decimal mark, if earlier rows have shown it.
    """
    values = table.frame[column].infer_objects()
    numbers, shown = None, None
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(np.float64, na_value=np.nan)
    elif values.dtype == TEXT and mark != ",":
        numbers = _plain(table, values)
    if numbers is None:
        spelled = _spelled(table, column, advice, mark)
        if spelled is None:
            return None
        numbers, shown = spelled
    if np.isinf(numbers).any():
        line = values.index[np.isinf(numbers).argmax()]
        raise table.error(line, f"column {table.label(column)} holds an infinite value.")
    return numbers, shown


def parsed_column(table: Table, column: int) -> Table:
    """The table with only this column, as numbers if it spells them plainly."""
    values = table.frame[column]
    numbers = _plain(table, values) if values.dtype == TEXT else None
    cells = values if numbers is None else pd.Series(numbers, values.index, name=column)
    return replace(table, frame=cells.to_frame())


def _cast(text: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(text.array), pa.float64()).to_numpy(zero_copy_only=False)


def _plain(table: Table, text: pd.Series) -> np.ndarray | None:
    """The quick case. Semicolons suggest a decimal comma, so 1.234 may then be a thousand."""
    if table.delimiter == ";" and matching(text, _GROUPED).any():
        return None
    try:
        return _cast(text)
    except pa.ArrowInvalid:
        return None


def _spelled(
    table: Table, column: int, advice: str, known_mark: str | None
) -> tuple[np.ndarray, str | None] | None:
    text, label = filled_text(table.frame[column]), table.label(column)
    bare = text.str.replace(_DECORATION, "", regex=True).str.replace("\u2212", "-")
    bare = bare.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
    gaps, digits = bare.isna().to_numpy(), matching(bare, r"[-+]?[.,]?\d.*")
    fits = {mark: matching(bare, pattern) & digits for mark, pattern in _SPELLINGS.items()}
    marks = [mark for mark in fits if (fits[mark] | gaps).all()]
    marks = [known_mark] if known_mark in marks else marks
    doubtful = matching(bare, ".*[,.].*" if table.delimiter == ";" else ".*,.*")
    # If every value has the mark, the two readings differ only by a common factor.
    if len(marks) == 2 and 0 < doubtful.sum() < (~gaps).sum():
        line = text.index[doubtful.argmax()]
        raise table.error(
            line,
            f"'{text[line]}' in column {label} could have decimals or a thousands separator. "
            "Save the column without separators, or with other decimals.",
        )
    if marks:
        decimal_commas = table.delimiter == ";" and matching(bare, ".*,.*").any()
        mark = marks[-1] if decimal_commas else marks[0]
        grouping = "," if mark == "." else "."
        plain = bare.str.replace(grouping, "", regex=False).str.replace(",", ".")
        return _cast(plain), mark if matching(bare, ".*[,.].*").any() else None
    best = max(fits.values(), key=np.sum)
    if best.sum() > MOSTLY * (~gaps).sum():
        line = text.index[(~best & ~gaps).argmax()]
        cell = table.frame[column][line]
        raise table.error(
            line, f"'{cell}' is not a number, unlike most of column {label}. {advice}"
        )
    return None
