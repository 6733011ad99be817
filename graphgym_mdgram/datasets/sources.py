"""Large graphs in OGB's, MUSAE's and PyG's layouts, as arrays that may stay on disk."""

import contextlib
import json
import struct
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.csv
import torch_geometric.datasets
from sklearn.preprocessing import MultiLabelBinarizer
from torch_geometric.data import Data, Dataset

from graphgym_mdgram.datasets.pyg_loading import load_from_pyg
from graphgym_mdgram.errors import InputError, reading, unknown

_PLANETOID = ("Cora", "CiteSeer", "PubMed")
_HETEROGENEOUS_OGB = ("ogbl-biokg", "ogbn-mag")
_ZIP_LENGTHS_OFFSET = 26
"""Where a member's header gives the lengths of its name and extra field, which its data follows."""
_MUSAE = "https://github.com/benedekrozemberczki/MUSAE"


class LargeGraph(NamedTuple):
    """``edge_index [2, E]`` may repeat edges, and give them in one direction or both."""

    num_nodes: int
    edge_index: np.ndarray
    x: np.ndarray | None


def read_ogb(name: str, root: Path, scratch: Path) -> LargeGraph:
    """Reads the raw files, since OGB's own loader holds the whole graph in memory."""
    if name in _HETEROGENEOUS_OGB:
        raise InputError(f"{name} is heterogeneous, and a domain has one type of node and edge.")
    folder = root / name.replace("-", "_")
    raw = folder / "raw"
    if (binary := raw / "data.npz").exists():
        with reading(binary, "an OGB archive"), zipfile.ZipFile(binary) as archive:
            featured = "node_feat.npy" in archive.namelist()
            x = _mapped(archive, "node_feat.npy", scratch) if featured else None
            size = int(_mapped(archive, "num_nodes_list.npy", scratch)[0])
            return LargeGraph(size, _mapped(archive, "edge_index.npy", scratch), x)
    if not (raw / "edge.csv.gz").exists():
        raise InputError(
            f"There is no edge.csv.gz or data.npz in {raw}. Download {name} from "
            f"https://ogb.stanford.edu, and unpack it as {folder}."
        )
    features = raw / "node-feat.csv.gz"
    x = _csv(features, np.float32, scratch) if features.exists() else None
    size = int(_csv(raw / "num-node-list.csv.gz", np.int64, scratch)[0, 0])
    return LargeGraph(size, _csv(raw / "edge.csv.gz", np.int64, scratch).T, x)


def _mapped(archive: zipfile.ZipFile, member: str, scratch: Path) -> np.ndarray:
    """Map a stored member in place; a compressed one is first unpacked into ``scratch``."""
    info = archive.getinfo(member)
    if info.compress_type != zipfile.ZIP_STORED:
        return np.load(archive.extract(info, scratch), mmap_mode="r")
    with Path(str(archive.filename)).open("rb") as file:
        file.seek(info.header_offset + _ZIP_LENGTHS_OFFSET)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read(file)
        if dtype.hasobject:
            raise ValueError(f"{member} holds Python objects")
        return np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C")


def _csv(path: Path, dtype: type, scratch: Path) -> np.ndarray:
    """Stream a headerless table of numbers into a file, and map that."""
    copy = scratch / f"{path.name}.bin"
    options = pyarrow.csv.ReadOptions(autogenerate_column_names=True)
    with reading(path, "a table of numbers"), copy.open("wb") as file:
        names = pyarrow.csv.open_csv(path, options).schema.names
        types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, np.dtype(dtype).name))
        for block in pyarrow.csv.open_csv(path, options, convert_options=types):
            np.stack([column.to_numpy() for column in block.columns], axis=1).tofile(file)
    return np.memmap(copy, dtype, "r").reshape(-1, len(names))


def read_musae(name: str, root: Path) -> LargeGraph:
    """From a clone of MUSAE's repository, whose features list the words that each node has."""
    folder = (root if (root / "input").is_dir() else root / "MUSAE") / "input"
    names = [path.stem.removesuffix("_edges") for path in folder.glob("edges/*_edges.csv")]
    if not names:
        raise InputError(f"There are no edges in {folder}. Run: git clone {_MUSAE} {folder.parent}")
    if name not in names:
        raise unknown("MUSAE graph", name, names)
    edges, features = folder / "edges" / f"{name}_edges.csv", folder / "features" / f"{name}.json"
    with reading(edges, "a table of two node numbers a row"):
        edge_index = np.loadtxt(edges, np.int64, delimiter=",", skiprows=1, usecols=(0, 1), ndmin=2)
    with reading(features, "a list of words for each node from 0 on"):
        by_node = json.loads(features.read_bytes())
        words = [by_node[str(node)] for node in range(len(by_node))]
        x = MultiLabelBinarizer(sparse_output=True).fit_transform(words).astype(bool).toarray()
    return LargeGraph(len(x), edge_index.T, x)


def read_pyg(spec: str, root: Path) -> LargeGraph:
    """``Class`` or ``Class:name`` of ``torch_geometric.datasets``, downloaded if missing."""
    kind, *arguments = ("Planetoid", spec) if spec in _PLANETOID else spec.split(":")
    classes = {
        name: value
        for name, value in vars(torch_geometric.datasets).items()
        if isinstance(value, type) and issubclass(value, Dataset)
    }
    if kind not in classes:
        raise unknown("file or dataset", spec, classes)
    folder = root / kind  # in a shared one, a class would load the `cora` that another processed
    try:
        with contextlib.redirect_stdout(sys.stderr):
            data = load_from_pyg(folder, lambda: classes[kind](str(folder), *arguments)[0])
    except InputError:
        raise
    except (TypeError, AssertionError, ValueError) as error:
        raise InputError(f"PyG cannot load {spec}: {error}. Write it as Class:name.") from error
    if not isinstance(data, Data) or data.edge_index is None:
        raise InputError(f"{spec} is not one homogeneous graph.")
    x = None if data.x is None else data.x.to_dense().numpy()
    return LargeGraph(data.num_nodes, data.edge_index.numpy(), x)
