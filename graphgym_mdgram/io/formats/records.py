"""Files of typed records: Parquet, Arrow and JSON."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.formats.streams import Content, complaints


def read_parquet(content: Content, max_rows: int) -> pd.DataFrame:
    import pyarrow.parquet

    with complaints(content.origin, "a Parquet file"):
        file = pyarrow.parquet.ParquetFile(content.stream)
        groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
        cells = sum(chunk.num_values for chunk in chunks)
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        _check(content.origin, file.metadata.num_rows, max_rows, cells, size)
        return file.read().to_pandas()


def read_arrow(content: Content, max_rows: int) -> pd.DataFrame:
    with complaints(content.origin, "an Arrow or Feather file"):
        file, batches, rows, size = pa.ipc.open_file(content.stream), [], 0, 0
        for number in range(file.num_record_batches):
            batches.append(file.get_batch(number))
            rows, size = rows + len(batches[-1]), size + batches[-1].nbytes
            _check(content.origin, rows, max_rows, rows * len(file.schema), size)
        return pa.Table.from_batches(batches, file.schema).to_pandas()


def _check(origin: str, rows: int, max_rows: int, cells: int, size: int) -> None:
    limits.check_count(origin, rows, max_rows, "rows")
    limits.check_count(origin, cells, limits.MAX_CELLS, "cells")
    limits.check_count(origin, size, limits.MAX_BYTES, "bytes, unpacked")


def _as_records(value: Any) -> Any:
    """The rows of what pandas writes as ``split`` or ``table``."""
    if isinstance(value, dict) and value.keys() - {"index"} == {"columns", "data"}:
        return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    is_table = isinstance(value, dict) and value.keys() == {"schema", "data"}
    return value["data"] if is_table else value


def read_json(content: Content, encoding: str | None) -> Any:
    """The file's one value, or the list of the values on its lines."""
    content.check_document(b"{", b"[", b"\n")
    content.check(limits.MAX_DOCUMENT_BYTES, limits.MAX_ROWS, "values", b",")
    text, decoder = content.text(encoding), json.JSONDecoder()
    values, position = [], 0
    with complaints(content.origin, "JSON"):
        while True:
            while position < len(text) and text[position].isspace():
                position += 1
            if position == len(text):
                break
            value, position = decoder.raw_decode(text, position)
            values.append(_as_records(value))
    if not values:
        raise InputError(f"{content.origin} has no rows.")
    one_record = content.suffix in (".jsonl", ".ndjson") and isinstance(values[0], dict)
    return values if len(values) > 1 or one_record else values[0]
