"""Delimited text: finding the separator, and reading every cell as it is spelled."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.table import NUMBER, TEXT, Table

MAX_BYTES = 2**31 - 1
_SAMPLE_LINES = 200
_MARKS = ("#", "%")
_COMMENT = r"[#%]+(?:\s.*)?"  # a mark and a space; `#tag` may be an id
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


def read_text(path: Path, delimiter: str | None, max_rows: int) -> Table:
    text = _decode(path, max_rows)
    sample = [line.strip(" ") for line in text[: 2**20].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]]
    sample = [line for line in sample if line.strip() and not re.fullmatch(_COMMENT, line)]
    if not sample:
        raise InputError(f"{path} has no rows.")
    delimiter = _NAMED.get(delimiter, delimiter) if delimiter else _sniff(path, sample)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\n\r':
        raise InputError(f"The delimiter must be one character, tab or space, not '{delimiter}'.")
    if delimiter == " ":
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", text))
    elif any(f'{delimiter} "' in line for line in sample):
        text = text.replace(f'{delimiter} "', f'{delimiter}"')
    if re.search(r'(?m)^[#%].*"', text[: 2**16]):  # a quote in a comment must not open a field
        text = re.sub(r"(?m)^[#%]+[ \t].*$", "#", text)
    content = text.encode()
    del text
    return _parse(path, content, delimiter, _shape(sample, delimiter)[0])


def _decode(path: Path, max_rows: int) -> str:
    """The file's text, decompressed if its name says so, with every line ended by ``\\n``."""
    chunks, size, lines = [], 0, 0
    try:
        with pa.input_stream(path) as stream:
            while chunk := stream.read(2**24):
                chunks.append(chunk)
                size, lines = size + len(chunk), lines + chunk.count(b"\n")
                if size > MAX_BYTES or lines > max_rows + _SAMPLE_LINES:
                    raise InputError(f"{path} is past the limits of {max_rows:,} rows and 2 GB.")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    content = b"".join(chunks)
    del chunks
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as CSV UTF-8.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path}, line {line}: a NUL byte, so not UTF-8 text. Save it as CSV UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _shape(sample: list[str], delimiter: str) -> tuple[int, float]:
    """The usual number of fields, and the share of lines that have it."""
    lines = [" ".join(line.split()) for line in sample] if delimiter == " " else sample
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a quote that never closes; parsing names its line
        rows = [line.split(delimiter) for line in lines]
    counts = Counter(len(row) for row in rows if len(row) > 1)
    width, count = counts.most_common(1)[0] if counts else (1, 0)
    return width, count / len(rows)


def _sniff(path: Path, sample: list[str]) -> str:
    shares = {delimiter: _shape(sample, delimiter)[1] for delimiter in "\t;,|"}
    best = max(shares.values())
    tied = [delimiter for delimiter, share in shares.items() if share == best]
    if best >= 0.5 and tied[0] == "\t":
        return "\t"
    spaced_numbers = all(re.fullmatch(rf"{NUMBER}(?:\s+{NUMBER})+", line) for line in sample[1:])
    if (spaced_numbers and len(sample) > 1) or best < min(0.5, _shape(sample, " ")[1]):
        return " "
    if best == 0:
        raise InputError(f"{path} has one column only. Its first row is '{sample[0][:60]}'.")
    decimal_commas = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in sample)
    if len(tied) > 1 and not (tied[:2] == [";", ","] and decimal_commas):
        raise InputError(
            f"{path} could be separated by '{tied[0]}' or by '{tied[1]}'. Give --delimiter."
        )
    return tied[0]


def _parse(path: Path, content: bytes, delimiter: str, width: int) -> Table:
    misfits: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits[row.number] = row.text
        return "skip" if len(misfits) < 10**6 else "error"

    names = [str(column) for column in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content + b"\n" * (not content.endswith(b"\n"))),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**24, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is not a table of {width} columns: {error}") from error
    starts = _line_numbers(path, content, delimiter, len(cells) + len(misfits))
    fitting = np.delete(starts, [number - 1 for number in misfits])
    cells = pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], names)
    frame = cells.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(width), axis=1)
    frame = frame.set_axis(fitting)
    marked, blank = frame[0].str.startswith(_MARKS), (frame == "").all(axis=1)
    if marked.any():
        # Among numbers, `#3,4` and `#from,to` are comments too, but `#N/A,4` is an edge.
        numeric = frame[0][~marked & ~blank].iloc[1:].str.fullmatch(NUMBER)
        odd_id = frame[width - 1].str.fullmatch(NUMBER) & frame[0].str.match(r".\D")
        plain = marked & ~odd_id & (len(numeric) > 0 and bool(numeric.all()))
        marked = plain | frame[0].str.fullmatch(_COMMENT)
    if (marked | blank).any():
        frame = frame[~(marked | blank)]
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    table = Table(str(path), frame, None, delimiter)
    for number, line in misfits.items():
        if line.strip(f" \t{delimiter}") and not line.lstrip().startswith(_MARKS):
            if starts[number - 1] > frame.index[0]:
                raise table.error(starts[number - 1], f"expected {width} fields in '{line[:60]}'.")
            table.above.append((starts[number - 1], line))
    return table


def _line_numbers(path: Path, content: bytes, delimiter: str, records: int) -> np.ndarray:
    """The line on which each record starts. Only quoted line breaks make that a search."""
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    if lines == records and content[content.rfind(b"\n", 0, -1) + 1 :].count(b'"') % 2 == 0:
        return np.arange(1, records + 1)
    reader, starts = (
        csv.reader(io.StringIO(content.decode()), delimiter=delimiter, strict=True),
        [1],
    )
    try:
        starts.extend(reader.line_num + 1 for _ in reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {starts[-1]}: a quote is not closed ({error}).") from error
    return np.array(starts[:records])
