import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import threading
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from tests.io.reading import PATH, edges, read, unordered, weights

TEXT = b"source,target\n1,2\n2,3\n3,10\n"


def table(network):
    return nx.to_pandas_edgelist(network)


def node_link(network, path):
    nodes = [{"id": node} for node in network]
    links = table(network).to_dict("records")
    path.write_text(json.dumps({"directed": network.is_directed(), "nodes": nodes, "links": links}))


TABLES = {
    "csv": lambda g, path: table(g).to_csv(path),
    "tsv": lambda g, path: table(g).to_csv(path, sep="\t", index=False),
    "parquet": lambda g, path: table(g).to_parquet(path),
    "feather": lambda g, path: table(g).to_feather(path),
    "xlsx": lambda g, path: table(g).to_excel(path, startrow=2, startcol=1, index=False),
    "jsonl": lambda g, path: table(g).to_json(path, orient="records", lines=True),
    "records.json": lambda g, path: table(g).to_json(path, orient="records"),
    "columns.json": lambda g, path: table(g).to_json(path),
}
NETWORKS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "json": node_link,
}
ODD_IDS = [
    "007",
    "7",
    "NA",
    "a b",
    "x,y",
    "é",
    "#1",
    "% fat",
    "O'Neil",
    "a;b",
    "=1+1",
    "東京",
    "1.5",
]


@st.composite
def networks(draw, ids=ODD_IDS):
    network = nx.DiGraph() if draw(st.booleans()) else nx.Graph()
    pair = st.lists(st.sampled_from(ids), min_size=2, max_size=2, unique=True)
    for u, v in draw(st.lists(pair, min_size=1, max_size=20)):
        network.add_edge(u, v, weight=draw(st.sampled_from([-2.5, 0.25, 3.0, 40.0])))
    return network


def assert_same(named, network):
    def key(u, v):
        return (u, v) if network.is_directed() else frozenset((u, v))

    expected = {key(u, v): weight for u, v, weight in network.edges(data="weight")}
    assert {key(*pair): weight for pair, weight in weights(named).items()} == expected
    assert set(named.ids) == set(network)


@pytest.mark.parametrize("suffix", TABLES)
@settings(max_examples=10)
@given(network=networks())
def test_tables_come_back_as_they_were_written(tmp_path_factory, suffix, network):
    if suffix == "xlsx":  # openpyxl would write a formula
        network = nx.relabel_nodes(network, {"=1+1": "+1"})
    path = tmp_path_factory.mktemp("table") / f"graph.{suffix}"
    TABLES[suffix](network, path)
    assert_same(read(path, kind="directed" if network.is_directed() else "undirected"), network)


@pytest.mark.parametrize("suffix", NETWORKS)
@settings(max_examples=10)
@given(network=networks())
def test_graph_files_come_back_with_their_kind_and_lone_nodes(tmp_path_factory, suffix, network):
    network.add_node("alone")
    path = tmp_path_factory.mktemp("network") / f"graph.{suffix}"
    NETWORKS[suffix](network, path)
    named = read(path)
    assert_same(named, network)
    assert (named.graph.kind == "directed") == network.is_directed() and named.graph.x is None


@pytest.mark.parametrize("write", [nx.write_edgelist, nx.write_weighted_edgelist, nx.write_pajek])
@settings(max_examples=10)
@given(network=networks(["007", "7", "NA", "é", "x", "n5", "bob"]))
def test_networkx_text_comes_back(tmp_path_factory, write, network):
    path = tmp_path_factory.mktemp("text") / "graph"
    write(network, path)
    kind = "directed" if network.is_directed() else None
    assert_same(read(path, kind=kind, header=False), network)


@pytest.mark.parametrize("name", ["club.adjlist", "club.txt"])
def test_adjacency_lists(tmp_path, name):
    club = nx.karate_club_graph()
    club.add_node(99)
    nx.write_adjlist(club, tmp_path / name)
    named = read(tmp_path / name)
    assert unordered(edges(named)) == unordered(club.edges) and "99" in named.ids


def test_pajek_with_every_kind_of_section(file):
    mixed = '% note\n*Vertices 4\n1 "a b"\n2 "c"\n\n*Arcs\n1 2 2.5\n*Edgeslist\n2 3 4\n'
    named = read(file(mixed, "a.net"))
    assert edges(named) == {("a b", "c"), ("c", "3"), ("3", "c"), ("c", "4"), ("4", "c")}
    assert read(file("*Vertices 3\n*Arcs\n*Edges\n1 2\n", "b.net")).graph.kind == "undirected"
    two_mode = read(file("*Vertices 5 2\n*Edges\n1 3\n4 2\n", "c.net"))
    assert two_mode.graph.num_sources == 2 and edges(two_mode) == {("1", "3"), ("2", "4")}


def test_published_gml_may_repeat_an_edge_and_have_no_labels(file):
    nodes = "".join(f"node [ id {n} ]\n" for n in (1, 2, 3))
    links = "edge [ source 1 target 2 value 2 ]\n" * 2 + "edge [ source 2 target 3 value 1 ]\n"
    named = read(file(f'Creator "x"\ngraph\n[\n{nodes}{links}]\n', "a.gml"))
    assert weights(named) == {("1", "2"): 4, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("matrix", "kind", "expected"),
    [
        ([[0, 2, 0], [2, 0, 3], [0, 3, 0]], "undirected", {("1", "2"): 2, ("2", "3"): 3}),
        ([[0, 2, 0], [0, 0, 0], [0, 3, 0]], "directed", {("1", "2"): 2, ("3", "2"): 3}),
        ([[5, 0, 0], [0, 0, 3]], "two-sided", {("1", "1"): 5, ("2", "3"): 3}),
    ],
)
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
def test_matrix_market_counts_from_one(tmp_path, matrix, kind, expected, form):
    scipy.io.mmwrite(tmp_path / "a.mtx", form(matrix))
    named = read(tmp_path / "a.mtx")
    assert named.graph.kind == kind and weights(named) == expected


