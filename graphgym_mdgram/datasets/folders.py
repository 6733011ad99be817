"""A domain on disk: a folder of ``graph<i>.npz``, ``feats<i>.npy`` and ``split<i>.npz``."""

import re
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError, reading
from graphgym_mdgram.graph.features import standardise
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.splits import EDGE_KEYS
from graphgym_mdgram.io.limits import check_size


def graph_numbers(folder: Path) -> list[str]:
    """The ``<i>`` of every graph in the folder, in numeric order."""
    matches = (re.fullmatch(r"graph(\d+)\.npz", path.name) for path in folder.glob("graph*.npz"))
    return sorted((match[1] for match in matches if match), key=int)


def read_graph(folder: Path, number: str) -> Graph:
    """Every non-zero entry is an edge, whatever its value and direction."""
    path = folder / f"graph{number}.npz"
    with reading(path, "a matrix written by scipy.sparse.save_npz"):
        matrix = scipy.sparse.load_npz(path)
    num_nodes = matrix.shape[0]
    if matrix.shape != (num_nodes, num_nodes):
        raise InputError(f"{path} has shape {matrix.shape}, but an adjacency matrix is square.")
    check_size(path, num_nodes, matrix.nnz // 2)
    edges = canonical(torch.from_numpy(np.stack(matrix.nonzero())))
    features = folder / f"feats{number}.npy"
    x = _read_features(features, num_nodes) if features.exists() else None
    return Graph(num_nodes, edges, x)


def read_split(folder: Path, number: str, num_nodes: int) -> dict[str, Tensor]:
    """The ``train``, ``val``, ``test``, ``test_neg`` and any ``val_neg`` of a published split."""
    path = folder / f"split{number}.npz"
    if not path.exists():
        raise InputError(f"domains.split published needs {path}. Use domains.split random.")
    with (
        reading(path, "an archive of the arrays train, val, test and test_neg"),
        np.load(path) as archive,
    ):
        optional = ["val_neg"] if "val_neg" in archive else []
        parts = {key: archive[key].astype(np.int64) for key in (*EDGE_KEYS, "test_neg", *optional)}
    for key, part in parts.items():
        if part.ndim != 2 or len(part) != 2 or ((part < 0) | (part >= num_nodes)).any():
            raise InputError(f"{path}: {key} must be a 2 x E array of nodes below {num_nodes}.")
    return {key: torch.from_numpy(part) for key, part in parts.items()}


def _read_features(path: Path, num_nodes: int) -> Tensor | None:
    with reading(path, "a numeric array written by numpy.save"):
        x = np.load(path)
    return checked_features(x, path, num_nodes)


def checked_features(x: object, path: Path, num_nodes: int) -> Tensor | None:
    """What ``path`` held, standardised, if it is a finite row for each node."""
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "biuf":
        raise InputError(f"{path} does not hold one array of numbers.")
    if x.ndim not in (1, 2) or len(x) != num_nodes:
        raise InputError(f"{path} has shape {x.shape}, but its graph has {num_nodes} nodes.")
    x = x[:, None] if x.ndim == 1 else x
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise InputError(f"{path} holds {x[row, column]} at row {row}, column {column}.")
    return standardise(x)
