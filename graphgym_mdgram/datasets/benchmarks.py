"""The field's benchmarks, each one graph: HeaRT's folders, OGB's, and either as one ``.npz``.

OGB's own package is never imported, because importing it checks its version over the network.
"""

import pickle
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.datasets.folders import checked_features
from graphgym_mdgram.errors import InputError, reading
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.splits import EDGE_KEYS, check_disjoint

OGB_SPLITS = {
    "ogbl_citation2": "time",
    "ogbl_collab": "time",
    "ogbl_ddi": "target",
    "ogbl_ppa": "throughput",
    "ogbl_vessel": "spatial",
}
"""The folder of each homogeneous set's official split."""

OGB_WITH_EDGE_TYPES = ("ogbl_biokg", "ogbl_wikikg2")

MAX_NODES = 4_000_000
MAX_EDGES = 32_000_000
"""Higher than for other graphs, so that ogbl-vessel and ogbl-citation2 fit."""
MAX_ARCHIVE_BYTES = 2**32

_HELD_OUT = {"val": "valid", "test": "test"}
"""Our name of each part, and HeaRT's and OGB's."""
_NEGATIVE_KEYS = ("val_neg", "test_neg", "val_hard", "test_hard")

Arrays = dict[str, np.ndarray]
"""As in the ``.npz`` layout, where a pair's two nodes lie along the last axis."""


@dataclass(frozen=True)
class Benchmark:
    """``graph`` has the edges of all parts. ``split`` is empty if none is published."""

    graph: Graph
    split: dict[str, Tensor]


def locate(root: Path, name: str) -> Path | None:
    """The file or folder of the benchmark ``name``, if that is one."""
    path = root / name
    ogb = path.parent / path.name.replace("-", "_")
    if ogb.name in OGB_WITH_EDGE_TYPES:
        raise InputError(f"{name} is heterogeneous, and the methods know one type of edge.")
    if (path / "train_pos.txt").is_file():
        return path
    if ogb.name in OGB_SPLITS and (ogb / "split").is_dir():
        return ogb
    if path.is_dir():  # a domain's folder
        return None
    archive = root / f"{name.removesuffix('.npz')}.npz"
    if archive.is_file():
        return archive
    if ogb.name in OGB_SPLITS:
        raise InputError(
            f"There is no {ogb / 'split'}. Download {path.name} from https://ogb.stanford.edu, "
            f"and unpack it as {ogb}."
        )
    return None


def names_in(root: Path) -> list[str]:
    """The HeaRT folders and the archives in ``root`` and in its folders, for error messages."""
    found = [path.parent for depth in ("*", "*/*") for path in root.glob(f"{depth}/train_pos.txt")]
    for path in (*root.glob("*.npz"), *root.glob("*/*.npz")):
        if not any(path.parent.glob("graph[0-9]*.npz")):
            found.append(path.with_suffix(""))
    return [path.relative_to(root).as_posix() for path in found]


def files(path: Path) -> list[Path]:
    """All that :func:`read` may open."""
    if path.is_file():
        return [path]
    patterns = ("*.txt", "*.npy", "gnn_feature", "raw/*", "split/*/*.pt")
    return sorted(file for pattern in patterns for file in path.glob(pattern))


def read(path: Path) -> Benchmark:
    """Direction, weights and times are dropped."""
    if path.name in OGB_SPLITS:  # not checked for overlap: in collab a pair may work together again
        return _assemble(path, _read_ogb(path))
    benchmark = _assemble(path, _read_archive(path) if path.is_file() else _read_heart(path))
    if benchmark.split:
        try:
            check_disjoint(benchmark.split)
        except InputError as error:
            raise InputError(f"Cannot use {path}: {error}.") from error
    return benchmark


def _read_archive(path: Path) -> Arrays:
    with reading(path, "an archive written by numpy.savez"), zipfile.ZipFile(path) as members:
        size = sum(member.file_size for member in members.infolist())
    if size > MAX_ARCHIVE_BYTES:
        raise InputError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_ARCHIVE_BYTES:,}.")
    with reading(path, "an archive of numeric arrays"), np.load(path) as archive:
        return dict(archive)


def _read_heart(folder: Path) -> Arrays:
    arrays = {"train": _read_text(folder / "train_pos.txt")}
    for part, theirs in _HELD_OUT.items():
        edges = _read_text(folder / f"{theirs}_pos.txt")
        arrays[part] = edges[edges[:, 0] != edges[:, 1]]  # HeaRT gives self loops no negatives
        if (path := folder / f"{theirs}_neg.txt").exists():
            arrays[f"{part}_neg"] = _read_text(path)
        if (path := folder / f"heart_{theirs}_samples.npy").exists():
            with reading(path, "a numeric array written by numpy.save"):
                arrays[f"{part}_hard"] = np.load(path)
    if (path := folder / "gnn_feature").exists():
        stored = _read_tensors(path)
        with reading(path, "a dictionary with the tensor entity_embedding"):
            arrays["x"] = np.asarray(stored["entity_embedding"])
    return arrays


