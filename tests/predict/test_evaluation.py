"""The evaluation itself, with stand-ins for the predictor whose quality is known."""

import json
from dataclasses import replace

import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation import rivals
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.predict import evaluation
from graphgym_mdgram.predict.evaluation import evaluate
from graphgym_mdgram.predict.evaluation_split import hold_out
from tests.evaluation.graphs import SHAPES, any_kind, dense
from tests.helpers import random_graph, small_graph


class Ranker:
    """Scores pairs by ``table(graph) [N, N]``, and breaks ties by node number."""

    def __init__(self, table):
        self.table = table

    def fit(self, named):
        self.graph, self.scores = named.graph, self.table(named.graph).double()
        return self

    def score_numbers(self, pairs):
        return self.scores[tuple(pairs)].numpy()

    def top_numbers(self, k, sources):
        graph = self.graph
        banned = (dense(graph, graph.known_pairs) + torch.eye(graph.num_nodes)).bool()
        banned[:, : graph.space.targets.start] = True
        scores = self.scores.masked_fill(banned, -torch.inf)[sources]
        scores, targets = (part[:, :k] for part in scores.sort(descending=True, stable=True))
        pairs = torch.stack([sources[:, None].expand_as(targets), targets])
        return pairs[:, scores.isfinite()], scores[scores.isfinite()]


def like(name):
    return lambda graph: rivals.RIVALS[name](graph)(torch.arange(graph.num_nodes))


def blind(graph):
    return torch.zeros(graph.num_nodes, graph.num_nodes)


def fewest_links(graph):
    return -graph.degrees() - graph.degrees()[:, None]


def judge(table, graph, **options):
    return evaluate(Ranker(table).fit, NamedGraph.of(graph), **options)


def tagged(graph):
    """Each node's feature is its number, which survives the trial's renumbering."""
    return replace(graph, x=torch.arange(graph.num_nodes)[:, None].float())


def oracle(graph):
    truth = dense(graph, graph.edges)
    return lambda known: truth[known.x.long(), known.x.long().T]


def from_networkx(graph):
    return Graph(len(graph), canonical(torch.tensor(list(graph.edges)).T))


@given(st.sampled_from(list(SHAPES)), st.integers(0, 99), st.booleans(), st.integers(20, 200))
def test_a_trial_divides_the_pairs_and_keeps_no_node_that_only_hidden_ones_name(
    shape, seed, timed, rows
):
    graph = tagged(any_kind(shape, seed, rows=rows))
    graph = replace(graph, events=graph.events if timed else None)
    trial = hold_out(graph, 0.3, torch.Generator().manual_seed(seed))
    known, original = trial.known, trial.known.x[:, 0].long()

    def keys(pairs):
        return set(graph.space.keys(original[pairs]).tolist())

    edges, non_links = ({*graph.space.keys(p).tolist()} for p in (graph.edges, graph.non_links))
    assert keys(known.edges) | keys(trial.hidden) <= edges
    assert len(keys(known.edges) | keys(trial.hidden)) + trial.unreachable == len(edges)
    assert not keys(known.known_pairs) & (keys(trial.hidden) | keys(trial.hidden_non_links))
    assert keys(known.non_links) | keys(trial.hidden_non_links) <= non_links
    assert known.space.allows(trial.hidden).all()
    bare = {*original.tolist()} - {*original[known.known_pairs].flatten().tolist()}
    assert bare == {*range(40)} - {*graph.known_pairs.flatten().tolist()}
    if trial.by_time:
        hidden = torch.tensor([k in keys(trial.hidden) for k in sorted(edges)])
        assert (graph.events.times[hidden[graph.events.edge]] > known.events.times.max()).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_kind_of_graph_gets_figures_and_an_oracle_is_perfect(shape):
    graph = tagged(any_kind(shape, nodes=60, rows=900))
    result = judge(oracle(graph), graph, hide=0.2, k=60)
    found = json.loads(result.to_json())
    assert (found["split"], found["kind"]) == ("time", graph.kind)
    assert found["lists"]["model"]["ndcg"] == found["methods"]["model"]["auc"] == 1
    assert found["lists"]["model"]["ndcg_interval"][0] < 1 and found["hidden_non_links"] > 0
    for name in ("popularity", "resource_allocation", "ease", "recent_activity", "chance"):
        assert found["lists"][name]["ndcg"] < 0.8 and f"\n{name} " in str(result)
    assert "measured non-links" in str(result)


