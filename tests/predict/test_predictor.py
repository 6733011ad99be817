import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io import model_file
from graphgym_mdgram.methods.restore import restore
from graphgym_mdgram.predict import growing, lists
from graphgym_mdgram.predict.graph_model import SelfProposing
from graphgym_mdgram.predict.lists import Filters, Search
from graphgym_mdgram.predict.patches import subgraph
from graphgym_mdgram.predict.predictor import PRETRAINED
from graphgym_mdgram.predict.scoring import Scoring
from graphgym_mdgram.progress import silent
from graphgym_mdgram.seeding import generator_for
from tests.helpers import ROOT, small_graph, target_of
from tests.predict.graphs import MDGRAM, OLD_PLUS, named, of_kind, pair_set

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
    first, *others = (LinkPredictor(updates=2).fit(*given).score(pairs) for given in inputs)
    assert first.std() > 0 and all(np.allclose(first, other, rtol=0.1) for other in others)


def test_it_finds_hidden_edges_and_follows_the_documented_conventions():
    target = target_of(small_graph(nodes=300), 0.6)
    predictor = LinkPredictor().fit(Data(target.graph.x, target.graph.edge_index))
    pairs = target.test["uniform"].pairs
    scores = predictor.score(pairs)
    assert roc_auc_score(np.arange(len(scores)) < len(scores) / 2, scores) > 0.93
    assert np.array_equal(scores, predictor.score(pairs.flip(0)))
    assert predictor.score([tuple(target.graph.edges[:, 0].tolist()), (4, 4)]).tolist() == [1, 0]
    assert predictor.score([]).shape == (0,)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("which", ["plus", "format 1", "mdgram"])
def test_every_model_serves_every_kind_of_graph(kind, which, lean_plus, monkeypatch):
    graph = of_kind(kind, 450 if which == "plus" else 900, attributes=True, reach=10)
    model = {"plus": lean_plus, "format 1": OLD_PLUS, "mdgram": MDGRAM}[which]
    predictor = LinkPredictor(model, updates=10).fit(named(graph))
    space, sources = graph.space, torch.arange(20)
    monkeypatch.setattr(lists, "_FEW_PAIRS", 0)
    pairs, scores = predictor.top_numbers(10, sources)
    assert torch.equal(pairs[0], sources.repeat_interleave(10)) and space.allows(pairs).all()
    assert not pair_set(pairs) & pair_set(space.listed(graph.known_pairs))
    assert (np.diff(scores.reshape(-1, 10)) <= 0).all() and 0 < scores.min() < scores.max() < 1
    assert predictor.score_numbers(pairs) == pytest.approx(scores, rel=1e-2)
    alone = predictor.top_numbers(10, sources[7:8])[1]
    assert alone == pytest.approx(scores[70:80], rel=1e-2)

    # The candidates hold nearly all the best of all pairs, and long lists come from those.
    exact = predictor.top_numbers(101, sources)[1].reshape(-1, 101)
    assert (scores.reshape(-1, 10) >= exact[:, 9:10] * (1 - 1e-6)).mean() > 0.9

    assert (predictor.score_numbers(graph.edges) == 1).all()
    assert (predictor.score_numbers(graph.non_links) == 0).all()
    if kind is Kind.TWO_SIDED:
        with pytest.raises(InputError, match="from the first side to the second"):
            predictor.score_numbers(torch.tensor([[0], [1]]))
    else:
        backwards = predictor.score_numbers(pairs.flip(0))
        assert np.allclose(backwards, scores, rtol=1e-2) == (kind is Kind.UNDIRECTED)


def test_two_sided_lists_keep_each_sides_ids_and_take_filters(lean_plus):
    graph = of_kind(Kind.TWO_SIDED, 60, width=0)
    table = pd.DataFrame({"user": graph.edges[0], "item": graph.edges[1] - 30})
    predictor = LinkPredictor(lean_plus).fit(table)
    whole, items = predictor.top_k(30, nodes=[3, 1]), sorted(set(table["item"]))[::2]
    excluded = whole[whole["target"].isin(items)][:2]
    chosen = predictor.top_k(3, nodes=[3, 1], among=items, exclude=excluded)
    expected = whole[whole["target"].isin(items)][2:].groupby("source").head(3)
    pd.testing.assert_frame_equal(chosen, expected.reset_index(drop=True), rtol=1e-2)
    best = predictor.best(5)
    assert list(best["score"]) == pytest.approx(list(predictor.top_k()["score"].nlargest(5)))


def test_evaluating_leaves_the_fit_as_it_is(lean_plus):
    predictor = LinkPredictor(lean_plus, updates=5).fit(named(small_graph()))
    before = predictor.top_k(2)
    result = predictor.evaluate(hide=0.2, k=5)
    assert result.k == 5 and 0.8 < result.methods["model"]["auc"] < 0.995
    pd.testing.assert_frame_equal(predictor.top_k(2), before)


def test_progress_shows_on_a_terminal_alone(lean_plus, monkeypatch, capsys):
    monkeypatch.setattr("graphgym_mdgram.predict.predictor._SLOW_GRAPH", 0)
    LinkPredictor(lean_plus, updates=2).fit(named(GRAPH))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    LinkPredictor(lean_plus, updates=2, progress=False).fit(named(GRAPH))
    assert capsys.readouterr().err == ""
    LinkPredictor(lean_plus, updates=2).fit(named(GRAPH))
    shown = capsys.readouterr()
    assert all(word in shown.err for word in ("Learning", "Describing", "Adapting"))
    assert shown.out == ""


