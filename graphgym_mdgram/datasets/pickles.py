"""Letting PyG load a dataset without running code from its files."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from graphgym_mdgram.errors import InputError

_HARMLESS = {
    "builtins": {"list", "object"},
    "__builtin__": {"list", "object"},
    "collections": {"defaultdict"},
    "copy_reg": {"_reconstructor"},
    "numpy": {"dtype", "ndarray"},
    "numpy.core.multiarray": {"_reconstruct"},
    "numpy._core.multiarray": {"_reconstruct"},
    "scipy.sparse.csr": {"csr_matrix"},
    "scipy.sparse._csr": {"csr_matrix"},
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _HARMLESS.get(module, ()):
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        return super().find_class(module, name)


@contextmanager
def safe_loading(folder: Path) -> Iterator[None]:
    """Vet Planetoid's raw pickles under ``folder``, and keep ``torch.load`` to tensors."""
    for path in folder.glob("**/raw/ind.*"):
        if path.suffix != ".index":
            try:
                with path.open("rb") as file:
                    _ArraysOnly(file, encoding="latin1").load()
            except (pickle.UnpicklingError, EOFError) as error:
                raise InputError(f"{path} is not a plain Planetoid file: {error}.") from error
    try:
        with patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="1"):
            yield
    except pickle.UnpicklingError as error:
        raise InputError(f"Delete the processed files in {folder}: {error}") from error
