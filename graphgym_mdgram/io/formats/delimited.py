"""Delimited text: finding the separator, and reading every cell as it is spelled.

DuckDB's sniffer knows no spaces and takes any first row of words for a header, and CleverCSV's
splits addresses at their colons. So the separator is chosen here, and Arrow does the parsing.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.numbers import NUMBER
from graphgym_mdgram.io.options import TableOptions
from graphgym_mdgram.io.table import TEXT, Table, matching

COMMENTS_SKIPPED = "comment lines skipped"
COMMENT_MARKS = ("#", "%")
NO_DELIMITER = "\x1f"
"""Reads each line as one cell."""

_SAMPLE_LINES = 200
_SAMPLE_BYTES = 2**21
_MAX_MISFITS = 10**6
_MAX_COLUMNS = 100_000
_BLOCK_BYTES = 2**20
_REST_OF_QUOTED = r'(?:[^"]++|"")*+"'
_PROSE = r"[#%]+(?:[ \t].*)?"  # a mark and a space; `#tag` may be an id
_TUPLE = r"\[?[(\[][^()\[\]]*,[^()\[\]]*[)\]]"


def read_delimited(origin: str, text: str, options: TableOptions) -> Table:
    """The table's header is left undecided."""
    sample = sample_lines(text)
    if not sample:
        raise InputError(f"{origin} has no rows.")
    if all(re.fullmatch(rf"(?:{_TUPLE},? ?)+\]?", line) for line in sample):
        text = _without_brackets(text)
        sample = sample_lines(text)
    delimiter = options.delimiter or _sniff(origin, sample, options.prefix)
    if delimiter == "::":
        text, delimiter = text.replace("::", NO_DELIMITER), NO_DELIMITER
        sample = sample_lines(text)
    elif delimiter == "\t" and " " in text and _mixes_tabs_and_spaces(sample):
        text = re.sub(r" (?<=\d ) *(?=[-+\d])", "\t", text)
        sample = sample_lines(text)
    width = _shape(sample, delimiter)[0]
    limits.check_count(origin, width, _MAX_COLUMNS, "columns")
    comments, body, first_line = _split_off_comments(text, delimiter, width)
    if delimiter == " ":
        body = single_spaced(body)
    elif any(f'{delimiter} "' in line for line in sample):
        body = body.replace(f'{delimiter} "', f'{delimiter}"')
    table = _parse(origin, body, delimiter, width, first_line)
    return replace(table, comments=[*comments, *table.comments]).skipping(
        COMMENTS_SKIPPED, len(comments)
    )


def sample_lines(text: str) -> list[str]:
    """The first lines that are neither empty nor comments, with quoted fields made short."""
    comments = re.match(rf"(?: *(?:{_PROSE})?\n)*+", text)
    start = comments.end() if comments else 0
    head = text[start : start + _SAMPLE_BYTES]
    cut = len(head) == _SAMPLE_BYTES
    if '"' in head:
        head = re.sub(rf'"(?<![^\s,;|:]"){_REST_OF_QUOTED}', '""', head + '"' * cut)
    lines = head.split("\n", _SAMPLE_LINES)
    lines = lines[:-1] if len(lines) > 1 and (cut or len(lines) > _SAMPLE_LINES) else lines
    filled = [line.strip(" ") for line in lines if line.strip()]
    return [line for line in filled if not re.fullmatch(_PROSE, line)]


def split_fields(line: str, delimiter: str) -> list[str]:
    """For a few lines only: titles, comments, and headers that do not fit."""
    line, mark = single_spaced(line) if delimiter == " " else line, re.escape(delimiter)
    cells = re.findall(rf'("{_REST_OF_QUOTED}|[^{mark}]*){mark}', line + delimiter)
    return [cell.strip().strip('"') for cell in cells]


def single_spaced(text: str) -> str:
    """One space between fields, and none at the ends of lines."""
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