def _read_text(path: Path) -> np.ndarray:
    with reading(path, "a table of two node numbers a row"):
        return np.loadtxt(path, np.int64, usecols=(0, 1), ndmin=2)


def _read_ogb(folder: Path) -> Arrays:
    from graphgym_mdgram.datasets.sources import read_ogb  # which is slow to import

    split = folder / "split" / OGB_SPLITS[folder.name]
    if (split / "split_dict.pt").exists():
        parts = _read_tensors(split / "split_dict.pt")
    else:
        parts = {path.stem: _read_tensors(path) for path in sorted(split.glob("*.pt"))}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        raw = read_ogb(folder.name, folder.parent, Path(scratch))
        arrays = {"num_nodes": np.array(raw.num_nodes)}
        if "train" not in parts:  # the raw graph holds the training edges alone
            arrays["train"] = np.array(raw.edge_index.T)
        if raw.x is not None:
            arrays["x"] = np.array(raw.x)
    with reading(split, "an OGB split with valid.pt and test.pt"):
        if "train" in parts:
            arrays["train"] = _ogb_pairs(parts["train"], "")
        for part, theirs in _HELD_OUT.items():
            arrays[part] = _ogb_pairs(parts[theirs], "")
            arrays[f"{part}_neg"] = _ogb_pairs(parts[theirs], "_neg")
    return arrays


def _ogb_pairs(part: dict[str, Any], suffix: str) -> np.ndarray:
    """Most sets list pairs. In citation2, each source has a target and its own negative ones."""
    if "edge" in part:
        return np.asarray(part[f"edge{suffix}"])
    source, target = np.asarray(part["source_node"]), np.asarray(part[f"target_node{suffix}"])
    return np.stack([np.broadcast_to(source, target.T.shape).T, target], axis=-1)


def _read_tensors(path: Path) -> dict[str, Any]:
    """A dictionary of tensors and arrays from ``torch.save``. No other class is ever built."""
    rebuild = np.zeros(0).__reduce__()[0]
    numbers = {type(np.dtype(code)) for code in np.typecodes["AllInteger"] + "fd"}
    allowed: list[Any] = [np.ndarray, np.dtype, *numbers, rebuild]
    allowed.append((rebuild, "numpy.core.multiarray._reconstruct"))  # its name before NumPy 2
    try:
        with torch.serialization.safe_globals(allowed):
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or holds more than tensors and arrays. Nothing in it was run."
        ) from error
    if not isinstance(stored, dict):
        raise InputError(f"{path} does not hold a dictionary of tensors.")
    return stored


def _assemble(path: Path, arrays: Arrays) -> Benchmark:
    edge_keys = ("edges",) if "edges" in arrays else EDGE_KEYS
    if not arrays.keys() >= {*edge_keys}:
        raise InputError(f"{path} must hold the array edges, or train, val and test.")
    pairs = {key: _pairs(path, key, arrays[key]) for key in edge_keys}
    if "train" in pairs:
        for key in (key for key in _NEGATIVE_KEYS if key in arrays):
            pairs[key] = _pairs(path, key, arrays[key], pairs[key.partition("_")[0]].size(1))
    num_nodes = _count_nodes(path, arrays, 1 + max(int(part.max()) for part in pairs.values()))
    edges = torch.cat([pairs[key] for key in edge_keys], dim=1)
    if num_nodes > MAX_NODES or edges.size(1) > MAX_EDGES:
        raise InputError(
            f"{path} has {num_nodes:,} nodes and {edges.size(1):,} edges; "
            f"a benchmark's limits are {MAX_NODES:,} and {MAX_EDGES:,}."
        )
    x = checked_features(arrays["x"], path, num_nodes) if "x" in arrays else None
    return Benchmark(Graph(num_nodes, canonical(edges), x), pairs if "train" in pairs else {})


def _pairs(path: Path, key: str, array: np.ndarray, num_positives: int | None = None) -> Tensor:
    """``[2, P]``. The negatives of ``num_positives`` edges may also be ``[2, P, K]``."""
    per_edge = array.ndim == 3 and len(array) == num_positives
    if array.dtype.kind not in "iu" or not (array.ndim == 2 or per_edge) or array.shape[-1] != 2:
        shapes = "E x 2" if num_positives is None else f"E x 2 or {num_positives} x K x 2"
        raise InputError(
            f"{path}: {key} must be {shapes} node numbers, not {array.shape} of {array.dtype}."
        )
    if array.size == 0 or array.min() < 0:
        raise InputError(f"{path}: {key} is empty, or holds a negative node number.")
    return torch.from_numpy(np.ascontiguousarray(np.moveaxis(array, -1, 0), dtype=np.int64))


def _count_nodes(path: Path, arrays: Arrays, at_least: int) -> int:
    if "num_nodes" not in arrays:
        return max((at_least, *arrays["x"].shape[:1])) if "x" in arrays else at_least
    with reading(path, "a benchmark whose num_nodes is one number"):
        num_nodes = int(arrays["num_nodes"].item())
    if num_nodes < at_least:
        raise InputError(f"{path} has {num_nodes:,} nodes, but names the node {at_least - 1:,}.")
    return num_nodes
