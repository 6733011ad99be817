"""From a file of any supported kind to a table, and from that to its id columns."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import scipy.sparse

from graphgym_mdgram.errors import InputError, reading
from graphgym_mdgram.io.header import SOURCE_NAMES, TARGET_NAMES, role, settle_header
from graphgym_mdgram.io.limits import MAX_EDGES, MAX_FEATURE_CELLS, MAX_NODES, check_size
from graphgym_mdgram.io.table import NUMBER, TEXT, Layout, Table
from graphgym_mdgram.io.text import read_text

MAX_EDGE_ROWS = 2 * MAX_EDGES  # both directions

Matrix: TypeAlias = np.ndarray | scipy.sparse.sparray | scipy.sparse.spmatrix


def read_file(
    path: Path, layout: Layout, ends: int, known: pd.Index | None = None
) -> Table | Matrix:
    """``ends`` is 2 for edges or pairs, and 1 for a node table."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    suffix, max_rows = path.suffix.lower(), MAX_EDGE_ROWS if ends == 2 else MAX_NODES
    if suffix in (".xlsx", ".xls", ".ods", ".zip"):
        raise InputError(f"{path}: {suffix} files are not supported. Save it as CSV UTF-8.")
    if suffix in (".npy", ".npz"):
        return _read_array(path)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path, max_rows)
    return settle_header(read_text(path, layout.delimiter, max_rows), layout, ends, known)


def _read_array(path: Path) -> Matrix:
    with reading(path, "a NumPy file of numbers or text"):
        content = np.load(path, mmap_mode="r")
        if isinstance(content, np.ndarray):
            return content
        with content:
            if "format" in content:
                return scipy.sparse.load_npz(path)
            if len(content.files) == 1:
                return content[content.files[0]]
    raise InputError(f"{path} must hold one array or sparse matrix, not {content.files}.")


def _read_parquet(path: Path, max_rows: int) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(path)
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        if rows > max_rows or rows * columns > MAX_FEATURE_CELLS:
            raise InputError(f"{path} is past {max_rows:,} rows or {MAX_FEATURE_CELLS:,} cells.")
        frame = file.read().to_pandas()
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a Parquet file: {error}") from error
    return Table.of(str(path), frame.reset_index() if frame.index.name else frame)


def matrix_edges(origin: str, matrix: Matrix) -> tuple[Table, int]:
    """An adjacency matrix, or an ``E x 2`` or ``2 x E`` array; also any node count."""
    shape, size = matrix.shape, 0
    if len(shape) == 2 and shape[0] == shape[1] and (shape[0] > 2 or scipy.sparse.issparse(matrix)):
        size = shape[0]
        check_size(origin, size, getattr(matrix, "nnz", 0) // 2)
        ends = np.stack(matrix.nonzero(), axis=1)
    elif isinstance(matrix, np.ndarray) and len(shape) == 2 and 2 in shape:
        check_size(origin, 0, max(shape) // 2)
        ends = matrix if shape[1] == 2 else matrix.T
    else:
        raise InputError(f"{origin} has shape {shape}; edges must be E x 2, 2 x E or N x N.")
    return Table.of(origin, pd.DataFrame(ends), named=False), size


def matrix_nodes(origin: str, matrix: Matrix) -> Table:
    """Row ``i`` holds the features of node ``i``."""
    if matrix.ndim not in (1, 2):
        raise InputError(f"{origin} has shape {matrix.shape}; features must be nodes x columns.")
    if matrix.shape[0] > MAX_NODES or np.prod(matrix.shape) > MAX_FEATURE_CELLS:
        raise InputError(f"{origin} is past {MAX_NODES:,} rows or {MAX_FEATURE_CELLS:,} cells.")
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    frame = pd.DataFrame(dense, copy=False).rename_axis("id").reset_index()
    return Table.of(origin, frame, named=False)


def end_columns(table: Table, layout: Layout) -> list[int]:
    """The two columns that hold an edge's ends."""
    if layout.columns is not None:
        columns = [table.find(str(name)) for name in layout.columns]
        if len(set(columns)) != 2 or len(columns) != 2:
            raise InputError(f"Name two different columns of {table.origin}, as SOURCE,TARGET.")
        return columns
    names = table.names or []
    roles = [role(name) if not name.isdecimal() else "" for name in names]
    found = [[i for i, r in enumerate(roles) if r in side] for side in (SOURCE_NAMES, TARGET_NAMES)]
    if all(len(side) == 1 for side in found):
        return [found[0][0], found[1][0]]
    filled = [i for i in range(table.width) if not table.frame[i].head(1000).isin([""]).all()]
    if len(filled) > 2 and names and names[filled[0]] in ("", "Unnamed: 0"):
        filled = filled[1:]  # a DataFrame's index
    if len(filled) < 2:
        raise InputError(f"{table.origin} needs rows with two columns of node ids.")
    head = table.frame.head(1000)[filled].astype(TEXT)
    attributes = all(head[i].str.fullmatch(rf"{NUMBER}|\{{.*|").all() for i in filled[2:])
    steps = pd.to_numeric(head[filled[0]], "coerce").diff()[1:]
    counter = (
        len(filled) > 2 and len(steps) >= 4 and (steps == 1).fillna(False).all()
    )  # row numbers
    if attributes and not counter:
        return filled[:2]
    shown = ", ".join(f"{table.label(i)} ({head[i].iloc[0]})" for i in filled[:12])
    raise InputError(
        f"{table.origin} has several columns that could be an edge's ends: {shown}. "
        "Choose two with --columns (--pairs-columns for pairs)."
    )
