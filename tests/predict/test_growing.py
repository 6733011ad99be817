from copy import copy

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from benchmarks.tables import Tables, usual_graph
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.methods.mdgram_plus.method import MDGramPlus
from graphgym_mdgram.predict import growing, lists, patches
from graphgym_mdgram.signals.descriptors import Descriptors
from tests.predict.graphs import MDGRAM, of_kind

NODES, PATCH = 600, 120


@pytest.fixture
def sizes_fitted(monkeypatch):
    """As if the graph were large. It lists the nodes of each graph whose kernels are fitted."""
    monkeypatch.setattr(patches, "PATCH_NODES", PATCH)
    monkeypatch.setattr(growing, "_NODES_A_PATCH", PATCH)
    monkeypatch.setattr(growing, "_MOST_PATCHED_GROWTH", 1.1)
    monkeypatch.setattr(lists, "_FEW_PAIRS", 0)
    sizes, fit = [], Descriptors.fit

    def recording(graph, names, *arguments):
        sizes.extend([graph.num_nodes] * ("kernels" in names))
        return fit(graph, names, *arguments)

    monkeypatch.setattr(Descriptors, "fit", recording)
    return sizes


def table_of(graph):
    table = pd.DataFrame(graph.edges.T.numpy(), columns=["source", "target"]).map("n{}".format)
    if graph.events is not None:
        table = table.iloc[graph.events.edge.numpy()]
        table = table.assign(
            weight=graph.events.weights.numpy(), timestamp=graph.events.times.numpy()
        )
    return table


def targets(predictor, node, k=10):
    return set(predictor.top_k(k, [node])["target"])


@pytest.mark.parametrize("kind", Kind)
def test_new_nodes_get_patches_whose_lists_are_close_to_a_new_fits(
    kind, lean_plus, sizes_fitted, tmp_path
):
    table = table_of(of_kind(kind, NODES, width=0, degree=16, reach=8))
    counts = table["source"].value_counts()
    new = sorted(counts[counts.between(6, 12)].index)[:4]
    is_new = table.isin(new).any(axis=1)
    predictor = LinkPredictor(lean_plus).fit(table[~is_new], kind=kind)
    sizes_fitted.clear()
    for node in new:
        assert predictor.add(table[(table == node).any(axis=1)]) is predictor
    assert len(new) <= len(sizes_fitted) and max(sizes_fitted) <= 2 * PATCH

    refit = LinkPredictor(lean_plus).fit(table, kind=kind)
    assert predictor.graph.graph.num_edges == len(table)
    assert (predictor.score(table[is_new]) == 1).all()
    found, best = (own.top_k(10, new) for own in (predictor, refit))
    assert refit.score(found).sum() > 0.85 * best["score"].sum()
    if kind is Kind.UNDIRECTED:  # old nodes' lists take the new ones in
        partners = found.groupby("source")["target"].first()
        assert all(node in targets(predictor, old, 20) for node, old in partners.items())
    old_lists, old_best = (own.top_k(10, counts.index[:40]) for own in (predictor, refit))
    assert refit.score(old_lists).sum() > 0.85 * old_best["score"].sum()
    assert predictor.explain(found)["paths"].map(len).mean() > 2

    predictor.save(tmp_path / "fit")
    loaded = LinkPredictor.load(tmp_path / "fit")
    pd.testing.assert_frame_equal(loaded.top_k(10, new), found, rtol=1e-3)


def test_new_nodes_may_have_features_alone_or_nothing(lean_plus, sizes_fitted):
    graph = of_kind(Kind.UNDIRECTED, NODES, attributes=True, noise=0.2)
    nodes = pd.DataFrame(graph.x.numpy()).add_prefix("f")
    nodes.insert(0, "id", [f"n{node}" for node in range(NODES)])
    table = table_of(graph)
    predictor = LinkPredictor(lean_plus).fit(table, nodes)
    sizes_fitted.clear()
    predictor.add(None, nodes[7:8].assign(id="twin")).add(None, pd.DataFrame({"id": ["blank"]}))
    predictor.add(table[:1].assign(source="late", timestamp=2.0))
    assert max(sizes_fitted) == PATCH
    network = nx.from_pandas_edgelist(table)
    near = nx.ego_graph(network, "n7", 2)
    assert len(targets(predictor, "twin") & set(near)) >= 7 and len(near) < NODES / 3
    assert len(targets(predictor, "blank")) == len(targets(predictor, "late")) == 10
    assert 0 < predictor.score([("twin", "blank")])[0] < 1


def test_a_patch_gives_a_node_without_edges_the_chances_of_a_new_fit(lean_plus, monkeypatch):
    monkeypatch.setattr(patches, "PATCH_NODES", 300)
    monkeypatch.setattr(growing, "_NODES_A_PATCH", 300)
    tables = Tables.of(usual_graph(2000, width=16))
    new = tables.nodes[:8].assign(id=range(2000, 2008))
    predictor = LinkPredictor(lean_plus).fit(tables.edges, tables.nodes, kind="undirected")
    refit = copy(predictor).add(None, new)  # too many for patches

    def chances(node):
        patched = copy(predictor).add(None, new[new["id"] == node])
        return [own.top_k(10, [node])["score"].mean() for own in (patched, refit)]

    found, expected = np.log([chances(node) for node in new["id"]]).mean(0)
    assert abs(found - expected) < np.log(1.5)


def test_more_change_gets_more_work(lean_plus, monkeypatch):
    table, fits = (
        table_of(of_kind(Kind.UNDIRECTED, 100, width=0)).sample(frac=1, random_state=0),
        [],
    )
    start = MDGramPlus.start
    monkeypatch.setattr(MDGramPlus, "start", lambda *given: fits.append(1) or start(*given))
    predictor = LinkPredictor(lean_plus).fit(table[:200])
    before = copy(predictor)
    predictor.add(table[200:260])
    assert len(fits) == 1 and before.graph.graph.num_edges == 200
    pairs = before.top_k(1)
    assert not np.allclose(predictor.score(pairs), pairs["score"], atol=0.01)
    refit = LinkPredictor(lean_plus).fit(table)
    pd.testing.assert_frame_equal(predictor.add(table[260:]).top_k(3), refit.top_k(3))


def test_another_method_is_fitted_again_and_a_mistake_loses_nothing():
    predictor = LinkPredictor(MDGRAM, updates=1).fit(nx.path_graph(5)).add([(4, 5)])
    expected = LinkPredictor(MDGRAM, updates=1).fit(nx.path_graph(6)).top_k(2)
    with pytest.raises(InputError, match="already linked"):
        predictor.add(nx.complete_graph(6))
    pd.testing.assert_frame_equal(predictor.top_k(2), expected, check_dtype=False)
