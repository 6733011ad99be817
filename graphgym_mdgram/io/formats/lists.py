"""NetworkX's text formats: adjacency lists, and edge lists with a dict on each line."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.names import is_node_name
from graphgym_mdgram.io.formats.delimited import COMMENTS_SKIPPED, sample_lines
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.table import TEXT, Table, matching

_WITH_DICT = r"\s*(?P<source>[^\s,]+)[\s,]+(?P<target>[^\s,]+)[\s,]+(?P<attributes>\{.*\})\s*"
_VALUE = r"""(?:np\.\w+\()?['"]?(?P<value>[^'",)}]*)"""


def has_dicts(text: str) -> bool:
    sample = sample_lines(text)
    return bool(sample) and all(re.fullmatch(_WITH_DICT, line) for line in sample)


def has_lists(text: str) -> bool:
    """Whether NetworkX's two comments start the text, or each line is ``node: neighbours``."""
    sample = sample_lines(text)
    with_colons = len(sample) > 1 and all(re.match(r"[^\s,;:]+:(?: |$)", line) for line in sample)
    return with_colons or re.match(r"#.*\n# GMT ", text) is not None


def read_with_dicts(origin: str, text: str) -> Table:
    """Each key becomes a column. Nothing is evaluated."""
    table = _lines(origin, text)
    lines = table.frame[0]
    odd = ~matching(lines, _WITH_DICT)
    if odd.any():
        raise table.error(lines.index[odd.argmax()], "expected two node ids and a dict.")
    parts = _extract(lines, _WITH_DICT)
    dicts = parts.pop("attributes")
    keys = (
        key for own in dicts.drop_duplicates().head(1000) for key in re.findall(r"'(\w+)':", own)
    )
    columns = {key: _extract(dicts, f"'{key}': {_VALUE}")["value"] for key in dict.fromkeys(keys)}
    frame = pd.concat([*parts.values(), *columns.values()], axis=1, ignore_index=True).fillna("")
    return Table(origin, frame, ["", "", *columns], " ", skipped=table.skipped)


def read_lists(origin: str, text: str, options: ReadOptions) -> Table:
    """A node in the first column, and the list of its neighbours in the second."""
    table, delimiter = _lines(origin, text), options.delimiter
    sample = "".join(sample_lines(text)[1:])
    delimiter = delimiter or next((mark for mark in "\t,;|" if mark in sample), " ")
    spaced = delimiter == " " or not any(map(str.isalpha, sample))  # a name may have spaces
    marks = re.escape(delimiter) + (r"\s,;|" if spaced else ",;|")
    between = rf"\s*(?:(?:[{marks}]|:(?=\s|$))\s*)+"
    limits.check_count(origin, text.count(delimiter), limits.MAX_ROWS, "edges")
    rows = [re.split(between, line.replace('"', "").strip(delimiter)) for line in table.frame[0]]
    nodes = pd.array([row[0] for row in rows], TEXT)
    frame = pd.DataFrame({0: nodes, 1: [row[1:] for row in rows]}, table.frame.index)
    header = options.header
    if header is None:
        header = (
            bool(rows)
            and is_node_name(rows[0][0])
            and not any(rows[0][0] in row for row in rows[1:])
        )
    names = [*rows[0], ""][:2] if header and rows else []
    return Table(origin, frame.iloc[int(header) :], names, delimiter, skipped=table.skipped)


def _lines(origin: str, text: str) -> Table:
    lines = pc.utf8_trim_whitespace(
        pc.split_pattern(pa.array([text], pa.large_string()), "\n")[0].values
    )
    cells = pd.Series(lines, np.arange(1, len(lines) + 1), TEXT)
    table = Table(origin, cells[cells != ""].to_frame(0), [], " ")
    return table.without(matching(table.frame[0], r"#.*|%(?:\s.*)?"), COMMENTS_SKIPPED)


def _extract(text: pd.Series, pattern: str) -> dict[str, pd.Series]:
    found = pc.extract_regex(pa.array(text.array), pattern)
    return {
        field.name: pd.Series(pc.struct_field(found, field.name), text.index, TEXT)
        for field in found.type
    }
