"""Excel's workbooks. Cells become text, so a sheet is read like the CSV that it would save as."""

import zipfile
from contextlib import closing
from typing import Any

import pandas as pd

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.formats.streams import Content, complaints
from graphgym_mdgram.io.options import TableOptions
from graphgym_mdgram.io.table import TEXT, Table

EDGE_SHEETS = ("edges", "links")
NODE_SHEETS = ("nodes", "vertices", "features")


def read_workbook(content: Content, options: TableOptions, usual: tuple[str, ...]) -> Table:
    """The sheet that ``options`` names, or one with a ``usual`` name, or the only filled one."""
    import openpyxl

    origin = content.origin
    with complaints(origin, "an Excel workbook"):
        size = sum(member.file_size for member in zipfile.ZipFile(content.stream).infolist())
        limits.check_count(origin, size, limits.MAX_DOCUMENT_BYTES, "bytes, unpacked")
        book = openpyxl.load_workbook(content.stream, read_only=True, data_only=True)
        with closing(book):
            rows = _rows(origin, _choose(origin, book.worksheets, options, usual))
    if not rows:
        raise InputError(f"{origin} has no rows.")
    frame = pd.DataFrame(list(rows.values()), list(rows), dtype=object).fillna("").astype(TEXT)
    frame = frame.loc[:, (frame != "").any().cummax()]  # a table need not start in column A
    return Table(origin, frame.set_axis(range(frame.shape[1]), axis=1), None)


def _choose(origin: str, sheets: list[Any], options: TableOptions, usual: tuple[str, ...]) -> Any:
    by_name = {sheet.title.lower(): sheet for sheet in sheets}
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state them wrongly
    if options.sheet is not None:
        if str(options.sheet).lower() not in by_name:
            raise unknown(f"sheet of {origin}:", options.sheet, (own.title for own in sheets))
        return by_name[str(options.sheet).lower()]
    for name in usual:
        if name in by_name:
            return by_name[name]
    tables = [sheet for sheet in sheets if _has_table(sheet)]
    if len(tables) > 1:
        names = ", ".join(sheet.title for sheet in tables)
        raise InputError(f"{origin} has several sheets ({names}). Give --{options.prefix}sheet.")
    return (tables or sheets)[0]


def _has_table(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=100, values_only=True)
    return any(sum(cell is not None for cell in row) > 1 for row in rows)


def _rows(origin: str, sheet: Any) -> dict[int, list[str]]:
    """The filled rows by their numbers."""
    rows, width = {}, 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.check_count(origin, number, limits.MAX_DOCUMENT_ITEMS, "rows")
        cells = [_spelling(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[number], width = cells, max(width, len(cells))
            limits.check_count(origin, width * len(rows), limits.MAX_DOCUMENT_ITEMS, "cells")
    return rows


def _spelling(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip().removesuffix(" 00:00:00")