def test_arrays(tmp_path):
    array = np.array([[1, 2], [2, 3], [3, 10]])
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "b.npz", edge_index=array.T.astype(float))
    scipy.sparse.save_npz(tmp_path / "c", scipy.sparse.coo_array((np.ones(3), array.T), (12, 12)))
    assert [edges(read(path)) for path in tmp_path.iterdir()] == [PATH] * 3


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
        for name in ("net/README.net", "net/meta.net", "net/out.net"):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


PACKINGS = {
    "CSV.GZ": gzip.compress,
    "csv.Bz2": bz2.compress,
    "csv.xz": lzma.compress,
    "csv.zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "csv.lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "ZIP": lambda data: zipped({"a/e.csv": data, "__MACOSX/a/._e.csv": "x"}),
    "tar.bz2": tarred,
}


@pytest.mark.parametrize("suffix", PACKINGS)
def test_compressed_files_and_standard_input(file, monkeypatch, suffix):
    packed = PACKINGS[suffix](TEXT)
    assert edges(read(file(packed, f"edges.{suffix}"))) == PATH
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert edges(read("-")) == PATH
    with pytest.raises(InputError, match="is not a whole"):
        read(file(packed[:-12] if "tar" not in suffix else packed[:60], f"cut.{suffix}"))


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[TEXT]).start()
    assert edges(read(pipe)) == PATH


def test_one_workbook_holds_the_edges_and_the_nodes(tmp_path):
    links, nodes = pd.DataFrame({"from": [1, 2], "to": [2, 3]}), pd.DataFrame({"id": [1, 2, 3]})
    for name, sheets in {"a.xlsx": ("Nodes", "Edges"), "b.xlsx": ("people", "ties")}.items():
        with pd.ExcelWriter(tmp_path / name) as book:
            nodes.assign(age=[5, 6, 9]).to_excel(book, sheet_name=sheets[0], index=False)
            links.to_excel(book, sheet_name=sheets[1], index=False)
    assert read(tmp_path / "a.xlsx", tmp_path / "a.xlsx").feature_names == ["age"]
    with pytest.raises(InputError, match=r"several sheets \(people, ties\). Give --sheet"):
        read(tmp_path / "b.xlsx")
    assert edges(read(tmp_path / "b.xlsx", sheet="Ties")) == {("1", "2"), ("2", "3")}


def test_what_cannot_be_read_safely_or_at_all_is_named(file, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]]))
    entities = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><graphml/>'
    refused = {
        tmp_path / "objects.npy": "not a NumPy file of numbers",
        tmp_path / "absent.csv": "There is no file",
        file(entities, "a.graphml"): "XML entities",
        file(entities.encode("utf-16"), "b.graphml"): "XML entities",
        file("<graphml><graph>", "c.graphml"): "is not GraphML",
        file('{"source": 1,', "a.json"): "is not JSON",
        file("1,2", "a.xlsx"): "is not an Excel workbook",
        file("1,2", "a.pkl"): "not read",
        file(zipped({"a.csv": TEXT, "b.csv": TEXT}), "two.zip"): "holds 2 files",
    }
    for path, message in refused.items():
        with pytest.raises(InputError, match=message):
            read(path)


def test_every_format_refuses_past_the_limits(file, tmp_path, monkeypatch):
    network = nx.complete_graph(30)
    folder = tmp_path / "large"
    folder.mkdir()
    writers = TABLES | NETWORKS | {"net": nx.write_pajek, "adjlist": nx.write_adjlist}
    for suffix, write in writers.items():
        write(network, folder / f"graph.{suffix}")
    np.savez_compressed(folder / "dense.npz", nx.to_numpy_array(network))
    np.save(folder / "list.npy", np.array(network.edges))
    scipy.sparse.save_npz(folder / "sparse.npz", nx.to_scipy_sparse_array(network))
    scipy.io.mmwrite(folder / "graph.mtx", nx.to_scipy_sparse_array(network))
    (folder / "returns.gz").write_bytes(gzip.compress(b"1,2\r" * 999))
    for name in ("MAX_EDGES", "MAX_ROWS", "MAX_DOCUMENT_ITEMS"):
        monkeypatch.setattr(limits, name, 100)
    for path in folder.iterdir():
        with pytest.raises(InputError, match="past the limit of"):
            read(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    for suffix, pack in PACKINGS.items():
        with pytest.raises(InputError, match="past the limit of 20,000 bytes"):
            read(file(pack(b"1" * 30_000), f"long.{suffix}"))


def test_a_stated_size_is_refused_before_anything_is_loaded(file):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    for huge in (
        file(zipped({"a.npy": header.getvalue()}), "a.npz"),
        file("%%MatrixMarket matrix array real general\n900000 900000\n", "a.mtx"),
        file("*Vertices 1000000000\n", "a.net"),
        scipy.sparse.coo_array((10**9, 10**9)),
    ):
        with pytest.raises(InputError, match="limit"):
            read(huge)
