from dataclasses import replace

import pytest
import torch
from sklearn.linear_model import Ridge

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation import ease, rows
from graphgym_mdgram.evaluation.rivals import RIVALS, rivals_for
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.heuristic import HEURISTICS
from tests.evaluation.graphs import SHAPES, any_kind, dense


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CELLS", 1)


def all_rows(name, graph, **options):
    return RIVALS[name](graph, **options)(torch.arange(len(graph.space.sources))).double()


@pytest.mark.parametrize("shape", SHAPES)
def test_ease_is_a_ridge_regression_of_each_column_on_the_others(shape):
    graph = any_kind(shape)
    first = graph.space.targets.start
    links = dense(graph, graph.edges)[: len(graph.space.sources), first:]
    expected = torch.zeros_like(links)
    for column in range(links.size(1)):
        others = links.index_fill(1, torch.tensor(column), 0)
        fitted = Ridge(7, fit_intercept=False).fit(others, links[:, column]).predict(others)
        expected[:, column] = torch.from_numpy(fitted)
    if shape == "undirected":
        expected = expected + expected.T
    found = all_rows("ease", graph, ridge=7)[:, first:]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_ease_refuses_a_large_graph_at_once():
    graph = Graph(ease.MAX_SIZE + 1, torch.tensor([[0], [1]]))
    assert "ease" not in rivals_for(graph)
    with pytest.raises(InputError, match="at most 20,000 nodes"):
        ease.ease(graph)


@pytest.mark.parametrize("shape", SHAPES)
def test_paths_agree_with_dense_products(shape):
    graph = any_kind(shape)
    links = dense(graph, graph.edges)
    both = links.maximum(links.T)
    degrees, count = both.sum(1).clamp(min=1), len(graph.space.sources)
    allocated = both / degrees @ both if count == 40 else both / degrees @ (both / degrees) @ both
    expected = {
        "three_edge_paths": (both / degrees.outer(degrees).sqrt()).matrix_power(3),
        "resource_allocation": allocated,
        "popularity": links.sum(0).expand(40, -1),
    }
    new = (both + torch.eye(40) == 0)[:count]
    new[:, : graph.space.targets.start] = False
    for name, scores in expected.items():
        assert all_rows(name, graph)[new].tolist() == pytest.approx(scores[:count][new], rel=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_heuristics_score_pairs_as_the_rows_do(shape):
    graph = any_kind(shape)
    pairs = graph.space.pairs(torch.arange(graph.space.size))
    for name in {*RIVALS} & {*HEURISTICS} - {"pagerank"}:
        expected = all_rows(name, graph)[tuple(pairs)].float()
        torch.testing.assert_close(HEURISTICS[name](graph, pairs), expected)


def test_reciprocity_puts_those_who_link_to_the_source_first():
    graph = any_kind("directed")
    assert torch.equal(all_rows("reciprocity", graph).floor(), dense(graph, graph.edges).T)


def test_recent_activity_halves_with_each_half_life():
    links, times = torch.tensor([[0, 2, 2, 4], [1, 3, 3, 5]]), torch.tensor([-1e9, 1, 2, 3])
    graph = Graph(6, links).with_rows(links, times=times)
    found = all_rows("recent_activity", graph, half_life=0.25)[0]
    assert found.tolist() == [1 / 8, 1 / 8, 3 / 4, 3 / 4, 1, 1]


def test_only_rivals_with_something_to_read_are_offered():
    assert rivals_for(any_kind("directed")) == list(RIVALS)
    bare = replace(any_kind("undirected"), x=None, events=None)
    assert not {"reciprocity", "recent_activity", "cosine"} & {*rivals_for(bare)}
