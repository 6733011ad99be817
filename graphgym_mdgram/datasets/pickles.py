"""Letting PyG load a dataset without running code from its files.

PyG's datasets unpickle what they have just downloaded, through ``pickle``, NumPy, pandas and
PyTorch. Every one of those asks Python for the classes that a file names, which raises an audit
event (PEP 578). Refusing there covers any reader, and any file whenever it arrived.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from torch.serialization import safe_globals
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage

from graphgym_mdgram.environment import environment
from graphgym_mdgram.errors import InputError

_BUILTINS = {"dict", "frozenset", "list", "object", "set"}
_SPARSE = {"coo", "csc", "csr"}
_HARMLESS = {
    "builtins": _BUILTINS,
    "__builtin__": _BUILTINS,
    "_codecs": {"encode"},  # how protocol 2 stores bytes
    "collections": {"OrderedDict", "defaultdict"},
    "copy_reg": {"_reconstructor"},
    "copyreg": {"_reconstructor"},
    "numpy": {"dtype", "ndarray"},
    "numpy.core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy.core.numeric": {"_frombuffer"},
    "numpy._core.numeric": {"_frombuffer"},
    **{f"scipy.sparse.{kind}": {f"{kind}_matrix"} for kind in _SPARSE},
    **{f"scipy.sparse._{kind}": {f"{kind}_matrix"} for kind in _SPARSE},
}
"""The names that containers and arrays are rebuilt from, by module."""

_PARTS_OF_DATA = [DataEdgeAttr, DataTensorAttr, GlobalStorage]
"""What ``torch.load`` needs for a whole ``Data``, as OGB's processed files hold."""

_TENSORS_ONLY = {"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "0"}

_guarded = ContextVar("guarded", default=False)


def _refuse_code(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "pickle.find_class" and _guarded.get():
        module, name = arguments
        if name not in _HARMLESS.get(module, ()):
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
    elif event == "exec" and _guarded.get():  # some of PyG's datasets parse text with eval()
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("torch_geometric.datasets."):
            raise pickle.UnpicklingError(f"{caller} would run its text as Python")


@cache
def _install_guard() -> None:
    """Python cannot remove an audit hook, so there is one, and it is idle outside the block."""
    sys.addaudithook(_refuse_code)


@contextmanager
def safe_loading(folder: Path) -> Iterator[None]:
    """Here, files can hold containers, arrays, tensors and PyG's ``Data``, and nothing else."""
    _install_guard()
    token = _guarded.set(True)
    try:
        with environment(_TENSORS_ONLY), safe_globals(_PARTS_OF_DATA):
            yield
    except (pickle.UnpicklingError, EOFError) as error:
        raise InputError(
            f"A file in {folder} is not plain data: {error.__cause__ or error}. "
            "Nothing in it was run. Delete the dataset's files to fetch them again."
        ) from error
    finally:
        _guarded.reset(token)