def _without_brackets(text: str) -> str:
    """``(1, 'a')``, as Python prints pairs, to ``1, "a"``."""
    text = re.sub(r"(?<=[)\]]), ?(?=[(\[])", "\n", text)
    text = re.sub(r"(?m)^ *[(\[]+|[)\]]+,? *$", "", text)
    return re.sub(r"""(?m)(?:^|(?<=[, ]))'([^'"\n]*)'(?=,|$)""", r'"\1"', text)


def _split_off_comments(text: str, delimiter: str, width: int) -> tuple[list[str], str, int]:
    """The comments at the top, the rest, and its first line's number.

    They end at a marked line that has the table's shape, since that may be a row or the header.
    """
    comments, start, number = [], 0, 1
    while (end := text.find("\n", start)) >= 0:
        line = text[start:end].strip()
        if line:
            fits = line.count(delimiter) + 1 == width and delimiter != " "
            if not line.startswith(COMMENT_MARKS) or fits:
                break
            if not re.fullmatch(_PROSE, line) and len(line.split()) == width and delimiter == " ":
                break
            comments.append(line)
        start, number = end + 1, number + 1
    return comments, text[start:], number


def _shape(sample: list[str], delimiter: str) -> tuple[int, float]:
    """The usual number of fields, and the share of lines that have it."""
    widths = [len(line.split(None if delimiter == " " else delimiter)) for line in sample]
    counts = Counter(width for width in reversed(widths) if width > 1)  # titles lose ties
    width, count = counts.most_common(1)[0] if counts else (1, 0)
    return width, count / len(sample)


def _spaced_numbers(sample: list[str]) -> bool:
    """Whether all lines but a header are numbers between spaces or tabs."""
    rows = sample[1:]
    return bool(rows) and all(re.fullmatch(rf"{NUMBER}(?:\s+{NUMBER})+", row) for row in rows)


def _mixes_tabs_and_spaces(sample: list[str]) -> bool:
    """Whether a space between two numbers would be a separator too, as in KONECT's files."""
    return _spaced_numbers(sample) and _shape(sample[1:], " ")[1] == 1


def _sniff(origin: str, sample: list[str], prefix: str) -> str:
    if all(re.match(r"\d+::", line) for line in sample):  # MovieLens's
        return "::"
    shares = {delimiter: _shape(sample, delimiter)[1] for delimiter in "\t;,|"}
    best = max(shares.values())
    tied = [delimiter for delimiter, share in shares.items() if share == best]
    spaced = _shape(sample, " ")[1]
    if best >= 0.5 and tied[0] == "\t":
        return " " if best < spaced == 1 else "\t"
    if _spaced_numbers(sample) or best < min(0.5, spaced):
        return " "
    if best == 0:
        raise InputError(f"{origin} has one column only. Its first row is '{sample[0][:60]}'.")
    decimal_commas = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in sample)
    if len(tied) > 1 and not (tied[:2] == [";", ","] and decimal_commas):
        raise InputError(
            f"{origin} could be separated by '{tied[0]}' or by '{tied[1]}'. "
            f"Give --{prefix}delimiter."
        )
    return tied[0]


def _parse(origin: str, text: str, delimiter: str, width: int, first_line: int) -> Table:
    text += "" if text.endswith("\n") else "\n"
    cells, misfits = _arrow_cells(origin, text, delimiter, width)
    starts = _record_lines(origin, text, delimiter, len(cells) + len(misfits), first_line)
    frame = cells.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(width), axis=1)
    frame = frame.set_axis(starts.delete([number - 1 for number in misfits]) if misfits else starts)
    empty = np.flatnonzero(frame[0] == "")
    blank = empty[(frame.iloc[empty] == "").all(axis=1)] if len(empty) else empty
    frame = frame.drop(frame.index[blank]) if len(blank) else frame
    table = Table(origin, frame, None, delimiter)
    if any(mark in text for mark in COMMENT_MARKS):
        table = _without_comment_rows(table)
    if table.frame.empty:
        raise InputError(f"{origin} has no rows.")
    above, comments = [], 0
    for number, line in misfits.items():
        if line.lstrip().startswith(COMMENT_MARKS):
            comments += 1
        elif line.strip(f" \t{delimiter}"):
            if starts[number - 1] > table.frame.index[0]:
                raise misfit_error(table, starts[number - 1], line)
            above.append((starts[number - 1], split_fields(line, delimiter)))
    return replace(table, above=above).skipping(COMMENTS_SKIPPED, comments)


