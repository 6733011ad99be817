"""Node ids: their spelling, their order, and finding them among others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.cells.numbers import GAP
from graphgym_mdgram.io.table import TEXT, Table, holds_text, matching

NO_IDS = pd.Index([], dtype=object)

_EXACT_FLOATS = 2**53
_FLOAT_SPELLING = r"-?\d+\.0+|-?\d(?:\.\d+)?[eE]\+\d\d"
_R_SPELLING = r"\de\+\d\d"  # R writes 100000 so, among plain numbers
_ROUNDED = r"\d[.,]\d{1,5}E\+1\d"  # what a spreadsheet leaves of a long number
_STAND_IN = rf"(?i:{GAP})|#[A-Z/0]+[!?]"
_MANY_IDS = 10


@dataclass(frozen=True)
class IdColumn:
    """Row ``r`` holds ``ids[codes[r]]``. Work on the distinct ``ids`` is quick on long tables."""

    codes: np.ndarray
    ids: pd.Index

    def renamed(self, ids: pd.Index) -> "IdColumn":
        """With each id replaced. Those that are now equal become one."""
        if ids is self.ids:
            return self
        codes, distinct = pd.factorize(ids)
        return IdColumn(codes[self.codes], distinct)

    def numbers(self, ids: pd.Index) -> np.ndarray:
        """Each row's position in ``ids``, or -1."""
        return positions(ids, self.ids)[self.codes]


def index_of(values: Iterable[Any]) -> pd.Index:
    """Ids with their Python types, which pandas would otherwise blend."""
    plain = [value.item() if isinstance(value, np.number) else value for value in values]
    ids = pd.Index(plain, dtype=object, tupleize_cols=False)
    if ids.inferred_type == "string":
        return ids.astype(TEXT)
    return ids.infer_objects() if ids.inferred_type in ("integer", "floating") else ids


def read_ids(table: Table, columns: Sequence[int], exact: bool = False) -> list[IdColumn]:
    """Columns of ids. Unless ``exact``, one that spells only floats such as 7.0 holds 7."""
    read = [_read_column(table, column) for column in columns]
    if exact:
        return read
    texts = [own.ids for own in read if own.ids.dtype == TEXT]
    if any(map(_spelled_as_floats, texts)) and all(
        matching(ids, rf"-?\d+|{_FLOAT_SPELLING}").all() for ids in texts
    ):
        read = [own.renamed(without_decimals(as_text(own.ids))) for own in read]
    return read


def _spelled_as_floats(ids: pd.Index) -> bool:
    floats = matching(ids, _FLOAT_SPELLING)
    return bool(floats.any()) and bool(
        floats.sum() >= min(len(ids), _MANY_IDS) or matching(ids[floats], _R_SPELLING).any()
    )


def _read_column(table: Table, column: int) -> IdColumn:
    values, label = table.frame[column], table.label(column)
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise InputError(f"{table.origin}: column {label} cannot be ids ({error}).") from error

    if (codes < 0).any():
        raise table.error(values.index[codes.argmin()], f"the node id in column {label} is empty.")
    if distinct.dtype == TEXT or distinct.dtype == np.int64:
        ids = pd.Index(distinct)
    else:
        ids = index_of(distinct.tolist())
    own = IdColumn(codes, ids)
    if ids.dtype.kind == "f" and (ids % 1 == 0).all():
        _refuse(table, column, own, abs(ids) >= _EXACT_FLOATS, "is a float too large to be exact")
        return IdColumn(codes, ids.astype(np.int64))
    if ids.dtype == TEXT:
        _refuse(table, column, own, matching(ids, ""), "is empty")
    if ids.dtype == TEXT and table.delimiter:
        for pattern, cause in (
            (".*\n.*", "runs over several lines: check its quotes"),
            (_ROUNDED, "has lost digits in a spreadsheet. Export the column as text"),
        ):
            _refuse(table, column, own, matching(ids, pattern), cause)
    return own


def check_no_stand_ins(table: Table, column: int, own: IdColumn) -> None:
    """Among numbers, ``NA`` or ``NULL`` is a missing id, and would become a hub."""
    if own.ids.dtype != TEXT:
        return
    gaps = matching(own.ids, _STAND_IN)
    if gaps.any() and (~gaps).sum() >= _MANY_IDS and matching(own.ids[~gaps], r"0|[1-9]\d*").all():
        cause = f"is missing: it reads '{own.ids[gaps][0]}' among numbers. Delete such rows"
        _refuse(table, column, own, gaps, cause)


