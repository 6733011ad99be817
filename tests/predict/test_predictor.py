import networkx as nx
import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.io import model_file
from graphgym_mdgram.predict.predictor import PRETRAINED
from tests.helpers import small_graph, target_of

GRAPH = small_graph(nodes=60)


def test_every_kind_of_input_gives_the_same_scores():
    network = nx.Graph()
    network.add_nodes_from((node, {"x": row.numpy()}) for node, row in enumerate(GRAPH.x))
    network.add_edges_from(GRAPH.edges.T.tolist())
    frame = pd.DataFrame(GRAPH.edges.T.numpy(), columns=["from", "to"]).sample(frac=1)
    inputs = [
        (Data(GRAPH.x, GRAPH.edge_index),),
        (scipy_adjacency(GRAPH), GRAPH.x.numpy()),
        (network,),
        (frame, pd.DataFrame(GRAPH.x.numpy()).rename_axis("id").reset_index().sample(frac=1)),
        (frame, pd.DataFrame(GRAPH.x.numpy())),
    ]
    pairs = [(u, u + 7) for u in range(50)]
    first, *others = (LinkPredictor().fit(*given).score(pairs) for given in inputs)
    assert first.std() > 0.1 and all(np.allclose(first, other, atol=0.01) for other in others)


def test_it_finds_hidden_edges_and_follows_the_documented_conventions():
    target = target_of(small_graph(nodes=300), 0.6)
    predictor = LinkPredictor().fit(Data(target.graph.x, target.graph.edge_index))
    pairs = target.test["uniform"].pairs
    scores = predictor.score(pairs)
    assert roc_auc_score(np.arange(len(scores)) < len(scores) / 2, scores) > 0.93
    assert scores.mean() == pytest.approx(0.5, abs=0.1)  # roughly calibrated for equal classes
    assert np.array_equal(scores, predictor.score(pairs.flip(0)))
    assert predictor.score([tuple(target.graph.edges[:, 0].tolist()), (4, 4)]).tolist() == [1, 0]
    assert predictor.score([]).shape == (0,)


@pytest.mark.parametrize("traits", [{}, {"width": 0, "skew": 1.5}, {"bipartite": 0.2}])
def test_retrieval_recovers_the_exhaustive_top_ten(traits):
    graph = small_graph(nodes=1500, **{"reach": 20} | traits)
    predictor = LinkPredictor().fit(Data(graph.x, graph.edge_index, num_nodes=1500))
    found, exact = predictor.top_k(10), predictor.top_k(10, nodes=range(0, 1500, 30))
    assert (found.groupby("source").size() == 10).all() and len(found) == 15000
    assert (found.groupby("source")["score"].diff().dropna() <= 0).all()
    assert len(exact.merge(found, on=["source", "target"])) >= 0.95 * len(exact)
    assert np.allclose(predictor.score(found), found["score"], atol=1e-4)  # no edge, no loop


@pytest.mark.parametrize(
    "edges", [[(0, 1), (1, 2)], [(0, 1), (2, 2)], [(0, i) for i in range(1, 9)]]
)
@pytest.mark.parametrize("featured", [False, True])
def test_tiny_graphs_list_every_new_link(edges, featured):
    size = np.max(edges) + 1
    links = LinkPredictor().fit(edges, torch.randn(size, 2) if featured else None).top_k(99)
    missing = nx.complement(nx.Graph(edges)).to_directed().edges()
    assert sorted(zip(links["source"], links["target"], strict=True)) == sorted(missing)


@pytest.mark.parametrize(
    "label", [str, lambda n: n * 3, lambda n: (n, "a"), lambda n: n if n % 2 else str(n)]
)
def test_save_and_load_keep_ids_and_scores(tmp_path, label):
    network = nx.relabel_nodes(nx.karate_club_graph(), label)
    predictor = LinkPredictor(seed=3).fit(network)
    predictor.save(tmp_path / "club.safetensors")
    links = LinkPredictor.load(tmp_path / "club.safetensors").top_k(3)
    pd.testing.assert_frame_equal(links, predictor.top_k(3))
    assert set(links["source"]) == set(network)


def test_misuse_is_named():
    with pytest.raises(InputError, match="fit"):
        LinkPredictor().score([(0, 1)])
    with pytest.raises(InputError, match="already linked"):
        LinkPredictor().fit(nx.complete_graph(4))
    with pytest.raises(InputError, match="no edge between"):
        LinkPredictor().fit([(1, 1)])


def test_the_packaged_model_is_small_and_has_not_seen_its_test_domains():
    model = model_file.read_model(PRETRAINED)
    assert PRETRAINED.stat().st_size < 2**20
    assert len(model.sources) == 10 and not {"facebook", "twitch", "wiki_squirrel"} & {
        *model.sources
    }


def test_foreign_damaged_and_newer_model_files_are_refused(tmp_path, monkeypatch):
    torch.save({"a": torch.ones(1)}, tmp_path / "pickle")
    safetensors.torch.save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(PRETRAINED.read_bytes()[:-9])
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="damaged, or not a model"):
            LinkPredictor(path)
    newer = {"graphgym_mdgram": '{"format": 99}'}
    safetensors.torch.save_file({}, tmp_path / "newer", newer)
    with pytest.raises(InputError, match="has format 99"):
        LinkPredictor(tmp_path / "newer")


@pytest.mark.cuda
def test_cuda_predicts_the_same_links():
    graph = small_graph(nodes=1000)
    data = Data(graph.x, graph.edge_index)
    cpu, cuda = (LinkPredictor(device=device).fit(data).top_k(10) for device in ("cpu", "cuda"))
    assert len(cpu.merge(cuda, on=["source", "target"])) > 0.6 * len(cpu)
