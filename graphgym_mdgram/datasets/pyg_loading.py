"""Building one of PyG's datasets, whose constructor may download it."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from torch_geometric.data import Dataset

from graphgym_mdgram.datasets.download import retrying
from graphgym_mdgram.datasets.pickles import safe_loading
from graphgym_mdgram.errors import InputError

T = TypeVar("T")


class _DownloadError(Exception):
    """PyG fetches with urllib, fsspec and aiohttp, whose own errors share no base."""


def load_from_pyg(folder: Path, build: Callable[[], T]) -> T:
    """Call ``build`` so that its files under ``folder`` run no code, and its download retries."""
    try:
        with safe_loading(folder):
            return retrying(lambda: _attempt(folder, build), (_DownloadError,))
    except _DownloadError as error:
        raise InputError(f"Cannot download a dataset into {folder}: {error}") from error


def _attempt(folder: Path, build: Callable[[], T]) -> T:
    before = set(folder.glob("**/raw/*"))
    try:
        return build()
    except BaseException as error:
        dataset = _downloading(error)
        if dataset is None:
            raise
        for path in set(folder.glob("**/raw/*")) - before:  # PyG takes a partial file for whole
            if path.is_file() and path.parent.resolve() == Path(dataset.raw_dir).resolve():
                path.unlink()
        if isinstance(error, KeyboardInterrupt):
            raise
        raise _DownloadError(repr(error)) from error


def _downloading(error: BaseException) -> Dataset | None:
    """The dataset in whose ``download`` method the error arose, if any."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        owner = frame.f_locals.get("self") if frame.f_code.co_name == "download" else None
        if isinstance(owner, Dataset):
            return owner
    return None
