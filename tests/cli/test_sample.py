"""Small files in each source's real layout. Feature 0 is the node's number."""

import json
import pickle
from collections import defaultdict

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric import datasets
from torch_geometric.data import Data, InMemoryDataset

from graphgym_mdgram.cli.main import main
from graphgym_mdgram.datasets import walks
from graphgym_mdgram.datasets.folders import read_graph
from graphgym_mdgram.graph.adjacency import scipy_adjacency
from tests.helpers import small_graph

GRAPH = small_graph(nodes=600, degree=6)
EDGES, A = GRAPH.edges.numpy(), sp.csr_matrix(scipy_adjacency(GRAPH))
X = np.column_stack([np.arange(600), GRAPH.x]).astype(np.float32)


def ogb_text(raw):
    np.savetxt(raw / "edge.csv.gz", EDGES.T, "%d", ",")
    np.savetxt(raw / "node-feat.csv.gz", X, "%.8g", ",")
    np.savetxt(raw / "num-node-list.csv.gz", [600], "%d")


def ogb_binary(raw, save=np.savez):
    save(raw / "data.npz", edge_index=EDGES, num_nodes_list=[600], num_edges_list=[0], node_feat=X)


def yelp(raw):
    sp.save_npz(raw / "adj_full.npz", A)
    np.save(raw / "feats.npy", X)
    (raw / "class_map.json").write_text(json.dumps({node: [0, 1] for node in range(600)}))
    (raw / "role.json").write_text(json.dumps({"tr": [0], "va": [1], "te": [2]}))


def reddit(raw):
    sp.save_npz(raw / "reddit_graph.npz", A.tocoo())
    np.savez(raw / "reddit_data.npz", feature=X, label=np.zeros(600), node_types=np.ones(600))


def planetoid(raw):
    labels, lists = np.eye(2)[np.arange(600) % 2], defaultdict(list, enumerate(A.tolil().rows))
    for name, part in (("", slice(20)), ("all", slice(550)), ("t", slice(550, 600))):
        (raw / f"ind.cora.{name}x").write_bytes(pickle.dumps(sp.csr_matrix(X[part]), 4))
        (raw / f"ind.cora.{name}y").write_bytes(pickle.dumps(labels[part], 4))
    (raw / "ind.cora.graph").write_bytes(pickle.dumps(lists, 4))
    np.savetxt(raw / "ind.cora.test.index", np.arange(550, 600), "%d")


def musae(clone):
    """Node n has the word 1000 + n, and words that repeat."""
    for part in ("edges", "features"):
        (clone / "input" / part).mkdir(parents=True)
    np.savetxt(
        clone / "input/edges/DE_edges.csv", EDGES.T, "%d", ",", header="from,to", comments=""
    )
    words = {str(node): [1000 + node, node % 3, node % 3] for node in reversed(range(600))}
    (clone / "input/features/DE.json").write_text(json.dumps(words))


def sample(source, root, out, *more):
    main(["sample", str(source), "--root", str(root), "--out", str(out), "--nodes", "50", *more])


@pytest.mark.parametrize(
    ("source", "folder", "write"),
    [
        ("ogbn-products", "ogbn_products", ogb_text),
        ("ogbl-collab", "ogbl_collab", ogb_text),
        ("ogbn-papers100M", "ogbn_papers100M", ogb_binary),
        ("ogbn-papers100M", "ogbn_papers100M", lambda raw: ogb_binary(raw, np.savez_compressed)),
        ("Yelp", "Yelp", yelp),
        ("Reddit", "Reddit", reddit),
        ("Planetoid:Cora", "Planetoid/Cora", planetoid),
    ],
)
def test_samples_are_connected_induced_subgraphs(tmp_path, monkeypatch, source, folder, write):
    monkeypatch.setattr(walks, "CHUNK_EDGES", 100)
    (tmp_path / folder / "raw").mkdir(parents=True)
    write(tmp_path / folder / "raw")
    for out in ("one", "two"):
        sample(source, tmp_path, tmp_path / out)
    for number in range(5):
        ids = np.load(tmp_path / f"one/ids{number}.npy")
        matrix = scipy_adjacency(read_graph(tmp_path / "one", str(number)))
        assert len(ids) == 50 and np.array_equal(ids, np.load(tmp_path / f"two/ids{number}.npy"))
        assert np.allclose(np.load(tmp_path / f"one/feats{number}.npy"), X[ids])
        assert np.array_equal(matrix.toarray(), A[ids][:, ids].toarray())
        assert sp.csgraph.connected_components(matrix)[0] == 1


