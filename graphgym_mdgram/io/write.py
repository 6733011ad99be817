"""Writing predictions, so that ids stay text in a spreadsheet."""

import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import atomic
from graphgym_mdgram.io.table import TEXT

_FORMULA = "[=+\\-@\t\r]"


def escape(values: pd.Series) -> pd.Series:
    """Put an apostrophe before what would run as a formula, and before what looks so escaped."""
    text = values.astype(TEXT)
    risky = text.str.match(f"'*{_FORMULA}") & ~text.str.fullmatch(r"-\d+(?:\.\d+)?")
    return text.mask(risky.fillna(False), "'" + text) if risky.any() else text


def unescape(text: pd.Series) -> pd.Series:
    return text.str.replace(f"^'('*{_FORMULA})", r"\1", regex=True)


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse before the work is done, not after."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input. Write to another file.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".npy", ".npz"):
        raise InputError(f"Cannot write {path.suffix} files. Use .csv, .tsv, .csv.gz or .parquet.")


def write_links(links: pd.DataFrame, path: Path | None) -> None:
    """CSV on standard output, or the format that the name of ``path`` says."""
    if path and path.suffix.lower() in (".parquet", ".pq"):
        with atomic(path) as draft:
            links.to_parquet(draft, index=False)
        return
    safe = links.assign(source=escape(links["source"]), target=escape(links["target"]))
    separator = "\t" if path and ".tsv" in map(str.lower, path.suffixes) else ","
    style = {"sep": separator, "index": False, "float_format": "%.10g", "lineterminator": "\n"}
    if path is None:
        safe.to_csv(sys.stdout.buffer, **style)
        return
    with atomic(path) as draft:
        safe.to_csv(draft, **style)
