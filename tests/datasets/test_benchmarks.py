import gzip
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.datasets.domains import DomainSettings, load_targets, source_names
from graphgym_mdgram.datasets.generated import GENERATED
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.loader import load_domains
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.io.model_file import FILE_NAME, read_model
from tests.helpers import ROOT, SHARED, keys, needs_real_data, rows, small_graph, write_domain

NODES = 120
ADAMIC_ADAR = {"model.type": "heuristic", "heuristic.name": "adamic_adar"}


def arrays(known=0.85):
    """A benchmark in the ``.npz`` layout, with its pairs in no order."""
    graph, rng = small_graph(nodes=NODES), np.random.default_rng(0)
    edges = rng.permuted(rng.permutation(graph.edges.T.numpy()), axis=1)
    train, rest = np.split(edges, [round(known * len(edges))])
    val, test = np.array_split(rest, 2)
    found = {"train": train, "val": val, "test": test, "x": graph.x.numpy()}
    for part, shape in {"val": len(val), "test": len(test)}.items():
        for name, size in {"neg": (150, 1), "hard": (shape, 6, 1)}.items():
            first = rng.integers(NODES, size=size)
            second = (first + rng.integers(1, NODES, size=size)) % NODES
            found[f"{part}_{name}"] = np.concatenate([first, second], axis=-1)
    return found


def write_heart(folder, data):
    folder.mkdir(parents=True)
    for ours, theirs in {"train": "train", "val": "valid", "test": "test"}.items():
        np.savetxt(folder / f"{theirs}_pos.txt", [(3, 3), *data[ours]], "%d", "\t")
        if ours != "train":
            np.savetxt(folder / f"{theirs}_neg.txt", data[f"{ours}_neg"], "%d", "\t")
            np.save(folder / f"heart_{theirs}_samples.npy", data[f"{ours}_hard"])
    torch.save({"entity_embedding": torch.from_numpy(data["x"])}, folder / "gnn_feature")


def write_ogb(folder, train, parts):
    (folder / "raw").mkdir(parents=True)
    (folder / "split" / "time").mkdir(parents=True)
    np.savetxt(folder / "raw" / "edge.csv.gz", train, "%d", ",")
    (folder / "raw" / "num-node-list.csv.gz").write_bytes(gzip.compress(b"%d\n" % NODES))
    for name, part in parts.items():
        torch.save(part, folder / "split" / "time" / f"{name}.pt")


def load(root, name, **settings):
    settings = {"known": 0.85, "val": 0.05, "split": "published"} | settings
    settings = DomainSettings("none", name, **settings)
    assert source_names(root, settings) == []
    return load_targets(root, settings, 0)[0]


def adamic_adar(train, pairs):
    graph = nx.empty_graph(NODES)
    graph.add_edges_from(train.tolist())
    scores = [score for *_, score in nx.adamic_adar_index(graph, pairs.reshape(-1, 2).tolist())]
    return torch.tensor(scores).view(pairs.shape[:-1]).round(decimals=5)


@pytest.fixture
def benchmark(launch, tmp_path):
    """Runs a config of configs/benchmarks, with the target and fraction known that it states."""

    def run(config, overrides, root=tmp_path):
        own = read_yaml(ROOT / "configs" / "benchmarks" / f"{config}.yaml")
        own = {key: own[key] for key in ("domains.sources", "domains.target", "domains.known")}
        return launch(own | {"dataset.dir": root, "round": 6} | overrides, f"benchmarks/{config}")

    return run


@pytest.fixture
def evaluator(monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # so OGB skips its check over the network
    return pytest.importorskip("ogb.linkproppred").Evaluator


@pytest.mark.parametrize(("negatives", "key"), [("uniform", "neg"), ("hard", "hard")])
@pytest.mark.parametrize("name", ["heart/folder", "packed", "packed.npz"])
def test_held_out_pairs_are_the_published_ones(tmp_path, name, negatives, key):
    data = arrays()
    write_heart(tmp_path / "heart" / "folder", data)
    np.savez(tmp_path / "packed.npz", **data)
    target = load(tmp_path, name, negatives=negatives)
    assert keys(target.graph.edges) == keys(torch.from_numpy(data["train"].T))
    assert target.graph.x.shape == data["x"].shape
    for part, held in {"val": target.val, "test": target.test[negatives]}.items():
        assert np.array_equal(held.positives.T, data[part])
        assert np.array_equal(held.negatives.movedim(0, -1), data[f"{part}_{key}"])


def test_collab_keeps_pairs_that_recur_and_agrees_with_ogb(tmp_path, benchmark, evaluator):
    data = arrays(0.92)
    test = np.concatenate([data["test"], data["train"][:9], data["test"][:3]])
    parts = {
        "train": {"edge": data["train"], "year": np.zeros(len(data["train"]), int)},
        "valid": {"edge": data["val"], "edge_neg": data["val_neg"]},
        "test": {"edge": test, "edge_neg": data["test_neg"]},
    }
    write_ogb(tmp_path / "ogbl_collab", data["train"], parts)
    (row,) = rows(benchmark("ogbl_collab", ADAMIC_ADAR | {"domains.known": 0.89}))
    for name, part in {"hits_final": parts["test"], "val_hits_final": parts["valid"]}.items():
        scores = {"y_pred_pos": part["edge"], "y_pred_neg": part["edge_neg"]}
        scores = {key: adamic_adar(data["train"], pairs) for key, pairs in scores.items()}
        expected = evaluator("ogbl-collab").eval(scores)["hits@50"]
        assert 0 < expected < 1 and row[name] == pytest.approx(expected, abs=1e-6)


def test_citation2_has_negatives_for_each_edge_and_agrees_with_ogb(tmp_path, benchmark, evaluator):
    data = arrays()
    source, target = data["test"].T
    others = (source[:, None] + np.arange(1, 30)) % NODES
    part = {"source_node": source, "target_node": target, "target_node_neg": others}
    write_ogb(tmp_path / "ogbl_citation2", data["train"], {"valid": part, "test": part})
    (row,) = rows(benchmark("ogbl_citation2", ADAMIC_ADAR | {"domains.known": 0.85}))
    negatives = np.array([[(s, t) for t in own] for s, own in zip(source, others, strict=True)])
    scores = {"y_pred_pos": data["test"], "y_pred_neg": negatives}
    scores = {key: adamic_adar(data["train"], pairs) for key, pairs in scores.items()}
    expected = evaluator("ogbl-citation2").eval(scores)["mrr_list"].mean().item()
    assert row["mrr_final"] == pytest.approx(expected, abs=1e-3)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["heart", "ogbl-collab", "packed"])
