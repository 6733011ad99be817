from copy import copy
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.predict.signal_words import words_for
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.signals.descriptors import Descriptors, all_signals
from tests.predict.graphs import MDGRAM, named, of_kind


def fitted_of(predictor):
    return predictor._state().scoring.model.fitted


@pytest.mark.parametrize("kind", Kind)
def test_removing_the_named_paths_lowers_a_score_more_than_removing_others(kind, lean_plus):
    """Both remove as many of the source's links, and then all signals are fitted again."""
    graph, rng = of_kind(kind, 200, width=0, reach=12, degree=16), np.random.default_rng(0)
    predictor = LinkPredictor(lean_plus).fit(named(graph))
    well_linked = (graph.degrees()[:100] >= 8).nonzero()[:, 0]
    pairs, _ = predictor.top_numbers(1, well_linked[:: len(well_linked) // 10])
    network = nx.Graph(graph.edges.T.tolist())
    told, others = [], []
    for (u, v), paths in zip(
        pairs.T.tolist(), predictor.explain_numbers(pairs)["paths"], strict=True
    ):
        assert all(network.has_edge(*link) for inner in paths for link in pairwise([u, *inner, v]))
        told += [(u, inner[0]) for inner in paths]
        unnamed = sorted(set(network[u]) - {inner[0] for inner in paths})
        others += [(u, node) for node in rng.choice(unnamed, len(paths), replace=False)]

    def mean_without(links):
        gone = {frozenset(link) for link in links}
        kept = torch.tensor([frozenset(edge) not in gone for edge in graph.edges.T.tolist()])
        fitted = fitted_of(predictor)
        signals = Descriptors.fit(graph.keeping(kept), fitted.descriptors.groups, generator_for(0))
        return replace(fitted, descriptors=signals).log_odds(pairs).mean()

    whole = mean_without([])
    assert whole - mean_without(told) > 1.3 * abs(whole - mean_without(others))


def test_removing_the_named_words_lowers_a_score_more_than_removing_others(lean_plus):
    """A node's words are drawn from those of its community, and from a common stock."""
    network, rng = nx.planted_partition_graph(12, 10, 0.3, 0.004, seed=0), np.random.default_rng(0)
    words = {
        node: [f"own{node // 10}x{at}" for at in rng.choice(10, 6, replace=False)]
        + [f"any{at}" for at in rng.choice(300, 9, replace=False)]
        for node in network
    }

    def table(words):
        return pd.DataFrame({"id": list(words), "text": [" ".join(own) for own in words.values()]})

    predictor = LinkPredictor(lean_plus).fit(list(network.edges), table(words))
    why = predictor.explain(predictor.top_k(1, range(0, 120, 10)))
    assert why["shared"].map(len).mean() > 2

    def mean_without(choose):
        rows = zip(why["source"], why["shared"], strict=True)
        kept = {node: sorted(set(words[node]) - set(choose(node, own))) for node, own in rows}
        return np.log(copy(predictor).add(None, table(kept)).score(why)).mean()

    whole, told = mean_without(lambda *_: []), mean_without(lambda node, shared: shared)
    others = mean_without(lambda node, shared: rng.choice(words[node], len(shared), replace=False))
    assert whole - told > 1.3 * abs(whole - others)


def test_resetting_the_named_signals_lowers_a_score_more_than_resetting_others(lean_plus):
    graph = of_kind(Kind.UNDIRECTED, 200)
    predictor = LinkPredictor(lean_plus).fit(named(graph))
    fitted, (pairs, _) = fitted_of(predictor), predictor.top_numbers(1)
    attribution = predictor._state().explainer.attribution
    rows, baseline = fitted.rows(pairs), attribution.baseline
    gaps = fitted.scorer(rows) - fitted.scorer(baseline[None])
    assert torch.allclose(attribution.shifts(pairs).sum(1), gaps, atol=0.05)

    signals = predictor.explain_numbers(pairs)["signals"]
    told = torch.tensor([attribution.themes.index(max(own, key=own.get)) for own in signals])
    named_columns = attribution.theme_of_column == told[:, None]
    as_many_others = named_columns.gather(1, torch.rand(rows.shape).argsort())
    drops = [
        (fitted.scorer(rows) - fitted.scorer(baseline.where(columns, rows))).mean()
        for columns in (named_columns, as_many_others)
    ]
    assert drops[0] > 2 * drops[1] > 0


def test_a_two_sided_reason_tells_the_sides_apart(lean_plus):
    predictor = LinkPredictor(lean_plus).fit([(1, 2), (3, 2), (3, 3), (2, 1)], kind="two-sided")
    (reason,) = predictor.explain([(1, 3)])["reason"]
    assert reason.startswith("the source's links to 2 (shared with 3)")


def test_the_reason_is_in_the_users_ids_and_words(lean_plus):
    ends = "ann bob, ann cy, dee bob, dee cy, cy eve, eve flo, flo gus, gus hal, hal eve, dee ann"
    edges = pd.DataFrame([[*pair.split(), 1] for pair in ends.split(",")], columns=[*"ab", "label"])
    edges.loc[len(edges)] = "ann", "gus", 0
    teams = {"id": ["ann", "bob", "cy", "dee", "eve", "flo", "gus", "hal"], "team": [*"rrrbbbbb"]}
    predictor = LinkPredictor(lean_plus).fit(edges, pd.DataFrame(teams), kind="directed")
    asked = [("bob", "cy"), ("bob", "eve"), ("bob", "ann"), ("ann", "bob"), ("ann", "gus")]
    why = predictor.explain([*asked, ("cy", "cy")])
    assert why["reason"][0].startswith("2 common neighbours: ann, dee; both have team")
    assert why["paths"][0] == [("ann",), ("dee",)] and len(why["shared"][0]) == 1
    assert why["reason"][1].startswith("paths through ann then cy, dee then cy")
    assert why["reason"][2].startswith("linked the other way; 1 common neighbour: dee")
    assert list(why["reason"][3:]) == ["already linked", "known not to be linked", "the same node"]
    assert list(why["score"][3:]) == [1, 0, 0] and predictor.explain([]).empty


def test_a_method_without_signals_still_names_the_paths():
    why = LinkPredictor(MDGRAM, updates=1).fit(nx.path_graph(9)).explain([(0, 2), (0, 8)])
    assert list(why["reason"]) == ["1 common neighbour: 1", "no short path and no shared feature"]


def test_every_signal_has_plain_words():
    assert all(
        " " in words_for(name) and "_" not in words_for(name) for name in all_signals().names
    )
    assert words_for("recency.later") == "recent activity"
    assert words_for("new_group.later") == "new group"