def _refuse(table: Table, column: int, own: IdColumn, bad_ids: np.ndarray, cause: str) -> None:
    if bad_ids.any():
        line = table.frame.index[bad_ids[own.codes].argmax()]
        raise table.error(line, f"the node id in column {table.label(column)} {cause}.")


def as_text(ids: pd.Index) -> pd.Index:
    """Ids as a file spells them. An accent has one spelling, whichever system typed it."""
    if ids.dtype != TEXT:
        ids = (ids if ids.dtype.kind in "iu" else pd.Index(list(map(str, ids)))).astype(TEXT)
    if matching(ids, r"[\x00-\x7f]*").all():
        return ids
    return ids.str.normalize("NFC").astype(TEXT)


def without_decimals(ids: pd.Index) -> pd.Index:
    """``7.0`` and ``7.000000000000000000e+00`` as ``7``."""
    floats = matching(ids, _FLOAT_SPELLING)
    if not floats.any():
        return ids
    spellings = zip(ids, floats, strict=True)
    return index_of(_whole(text) if is_float else text for text, is_float in spellings)


def _whole(text: str) -> str:
    return text.split(".")[0] if "+" not in text else repr(float(text)).removesuffix(".0")


def union(parts: Iterable[pd.Index]) -> pd.Index:
    """The distinct ids in an order of their own, so that the order of rows changes nothing."""
    filled = [part for part in parts if len(part)]
    if not filled:
        return NO_IDS
    if len({part.dtype for part in filled}) == 1 and filled[0].dtype != object:
        ids = filled[0].append(filled[1:]).unique()
    else:
        ids = index_of(dict.fromkeys(value for part in filled for value in part.tolist()))
    try:
        ids = ids.sort_values()
    except TypeError:
        return index_of(sorted(ids, key=lambda value: (type(value).__name__, str(value))))
    if ids.dtype == TEXT and matching(ids, r"\d+").all():
        ids = ids[np.argsort(ids.str.len().to_numpy(np.int64), kind="stable")]
    return ids.rename(None)


def joined_ids(sides: Sequence[pd.Index]) -> pd.Index:
    """The first side's ids and then the second's, each with its own type."""
    if len({side.dtype for side in sides}) == 1:
        return sides[0].append(list(sides[1:]))
    return index_of(value for side in sides for value in side.tolist())


def positions(ids: pd.Index, wanted: pd.Index) -> np.ndarray:
    """Where each of ``wanted`` is among the distinct ``ids``, or -1."""
    if ids.dtype == TEXT and wanted.dtype == TEXT:
        found = pc.index_in(pa.array(wanted.array), pa.array(ids.array))
        return np.array(found.fill_null(-1), np.int64)
    if ids.dtype != wanted.dtype:
        ids, wanted = ids.astype(object), wanted.astype(object)
    return ids.get_indexer(wanted)


def look_up(ids: pd.Index, wanted: pd.Index) -> np.ndarray:
    """:func:`positions`, where text also meets the number that it spells."""
    found = positions(ids, wanted)
    if (found < 0).any() and (holds_text(ids) or holds_text(wanted)):
        known, text = as_text(ids), as_text(wanted)
        floats = matching(text, _FLOAT_SPELLING).all()
        found = np.where(found < 0, positions(known, text), found)
        if floats:
            found = np.where(found < 0, positions(known, without_decimals(text)), found)
    return found


def spelled_like(ids: pd.Index, new: pd.Index) -> pd.Index:
    """``new``, with those that are among ``ids`` spelled as there, and the rest in their type."""
    if ids.dtype == TEXT:
        converted = as_text(new)
    elif ids.dtype.kind in "iu" and new.dtype == TEXT and matching(new, r"0|-?[1-9]\d*").all():
        converted = index_of(map(int, new))
    else:
        converted = new
    found = look_up(ids, new) if len(new) else np.zeros(0, np.int64)
    if (found == positions(ids, converted)).all():
        return converted
    return index_of(own if at < 0 else ids[at] for own, at in zip(converted, found, strict=True))


def shared_count(one: pd.Index, other: pd.Index) -> int:
    return int((look_up(one, other) >= 0).sum()) if len(one) and len(other) else 0


def are_numbers(ids: pd.Index) -> bool:
    """Whether the ids are whole numbers, or spell them."""
    return ids.dtype.kind in "iu" or (ids.dtype == TEXT and bool(matching(ids, r"-?\d+").all()))


def as_numbers(ids: pd.Index) -> np.ndarray:
    """For ids that :func:`are_numbers`. In float64, since text may hold any number of digits."""
    return ids.to_numpy(np.float64)
