"""Other libraries' tables and tensors as pandas's and NumPy's. None of them is imported."""

import sys
from typing import Any

import pandas as pd
import pyarrow as pa
import scipy.sparse
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.table import Matrix


def is_instance(value: Any, module: str, name: str) -> bool:
    """Whoever holds an object of a library has imported it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def plain(value: Any) -> Any:
    """A tensor as a matrix, a Polars or Arrow table as a DataFrame, anything else as it is."""
    if isinstance(value, Tensor):
        return _matrix(value)
    if is_instance(value, "polars", "LazyFrame"):
        value = value.collect()
    if is_instance(value, "polars", "DataFrame") or is_instance(value, "polars", "Series"):
        value = value.to_arrow()
    if isinstance(value, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return value.to_pandas()
    if hasattr(value, "__arrow_c_stream__") and not isinstance(value, pd.DataFrame | pd.Series):
        return pa.table(value).to_pandas()
    return value


def _matrix(tensor: Tensor) -> Matrix:
    if tensor.is_meta or tensor.is_complex():
        raise InputError(f"A tensor of {tensor.dtype} on {tensor.device} holds no ids or features.")
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.dtype != torch.float64:
        tensor = tensor.float()  # NumPy has no bfloat16
    if tensor.layout == torch.strided or tensor.dim() != 2:
        return tensor.to_dense().numpy()
    entries = tensor.to_sparse_coo().coalesce()
    return scipy.sparse.coo_array(
        (entries.values().numpy(), entries.indices().numpy()), tensor.shape
    )
