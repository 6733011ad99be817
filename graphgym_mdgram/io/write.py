"""Writing predictions, so that text stays text in a spreadsheet."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import atomic, is_stream
from graphgym_mdgram.io.table import as_strings, matching

Cells = TypeVar("Cells", pd.Series, pd.Index)

_FORMULA = "[=+\\-@\t\r]"
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
_PARQUET = (".parquet", ".pq")
_TEXT = r"(?i).*\.(?:csv|tsv|txt)(?:\.(?:gz|bz2|xz|zip))?"
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_BLOCK_ROWS = 2**16
_LEAST_WITHOUT_EXPONENT = 1e-4


def escape(values: pd.Series) -> pd.Series:
    """Put an apostrophe before what would run as a formula, and before what looks so escaped."""
    text = as_strings(values)
    risky = matching(text, f"'*{_FORMULA}.*")
    if not risky.any():
        return text
    return text.mask(risky & ~matching(text, r"-\d+(?:\.\d+)?"), "'" + text)


def unescape(text: Cells) -> Cells:
    return text.str.replace(f"^'('*{_FORMULA})", r"\1", regex=True)


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a place or a format for links before the work is done, not after."""
    check_writable(path, inputs)
    known = path.suffix.lower() in ("", *_PARQUET) or re.fullmatch(_TEXT, path.name)
    if not known and not is_stream(path):
        raise InputError(f"Cannot write {path.suffix} files. Use .csv, .tsv, .csv.gz or .parquet.")


def check_writable(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a place that cannot be written to, or that holds one of the inputs."""
    if str(path) in _STANDARD_OUTPUT:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.is_file() and any(
        other and other.exists() and path.samefile(other) for other in inputs
    ):
        raise InputError(f"{path} is also an input. Write to another file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")
    if not is_stream(path):
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        try:
            tempfile.TemporaryDirectory(prefix=".partial-", dir=folder).cleanup()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def write_links(links: pd.DataFrame, path: Path | None) -> None:
    """CSV on standard output, or the format that the name of ``path`` says.

    Scores are printed with every digit that tells them apart, so they keep their order.
    """
    if path is None or str(path) in _STANDARD_OUTPUT:
        sys.stdout.flush()
        _write_text(links, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
    elif path.suffix.lower() in _PARQUET:
        mixed = [name for name in links if links[name].dtype == object]  # Parquet has one type
        with atomic(path) as draft:
            links.astype(dict.fromkeys(mixed, str)).to_parquet(draft, index=False)
    else:
        with atomic(path) as draft, _compressing(draft) as sink:
            _write_text(links, sink, "\t" if ".tsv" in map(str.lower, path.suffixes) else ",")


@contextmanager
def _compressing(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        import zipfile

        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(path.stem, "w", force_zip64=True) as sink,
        ):
            yield sink
    else:
        with import_module(_COMPRESSORS.get(suffix, "io")).open(path, "wb") as sink:
            yield sink


def _write_text(links: pd.DataFrame, sink: IO[bytes], delimiter: str) -> None:
    """What ``to_csv`` writes, far sooner. Arrow's own writer would quote every id."""
    between, newline = (pa.scalar(mark, pa.large_string()) for mark in (delimiter, "\n"))
    sink.write(f"{delimiter.join(links.columns)}\n".encode())
    for start in range(0, len(links), _BLOCK_ROWS):
        block = links.iloc[start : start + _BLOCK_ROWS]
        columns = [_cells(block[name], delimiter) for name in block]
        lines = pc.binary_join_element_wise(*columns, between, null_handling="replace")
        text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), newline)
        sink.write(text[0].as_buffer())
        sink.write(b"\n")


def _floats(numbers: np.ndarray) -> pa.Array:
    """Arrow spells fractions as Python does, but not ``1e-05`` or ``1.0``."""
    sizes = np.abs(numbers, dtype=np.float64)
    others = (sizes < _LEAST_WITHOUT_EXPONENT) | (sizes >= 1)
    cells = pa.array(numbers, from_pandas=True).cast(pa.large_string())
    by_numpy = pa.array(numbers[others].astype(str)).cast(cells.type)
    return pc.replace_with_mask(cells, others, by_numpy)


def _cells(values: pd.Series, delimiter: str) -> pa.Array:
    if values.dtype.kind == "f":
        return _floats(values.to_numpy())
    cells = _one_array(as_strings(values))
    others = ~np.array(pc.ascii_is_alnum(cells).fill_null(True), bool)  # far quicker than a pattern
    if not others.any():
        return cells
    safe = _quoted(escape(values[others]), delimiter)
    return pc.replace_with_mask(cells, others, _one_array(safe))


def _one_array(text: pd.Series) -> pa.Array:
    cells = pa.array(text.array)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _quoted(text: pd.Series, delimiter: str) -> pd.Series:
    needed = matching(text, f'.*[{delimiter}"\n\r].*')
    return text.mask(needed, '"' + text.str.replace('"', '""') + '"') if needed.any() else text
