"""Which format a file has: the one that its first bytes or its name declare, or else text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.formats.streams import Content, unpacked
from graphgym_mdgram.io.options import TableOptions

_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0",
    "matrix market": rb"%%MatrixMarket",
    "xml": rb"\s*<(?:\?xml|graphml|gexf)",
    "pajek": rb"(?i)(?:\s*%.*\n)*\s*\*(?:vertices|network)\s",
    "gml": rb"(?:\s*(?:Creator|Version|#).*\n)*\s*graph\s*\[",
    "json": rb'\s*(?:\[\s*)?\{\s*"',
}
_SUFFIXES = {
    "npy": (".npy",),
    "npz": (".npz",),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather"),
    "workbook": (".xlsx", ".xlsm"),
    "xml": (".graphml", ".gexf", ".xml"),
    "gml": (".gml",),
    "json": (".json", ".jsonl", ".ndjson"),
}
_UNREAD = (
    ".xls",
    ".xlsb",
    ".ods",
    ".dot",
    ".gv",
    ".mat",
    ".h5",
    ".pkl",
    ".pickle",
    ".gpickle",
    ".pt",
)
_TITLE_LINES = 200


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[tuple[Content, str]]:
    """The file's content and format."""
    with unpacked(Path(path)) as content:
        if content.suffix in _UNREAD:
            raise InputError(f"{path}: {content.suffix} files are not read. Save it as CSV UTF-8.")
        head = content.head.removeprefix(b"\xef\xbb\xbf")
        signed = (name for name, signature in _SIGNATURES.items() if re.match(signature, head))
        named = (name for name, suffixes in _SUFFIXES.items() if content.suffix in suffixes)
        yield content, next(signed, None) or next(named, "text")


def read_content(content: Content, form: str, options: TableOptions, of_nodes: bool) -> Any:
    """Text, a table, a DataFrame, a matrix, a network, or the values of a JSON file."""
    max_rows = limits.MAX_NODES if of_nodes else limits.MAX_ROWS
    max_entries = limits.MAX_CELLS if of_nodes else limits.MAX_ROWS
    if form == "text":
        content.check(limits.MAX_BYTES, max_rows + _TITLE_LINES, "lines", b"\n", b"\r")
        return content.text(options.encoding)

    # Imported only now, since a plain table should not wait for them.
    from graphgym_mdgram.io.formats import arrays, networks, records, workbooks

    match form:
        case "npy":
            return arrays.read_npy(content)
        case "npz":
            return arrays.read_npz(content, max_entries)
        case "matrix market":
            return arrays.read_matrix_market(content, max_entries)
        case "parquet":
            return records.read_parquet(content, max_rows)
        case "arrow":
            return records.read_arrow(content, max_rows)
        case "json":
            value = records.read_json(content, options.encoding)
            return value if of_nodes else networks.from_json(content.origin, value)
        case "xml":
            return networks.read_xml(content)
        case "gml":
            return networks.read_gml(content, options.encoding)
        case "pajek":
            return networks.read_pajek(content, options.encoding)
        case _:
            usual = workbooks.NODE_SHEETS if of_nodes else workbooks.EDGE_SHEETS
            return workbooks.read_workbook(content, options, usual)
