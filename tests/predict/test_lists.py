"""The search, against sorting every pair of a model whose scores are a table."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.predict import lists
from graphgym_mdgram.predict.lists import Filters, Search, check_best, check_top
from graphgym_mdgram.predict.scoring import Scoring, chances
from graphgym_mdgram.signals.base import NOBODY
from tests.predict.graphs import of_kind, pair_set


class Table:
    """It proposes each source's ``proposed`` best targets, known or not."""

    breadth = 1

    def __init__(self, graph, proposed=60):
        size, self.space, self.asked = graph.num_nodes, graph.space, []
        self.table = torch.randperm(size**2, generator=torch.Generator().manual_seed(0))
        self.table = self.table.view(size, size).float()
        if not self.space.ordered:
            self.table = self.table.triu() + self.table.triu(1).T
        self.proposed = proposed

    def log_odds(self, pairs):
        self.asked.append(pairs)
        return self.table[*pairs]

    def propose(self, sources):
        first = self.space.targets.start
        best = self.table[sources, first:].topk(self.proposed).indices + first
        return [best, torch.full_like(sources, NOBODY)[:, None]]


def by_sorting(graph, model, sources, targets=None, excluded=None):
    """Each source's new pairs, best first."""
    space, closed = graph.space, pair_set(graph.space.listed(graph.known_pairs))
    closed |= set() if excluded is None else pair_set(space.listed(excluded))
    targets = space.targets if targets is None else set(targets.tolist())
    table = model.table.tolist()
    return [
        sorted(
            ((u, v) for v in targets if u != v and (u, v) not in closed),
            key=lambda pair: -table[pair[0]][pair[1]],
        )
        for u in sources.tolist()
    ]


def listed(links):
    return list(map(tuple, links.pairs.T.tolist()))


@pytest.fixture
def as_if_large(monkeypatch):
    for name, value in {"_FEW_PAIRS": 0, "_BLOCK_PAIRS": 4000, "_MERGED_SOURCES": 25}.items():
        monkeypatch.setattr(lists, name, value)


SMALL = {kind: of_kind(kind, 30, attributes=True, degree=6) for kind in Kind}
LARGE = {kind: of_kind(kind, 400, attributes=True) for kind in Kind}


@given(st.sampled_from(Kind), st.integers(1, 40), st.data())
def test_filtered_lists_and_the_best_links_equal_sorting(kind, k, data):
    graph = SMALL[kind]
    sources, targets = (
        torch.tensor(data.draw(st.lists(st.sampled_from(side), max_size=12)), dtype=torch.long)
        for side in (graph.space.sources, graph.space.targets)
    )
    excluded = graph.space.pairs(torch.arange(0, graph.space.size, data.draw(st.integers(1, 9))))
    model = Table(graph, 5)
    search = Search(Scoring(graph, model), Filters(targets, excluded))
    expected = by_sorting(graph, model, sources, targets, excluded)
    assert listed(search.top(k, sources)) == [pair for own in expected for pair in own[:k]]
    scores = sorted({model.table[pair].item() for own in expected for pair in own}, reverse=True)
    assert search.best(k, sources).log_odds.tolist() == scores[:k]


@pytest.mark.parametrize("kind", Kind)
def test_candidates_give_the_exact_lists_whoever_else_is_asked_for(kind, as_if_large):
    graph = LARGE[kind]
    model, sources = Table(graph), torch.arange(len(graph.space.sources))
    excluded = graph.space.pairs(torch.arange(0, graph.space.size, 3))
    search = Search(Scoring(graph, model), Filters(excluded=excluded))
    expected = by_sorting(graph, model, sources, excluded=excluded)
    assert listed(search.top(10, sources)) == [pair for own in expected for pair in own[:10]]
    assert sum(pairs.size(1) for pairs in model.asked) <= 60 * len(sources)
    assert listed(search.top(10, torch.tensor([7, 3]))) == expected[7][:10] + expected[3][:10]
    assert listed(search.top(150, torch.tensor([7]))) == expected[7][:150]  # past the proposals


def test_an_unordered_pair_is_scored_once(monkeypatch):
    monkeypatch.setattr(lists, "_FEW_PAIRS", 0)
    graph = LARGE[Kind.UNDIRECTED]
    model = Table(graph)
    Search(Scoring(graph, model), Filters()).top(10, torch.arange(graph.num_nodes))
    keys = graph.space.keys(torch.cat(model.asked, dim=1))
    assert len(keys) == len(keys.unique()) < 0.7 * 60 * graph.num_nodes


@pytest.mark.parametrize("kind", Kind)
def test_short_lists_are_filled_with_popular_new_targets(kind, as_if_large):
    graph = LARGE[kind]
    hub = torch.tensor([[0, target] for target in graph.space.targets[:-12]]).T
    graph = graph.with_rows(torch.cat([graph.edges, hub], dim=1), non_links=graph.non_links)
    model, sources = Table(graph, 3), torch.arange(len(graph.space.sources))
    scoring = Scoring(graph, model)
    found = Search(scoring, Filters()).top(10, sources).pairs
    new = {pair for own in by_sorting(graph, model, sources) for pair in own}
    assert found.size(1) == len(pair_set(found) & new) == 10 * len(sources)
    assert torch.isin(found[1], scoring.by_popularity[:20]).float().mean() > 0.6


@pytest.mark.parametrize("kind", Kind)
def test_the_best_links_may_all_be_one_nodes(kind, as_if_large):
    graph = LARGE[kind]
    model = Table(graph)
    model.table[5] += graph.num_nodes**2
    best = Search(Scoring(graph, model), Filters()).best(120, torch.arange(200))
    if kind is not Kind.UNDIRECTED:  # whose table is read above the diagonal alone
        assert listed(best) == by_sorting(graph, model, torch.tensor([5]))[0][:120]
    assert len(graph.space.keys(best.pairs).unique()) == 120 and (best.pairs == 5).any(0).all()


def test_too_much_is_refused_before_any_work():
    assert check_top(10**9, 10, 9) == 9 and check_top(100, 10**5, 10**5) == 100
    with pytest.raises(InputError, match="past the limit"):
        check_top(30, 10**6, 10**6)
    with pytest.raises(InputError, match="every pair scored"):
        check_top(101, 10**5, 10**5)
    with pytest.raises(InputError, match="N must be at least 1"):
        check_best(0, 10, 10)


def test_a_chance_is_never_one_and_keeps_its_order():
    log_odds = torch.tensor([-600, -50, 0, 14, 15, 16, 40, 1e3, 1e9, 1e30])
    found = chances(log_odds)
    assert (found.diff() > 0).all() and found[0] > 0 and round(found[-1].item(), 9) < 1
    assert torch.equal(found[:5], log_odds[:5].double().sigmoid())