@given(st.sampled_from(list(SHAPES)), st.integers(0, 99), st.integers(2, 40), st.floats(0.1, 0.9))
def test_a_tiny_graph_is_refused_or_too_small_to_tell(shape, seed, rows, hide):
    graph = any_kind(shape, seed, rows=rows)
    graph = replace(graph, events=None, non_links=None) if seed % 2 else graph
    try:
        result = judge(blind, graph, hide=hide)
    except InputError as error:
        assert "too few" in str(error)
    else:
        assert result.verdict == "too_small" and "too small" in str(result)
        assert "NaN" not in result.to_json()


def test_the_verdict_follows_the_models_quality():
    graph = small_graph(nodes=300, width=0)
    best = judge(blind, graph)
    assert best.verdict == "rival_wins" and best.best_rival in best.conclusion
    assert "fewest_links" not in str(best)
    assert judge(like(best.best_rival), graph).verdict == "no_clear_winner"
    assert judge(oracle(graph), tagged(graph)).verdict == "model_wins"
    assert judge(like("popularity"), random_graph(width=1)).verdict == "no_better_than_chance"


def test_a_model_that_is_a_rival_gets_that_rivals_figures():
    result = judge(like("cosine"), small_graph())
    assert result.methods["model"] == pytest.approx(result.methods["cosine"], abs=1e-3)
    assert result.lists["model"][:3] == result.lists["cosine"][:3]
    assert [*result.methods["model"]] == ["auc", "ap", "hits", "mrr", "auc_degree"]


def test_a_random_matching_proves_nothing():
    result = judge(fewest_links, Graph(400, canonical(torch.randperm(400).view(2, -1))))
    assert (result.verdict, result.hidden_edges, result.unreachable_edges) == ("too_small", 0, 20)
    assert "too sparse to tell" in str(result) and "%" not in str(result)


@pytest.mark.parametrize("graph", [nx.random_regular_graph(4, 600, seed=0), nx.cycle_graph(500)])
def test_the_gaps_that_hiding_leaves_in_even_degrees_are_no_success(graph):
    result = judge(fewest_links, from_networkx(graph))
    assert "trust only" in " ".join(str(result).split())
    assert result.methods["model"]["auc"] > 0.8 and result.verdict == "hiding_shows"


def test_the_order_of_the_ids_gives_a_blind_model_nothing():
    first_are_hubs = from_networkx(nx.barabasi_albert_graph(500, 5, seed=0))
    lead = judge(blind, first_are_hubs).lists["chance"].model_lead
    assert lead.low < 0 < lead.high


def test_measured_non_links_are_the_negatives():
    """Measured pairs are all near, so being near tells nothing about them."""
    near = small_graph(nodes=300, width=0)
    links, non_links = near.without(0.5)
    labelled = tagged(replace(links, non_links=non_links))
    assert judge(oracle(near), labelled).methods["model"]["auc"] == 0.5
    assert judge(oracle(near), replace(labelled, non_links=None)).methods["model"]["auc"] > 0.95


def test_costly_rivals_are_left_out_by_name(monkeypatch):
    monkeypatch.setattr(evaluation, "MAX_ROW_WORK", 0)
    monkeypatch.setattr(evaluation, "MAX_EASE_SIZE", 0)
    result = judge(blind, small_graph())
    assert result.left_out == ["three_edge_paths", "pagerank", "ease"]
    assert not {*result.left_out} & {*result.lists, *result.methods}


def test_the_seed_alone_decides_and_the_global_generator_is_untouched():
    graph, state = small_graph(), torch.get_rng_state()
    first, again, other = (judge(blind, graph, seed=seed).to_json() for seed in (1, 1, 2))
    assert first == again != other and torch.equal(state, torch.get_rng_state())