@pytest.mark.parametrize(
    "edges", [[(0, 1), (1, 2)], [(0, 1), (2, 2)], [(0, i) for i in range(1, 9)]]
)
@pytest.mark.parametrize("featured", [False, True])
def test_tiny_graphs_list_every_new_link(edges, featured):
    size = np.max(edges) + 1
    links = LinkPredictor().fit(edges, torch.randn(size, 2) if featured else None).top_k(99)
    missing = nx.complement(nx.Graph(edges)).to_directed().edges()
    assert sorted(zip(links["source"], links["target"], strict=True)) == sorted(missing)


def test_the_manuals_example_runs(capsys):
    exec((ROOT / "docs/predict.md").read_text().split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out.count("Reader") == 3


def test_misuse_is_named():
    with pytest.raises(InputError, match="fit"):
        LinkPredictor().score([(0, 1)])
    with pytest.raises(InputError, match="already linked"):
        LinkPredictor().fit(nx.complete_graph(4))
    with pytest.raises(InputError, match="no edge between"):
        LinkPredictor().fit([(1, 1)])


def test_the_packaged_model_is_small_and_has_not_seen_its_test_domains():
    sources = model_file.read_model(PRETRAINED).sources
    assert PRETRAINED.stat().st_size < 2**20
    assert sources and not {"facebook", "twitch", "wiki_squirrel"} & set(sources)


def test_the_packaged_weights_beat_a_random_start(tmp_path):
    model = model_file.read_model(PRETRAINED)
    method = restore(model).method
    fresh = type(method).for_signals(method.settings, method.parts, model.signals)
    model_file.write_model(tmp_path / "fresh", replace(model, weights=fresh.state_dict()))
    target = target_of(small_graph(nodes=300, noise=2), 0.05)
    pairs = target.test["uniform"].pairs
    trained, untrained = (
        roc_auc_score(
            np.arange(pairs.size(1)) < pairs.size(1) / 2,
            LinkPredictor(path, updates=0).fit(named(target.graph)).score_numbers(pairs),
        )
        for path in (None, tmp_path / "fresh")
    )
    assert trained > untrained + 0.01


def serve(predictor, graph):
    """Every call that works on the device."""
    sources = torch.arange(5, device="cpu")
    predictor.fit(named(graph))
    filters = Filters(torch.tensor(graph.space.targets, device="cpu"), graph.edges[:, :3])
    pairs, scores = predictor.top_numbers(5, sources, filters)
    predictor.best_numbers(5, sources)
    predictor.explain_numbers(pairs)
    return pairs, scores


@pytest.mark.parametrize("kind", Kind)
def test_every_tensor_is_made_on_the_graphs_device(kind, lean_plus, monkeypatch):
    """With ``meta`` as the default device, a tensor made without naming its device fails."""
    graph = of_kind(kind, 300, attributes=True)
    old = subgraph(graph, torch.arange(1, 300))
    predictors = [LinkPredictor(model, updates=2, device="cpu") for model in (lean_plus, OLD_PLUS)]
    for name, value in {"_FEW_PAIRS": 0, "_FEW_CHOSEN_PAIRS": 300, "USUAL_LENGTH": 1}.items():
        monkeypatch.setattr(lists, name, value)
    monkeypatch.setattr(growing, "_NODES_A_PATCH", 1)
    monkeypatch.setattr(growing, "_MOST_PATCHED_GROWTH", 2)
    monkeypatch.setattr(torch, "get_default_device", lambda: torch.device("cpu"))  # stay on meta
    growth, sources = growing.Growth(old, graph, torch.arange(1, 300)), torch.arange(3)
    with torch.device("meta"):
        for predictor in predictors:
            assert 0 < serve(predictor, old)[1].min() < 1
        state = predictors[0]._state()
        fitted, _ = growing.grow(
            state.scoring.model.fitted, state.age, growth, generator_for(0), silent
        )
        found = Search(Scoring(graph, SelfProposing(fitted)), Filters()).top(3, sources)
    assert fitted.descriptors.patches and found.log_odds.isfinite().all()


@pytest.mark.cuda
@pytest.mark.parametrize("kind", Kind)
def test_cuda_serves_lists_as_good_as_the_cpus(kind, tmp_path):
    graph = of_kind(kind, 4000, attributes=True)
    cpu, cuda = (LinkPredictor(device=device) for device in ("cpu", "cuda"))
    (_, best), (pairs, scores) = serve(cpu, graph), serve(cuda, graph)
    assert cpu.score_numbers(pairs).sum() > 0.7 * best.sum()  # each device has its own draws
    cuda.save(tmp_path / "fit")
    for device in ("cpu", "cuda"):
        loaded = LinkPredictor.load(tmp_path / "fit", device)
        assert loaded.score_numbers(pairs) == pytest.approx(scores, rel=0.05)


@pytest.mark.cuda
@pytest.mark.parametrize("model", [None, OLD_PLUS, MDGRAM])
def test_cuda_adds_a_node_and_leaves_its_generator_alone(model):
    edges, before = small_graph(nodes=4000).edges.T.numpy(), torch.cuda.get_rng_state()
    predictor = LinkPredictor(model, updates=3, device="cuda").fit(edges)
    assert len(predictor.add([(4000, 1), (4000, 2)]).top_k(5, [4000])) == 5
    assert torch.equal(torch.cuda.get_rng_state(), before)
