"""Writing predictions, so that text stays text in a spreadsheet."""

import csv
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import atomic, is_stream
from graphgym_mdgram.io.table import TEXT, matching

Cells = TypeVar("Cells", pd.Series, pd.Index)

_FORMULA = "[=+\\-@\t\r]"
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
_PARQUET = (".parquet", ".pq")
_TEXT = r"(?i).*\.(?:csv|tsv|txt)(?:\.(?:gz|bz2|xz|zip))?"


def escape(values: pd.Series) -> pd.Series:
    """Put an apostrophe before what would run as a formula, and before what looks so escaped."""
    text = (values.map(str, na_action="ignore") if values.dtype == object else values).astype(TEXT)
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
    to_stdout = path is None or str(path) in _STANDARD_OUTPUT
    if path and path.suffix.lower() in _PARQUET:
        mixed = [name for name in links if links[name].dtype == object]  # Parquet has one type
        with atomic(path) as draft:
            links.astype(dict.fromkeys(mixed, str)).to_parquet(draft, index=False)
        return
    text = {name: escape(links[name]) for name in links if links[name].dtype.kind not in "biuf"}
    has_returns = any(matching(column, ".*\r.*").any() for column in text.values())
    style = {
        "sep": "\t" if path and ".tsv" in map(str.lower, path.suffixes) else ",",
        "index": False,
        "lineterminator": "\n",
        "quoting": csv.QUOTE_NONNUMERIC if has_returns else csv.QUOTE_MINIMAL,
    }
    if path is None or to_stdout:
        sys.stdout.flush()
        links.assign(**text).to_csv(sys.stdout.buffer, **style)
        sys.stdout.buffer.flush()
        return
    with atomic(path) as draft:
        links.assign(**text).to_csv(draft, **style)
