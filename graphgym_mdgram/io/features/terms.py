"""The categories, tags or words in each cell of a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import scipy.sparse

from graphgym_mdgram.io.cells.numbers import MISSING

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where a character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0dff]){{2,}}")


def _texts(cells: pd.Series) -> list[str]:
    """Empty for a gap."""
    gaps = cells.isna().tolist()
    texts = (
        "" if gap else str(cell).strip() for cell, gap in zip(cells.tolist(), gaps, strict=True)
    )
    return [
        "" if text.lower() in MISSING else unicodedata.normalize("NFKC", text) for text in texts
    ]


def categories_of(cells: pd.Series) -> list[list[str]]:
    return [[text] if text else [] for text in _texts(cells)]


def tags_of(cells: pd.Series, separator: str) -> list[list[str]]:
    """A cell may also be a list, or spell one as Python and JSON do."""
    lists = list | tuple | set | np.ndarray
    joined = cells.map(
        lambda cell: separator.join(map(str, cell)) if isinstance(cell, lists) else cell
    )
    parts = (text.strip("[]{}").split(separator) for text in _texts(joined))
    return [[tag for tag in (part.strip(" '\"") for part in row) if tag] for row in parts]


def words_of(cells: pd.Series) -> list[list[str]]:
    return [_WORD.findall(text.lower()) for text in _texts(cells)]


def recurring(rows: Iterable[list[str]]) -> dict[str, int]:
    """The terms that are in several rows, commonest first, with their numbers of rows.

    Terms that differ only in letter case are one, under its commonest spelling.
    """
    spellings = Counter(term for row in rows for term in set(row))
    counts: Counter[str] = Counter()
    spelled: dict[str, str] = {}
    for term, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        counts[term.lower()] += count
        spelled.setdefault(term.lower(), term)
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {spelled[term]: count for term, count in ranked if count > 1}


def count_terms(rows: Sequence[list[str]], vocabulary: Sequence[str]) -> scipy.sparse.csr_array:
    """``[rows, terms]``. Other terms are ignored."""
    numbers = {term.lower(): number for number, term in enumerate(vocabulary)}
    found = np.array([numbers.get(term.lower(), -1) for row in rows for term in row], np.int64)
    row = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    known = found >= 0
    ones = np.ones(int(known.sum()), np.float32)
    shape = len(rows), len(vocabulary)
    return scipy.sparse.coo_array((ones, (row[known], found[known])), shape).tocsr()  # which sums