class Cached(InMemoryDataset):
    """Like most of PyG's, it processes once into ``root/name``. Its features tell its class."""

    processed_file_names = "data.pt"

    def __init__(self, root, name=""):
        super().__init__(f"{root}/{name}", log=False)
        self.load(self.processed_paths[0])

    def process(self):
        x = torch.full((600, 1), float(len(type(self).__name__)))
        self.save([Data(x, GRAPH.edge_index)], self.processed_paths[0])


@pytest.mark.parametrize("name", ["", ":cora"])
def test_datasets_under_one_root_never_stand_in_for_each_other(tmp_path, monkeypatch, name):
    (tmp_path / "raw").mkdir()
    ogb_text(tmp_path / "raw")
    for kind in ("One", "Another"):
        monkeypatch.setattr(datasets, kind, type(kind, (Cached,), {}), raising=False)
        sample(kind + name, tmp_path, tmp_path / "out" / kind)
        assert np.load(tmp_path / "out" / kind / "feats0.npy")[0, 0] == len(kind)
    with pytest.raises(SystemExit, match="Download ogbn-arxiv"):
        sample("ogbn-arxiv", tmp_path, tmp_path / "out/arxiv")


def test_from_a_clone_of_musae(tmp_path):
    musae(tmp_path / "MUSAE")
    sample("MUSAE:DE", tmp_path, tmp_path / "d")
    ids, x = np.load(tmp_path / "d/ids0.npy"), np.load(tmp_path / "d/feats0.npy")
    assert np.array_equal(x, np.hstack([np.eye(3)[ids % 3], np.eye(600)[ids]]))
    matrix = scipy_adjacency(read_graph(tmp_path / "d", "0"))
    assert np.array_equal(matrix.toarray(), A[ids][:, ids].toarray())
    sample("MUSAE:DE", tmp_path / "MUSAE", tmp_path / "narrow", "--svd", "2")
    assert np.load(tmp_path / "narrow/feats0.npy").shape == (50, 2)
    with pytest.raises(SystemExit, match="Did you mean 'DE'"):
        sample("MUSAE:de", tmp_path, tmp_path / "other")


def test_from_files_across_components_with_svd(tmp_path):
    np.savetxt(tmp_path / "pairs.txt", np.arange(600).reshape(-1, 2), "%d")
    np.save(tmp_path / "x.npy", X)
    sample(
        tmp_path / "pairs.txt",
        "",
        tmp_path / "d",
        "--features",
        str(tmp_path / "x.npy"),
        "--svd",
        "3",
    )
    graph = read_graph(tmp_path / "d", "0")
    assert graph.x.shape == (50, 3) and graph.num_edges == 25


def test_failures_leave_nothing_behind(tmp_path):
    np.savetxt(tmp_path / "few.txt", [[0, 1], [1, 2]], "%d")
    failures = {tmp_path / "few.txt": "Lower --nodes", "ogbn-arxiv": "Download", "Yelb": "'Yelp'"}
    failures |= {"ogbn-mag": "heterogeneous", "ogbl-biokg": "heterogeneous", "MUSAE:DE": "clone"}
    for source, message in failures.items():
        with pytest.raises(SystemExit, match=message):
            sample(source, tmp_path, tmp_path / "out")
    with pytest.raises(SystemExit, match="exists"):
        sample(tmp_path / "few.txt", tmp_path, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["few.txt"]