def misfit_error(table: Table, number: int, line: str) -> InputError:
    return table.error(
        number,
        f"expected {table.width} fields in '{line.strip()[:60]}'. "
        "If each row is a node and its neighbours, give --layout lists.",
    )


def _arrow_cells(
    origin: str, text: str, delimiter: str, width: int
) -> tuple[pa.Table, dict[int, str]]:
    """The records that have ``width`` fields, and the others by their numbers from 1."""
    data = text.encode()
    if len(data) > limits.MAX_CELLS:
        limits.check_count(origin, text.count(delimiter), limits.MAX_CELLS, "cells")
    with suppress(pa.ArrowInvalid):  # small blocks save memory, but a record must fit in one
        return _in_blocks(data, delimiter, width, _BLOCK_BYTES)
    try:
        return _in_blocks(data, delimiter, width, min(len(data) + 1, limits.MAX_BYTES))
    except pa.ArrowInvalid as error:
        raise InputError(f"{origin} is not a table of {width} columns: {error}") from error


def _in_blocks(
    data: bytes, delimiter: str, width: int, block_bytes: int
) -> tuple[pa.Table, dict[int, str]]:
    names = [str(column) for column in range(width)]
    misfits: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits[row.number] = row.text
        return "skip" if len(misfits) < _MAX_MISFITS else "error"

    columns = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=block_bytes, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).columns
    for place, column in enumerate(columns):  # in place, so that the table is never held twice
        trimmed = pc.utf8_trim_whitespace(column)
        columns[place] = column if trimmed.equals(column) else trimmed
    return pa.table(columns, names), misfits


def _record_lines(origin: str, text: str, delimiter: str, records: int, first: int) -> pd.Index:
    """The line on which each record starts. Only quoted line breaks make that a search."""
    lines = pd.RangeIndex(first, first + text.count("\n"))
    if len(lines) == records and text[text.rfind("\n", 0, -1) + 1 :].count('"') % 2 == 0:
        return lines
    continued: list[int] = []
    line, position = 0, 0
    opening = rf'"(?<![^\n{re.escape(delimiter)}]")(?:[^"]++|"")*+(?P<closed>" *)?'
    for field in re.finditer(opening, text):
        breaks = field[0].count("\n")
        if breaks:
            line += text.count("\n", position, field.start())
            position = field.start()
            if not field["closed"] or text[field.end()] not in ("\n", delimiter):
                raise InputError(f"{origin}, line {first + line}: a quote is not closed.")
            continued.extend(range(line + 1, line + 1 + breaks))
    return lines.delete(continued)[:records]


def _without_comment_rows(table: Table) -> Table:
    """A marked line with the table's shape is data, unless it cannot be.

    Among numbers, ``#3,4`` and ``#from,to`` are comments, but ``#N/A,4`` is an edge.
    """
    frame = table.frame
    marked = matching(frame[0], "[#%].*")
    if not marked.any():
        return table
    unmarked = replace(table, frame=frame[~marked]).sample(0).drop_duplicates()
    past_headers = unmarked.iloc[len(unmarked) // 2 :]
    at_top = np.logical_and.accumulate(marked)
    first, last = frame[0], frame[table.width - 1]
    if len(past_headers) and matching(past_headers, NUMBER).all():
        odd_id = matching(first, r"[#%]+\s*[^\d\s#%].*") & matching(last, NUMBER) & ~at_top
        comment = marked & ~odd_id
    else:
        comment = matching(first, "[#%]+") & (table.delimiter == " ")
        for place in np.flatnonzero(at_top & matching(first, _PROSE)):
            recurs = (frame.iloc[place + 1 :, :2].isin(table.row(place)[:2])).any(axis=None)
            comment[place] |= not recurs
    above = [table.delimiter.join(table.row(place)) for place in np.flatnonzero(at_top & comment)]
    return replace(table, comments=above).without(comment, COMMENTS_SKIPPED)