def test_no_file_runs_code(tmp_path, name):
    data, trap = arrays(), Trap(tmp_path / "ran")
    write_heart(tmp_path / "heart", data)
    torch.save({"entity_embedding": trap}, tmp_path / "heart" / "gnn_feature")
    write_ogb(tmp_path / "ogbl_collab", data["train"], {"test": {"edge": np.array([trap])}})
    np.savez(tmp_path / "packed.npz", **data | {"x": np.array([trap])})
    with pytest.raises(InputError, match=r"Nothing in it was run|numeric arrays"):
        load(tmp_path, name)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda d: {"test": d["train"][:5, ::-1], "test_hard": None}, {}, "in two of"),
        (lambda d: {"test_hard": d["test_hard"][1:]}, {}, "test_hard must be"),
        (lambda d: {"train": d["train"].T}, {}, "train must be E x 2"),
        (lambda d: {"val": -d["val"]}, {}, "negative node"),
        (lambda d: {"val": None}, {}, "train, val and test"),
        (lambda d: {"num_nodes": 50}, {}, "names the node 119"),
        (lambda d: {"num_nodes": 10**12}, {}, "limits are"),
        (lambda d: {"val_hard": None}, {"negatives": "hard"}, "no published hard"),
        (lambda d: {"edges": d["train"]}, {}, "no published split"),
        (lambda d: {}, {"known": 0.2}, "85% of edges known"),
    ],
)
def test_a_bad_benchmark_names_the_cause(tmp_path, change, settings, cause):
    data = arrays() | change(arrays())
    np.savez(tmp_path / "b.npz", **{key: a for key, a in data.items() if a is not None})
    with pytest.raises(InputError, match=cause):
        load(tmp_path, "b", **settings)


def test_names_that_cannot_be_run_say_why(tmp_path):
    (tmp_path / "undirected").mkdir()
    np.savez(tmp_path / "undirected" / "usair.npz", edges=arrays()["train"])
    causes = {"ogbl-biokg": "heterogeneous", "ogbl-ppa": "Download", "undirected/usar": "usair'"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load(tmp_path, name)
    with pytest.raises(InputError, match="also among"):
        source_names(tmp_path, DomainSettings("undirected/usair.npz", "undirected/usair"))


def test_a_domains_own_validation_negatives_are_used(tmp_path):
    graph, data = small_graph(nodes=NODES), arrays()
    write_domain(tmp_path / "d", [graph])
    split = {key: data[key].T for key in ("train", "val", "test")}
    for key in ("val_neg", "test_neg"):
        new = [not keys(torch.from_numpy(pair)) & keys(graph.edges) for pair in data[key]]
        split[key] = data[key][new].T
    np.savez(tmp_path / "d" / "split0.npz", **split)
    assert np.array_equal(load(tmp_path, "d").val.negatives, split["val_neg"])


def test_without_sources_a_method_keeps_its_first_weights_or_trains_on_generated_graphs(
    tmp_path, benchmark
):
    (tmp_path / "undirected").mkdir()
    np.savez(tmp_path / "undirected" / "usair.npz", edges=arrays()["train"])
    folder = benchmark("random_split", {"model.type": "mdgram", "domains.graphs": 1})
    assert read_model(folder / "0" / FILE_NAME).sources == []
    assert rows(folder)[0]["hits_final"] > 0.6  # chance is 50 in 120
    cfg.model.type = "mdgram_plus"
    sources = load_domains("domains", "", str(tmp_path)).tasks.sources
    assert [source.name for source in sources] == [f"{name}/0" for name in sorted(GENERATED)]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("configs/benchmarks/*.yaml")), ids=lambda p: p.stem
)
def test_the_shipped_configs_are_valid(path):
    configure(read_yaml(path))


@needs_real_data
@pytest.mark.parametrize(
    ("config", "metric", "published"),
    [("heart", "mrr", 29.37), ("heart_hard", "mrr", 10.82), ("ogbl_ddi", "hits", 18.61)],
)
def test_adamic_adar_gives_the_published_figures(benchmark, config, metric, published):
    (row,) = rows(benchmark(config, ADAMIC_ADAR, SHARED / "benchmarks"))
    assert round(100 * row[f"{metric}_final"], 2) == published
