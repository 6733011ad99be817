"""NumPy's, SciPy's and Matrix Market's files. Sizes are checked before anything is loaded."""

import io
import math
from typing import IO

import numpy as np
import scipy.sparse

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.formats.streams import Content, complaints
from graphgym_mdgram.io.table import Matrix

_NUMPY = "a NumPy file of numbers or text"


def read_npy(content: Content) -> np.ndarray:
    with complaints(content.origin, _NUMPY):
        _check_array(content.origin, content.stream)
        content.stream.seek(0)
        return np.lib.format.read_array(content.stream, allow_pickle=False)


def read_npz(content: Content, max_entries: int) -> Matrix:
    with complaints(content.origin, _NUMPY), np.load(content.stream) as archive:
        sizes, total = {}, 0
        for member in archive.zip.infolist():
            total += member.file_size
            limits.check_count(content.origin, total, limits.MAX_BYTES, "bytes, unpacked")
            with archive.zip.open(member) as stream:
                sizes[member.filename] = _check_array(content.origin, stream)
        if "format" in archive:
            limits.check_count(content.origin, sizes["data.npy"], max_entries, "entries")
            content.stream.seek(0)
            matrix = scipy.sparse.load_npz(content.stream)
            if hasattr(matrix, "check_format"):  # SciPy's compiled loops trust the indices
                matrix.check_format()
            return matrix
        if len(archive.files) == 1:
            return archive[archive.files[0]]
    raise InputError(f"{content.origin} must hold one array or sparse matrix, not {list(sizes)}.")


def _check_array(origin: str, stream: IO[bytes]) -> int:
    """The number of cells that the header announces."""
    npy = np.lib.format
    oldest = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if oldest else npy.read_array_header_2_0)(stream)
    cells = math.prod(shape)
    limits.check_count(origin, cells, limits.MAX_CELLS, "cells")
    limits.check_count(origin, cells * dtype.itemsize, limits.MAX_BYTES, "bytes, unpacked")
    if len(shape) == 2 and 2 in shape:
        limits.check_count(origin, max(shape), limits.MAX_ROWS, "rows")
    return cells


def read_matrix_market(content: Content, max_entries: int) -> Matrix:
    import scipy.io

    content.check(limits.MAX_BYTES, limits.MAX_CELLS, "lines", b"\n")
    with complaints(content.origin, "a Matrix Market file"):
        data = content.stream.read().removeprefix(b"\xef\xbb\xbf")
        rows, columns, entries, layout, _, symmetry = scipy.io.mminfo(io.BytesIO(data))
        limits.check_size(content.origin, max(rows, columns), 0)
        mirrored = 1 if symmetry == "general" or layout == "array" else 2
        limit = limits.MAX_CELLS if layout == "array" else max_entries
        limits.check_count(content.origin, entries * mirrored, limit, "entries")
        return scipy.io.mmread(io.BytesIO(data))
