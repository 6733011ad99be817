from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.utils._python_dispatch import TorchDispatchMode

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.datasets.varied import directed, two_sided
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.evaluation.metrics import auc
from graphgym_mdgram.evaluation.rivals import RIVALS, rivals_for
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import canonical, contains
from graphgym_mdgram.io.model_file import read_model
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.methods.heuristic import HEURISTICS
from graphgym_mdgram.methods.mdgram_plus import chances, folds, support
from graphgym_mdgram.methods.mdgram_plus.examples import Examples, Lists
from graphgym_mdgram.methods.mdgram_plus.losses import order_loss
from graphgym_mdgram.methods.mdgram_plus.pair_updates import PairUpdates
from graphgym_mdgram.methods.restore import restore
from graphgym_mdgram.predict.predictor import PRETRAINED
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from graphgym_mdgram.signals import degrees, descriptors
from tests.helpers import build, random_graph, small_graph, small_sources, target_of


@pytest.fixture
def method():
    method = restore(read_model(PRETRAINED)).method
    method.settings = replace(method.settings, support_edges=2048, support_lists=256)
    return method


def score(method, target, stage=""):
    return meta_test(method, [target], AdaptSettings(max_updates=10), 0).means()[f"auc{stage}"]


def ndcg(graph, hidden, links=None):
    links = links or HiddenLinks(graph, hidden)
    pairs, _ = LinkPredictor(updates=20).fit(NamedGraph.of(graph)).top_numbers(10, links.sources)
    return links.judge_lists(pairs, 10).means()["ndcg"]


@pytest.mark.parametrize(
    ("traits", "known"),
    [
        ({"width": 1}, 0.3),
        ({"width": 300}, 0.3),
        ({"width": 0}, 0.3),
        ({"noise": 1e3}, 0.3),
        ({"bipartite": 0.2}, 0.3),
        ({"opposite": True}, 0.3),
        ({"degree": 2}, 0.3),
        ({}, 0.05),
        ({}, 0.85),
    ],
)
def test_it_keeps_up_with_every_heuristic(method, traits, known):
    target = target_of(small_graph(7, 400, **{"reach": 10} | traits), known)
    held = target.test["uniform"]
    best = max(auc(*held.separate(rule(target.graph, held.pairs))) for rule in HEURISTICS.values())
    assert score(method, target) > best - 0.005


@pytest.mark.parametrize("kind", [lambda graph, _: graph, directed, two_sided])
def test_its_lists_beat_every_simple_rivals(kind):
    graph = kind(small_graph(3, 600, degree=16, reach=12, closure=0.2), np.random.default_rng(2))
    known, hidden = graph.without(0.1)
    links = HiddenLinks(known, hidden)
    rivals = [links.judge_rows(RIVALS[name](known), 10).means() for name in rivals_for(known)]
    assert ndcg(known, hidden) > max(rival["ndcg"] for rival in rivals)


def test_scores_are_chances_that_hold():
    known, hidden = small_graph(4, 1500, degree=14, width=0, closure=0.3).without(0.1)
    pairs, scores = LinkPredictor().fit(NamedGraph.of(known)).top_numbers(10)
    true = contains(known.space.keys(hidden).sort().values, known.space.keys(pairs)).numpy()
    for rows in np.split(scores.argsort(), [len(scores) // 2, len(scores) * 9 // 10]):
        assert 1 / 1.5 < true[rows].mean() / scores[rows].mean() < 1.5


def test_a_sure_link_is_likelier_than_not(monkeypatch):
    """In a union of cliques, every missing link is certain."""
    cliques = torch.block_diag(*[torch.ones(12, 12)] * 30).nonzero().T
    known, hidden = Graph(360, canonical(cliques)).without(0.1)
    corrected = LinkPredictor().fit(NamedGraph.of(known)).score_numbers(hidden)
    monkeypatch.setattr(chances, "_SHARPEST", 1)
    control = LinkPredictor().fit(NamedGraph.of(known)).score_numbers(hidden)
    assert control.mean() < 0.5 < corrected.mean()


def test_times_tell_who_links_next():
    """Sources link to the few targets that are in fashion, which only the times reveal."""
    rng, times = np.random.default_rng(0), np.arange(4000)
    targets = (times // 50 + rng.integers(25, size=len(times))) % 100
    links = torch.from_numpy(np.stack([100 + rng.integers(300, size=len(times)), targets]))
    graph = Graph(400, links[:, :0]).with_rows(links, times=torch.from_numpy(times))
    past, future, _ = folds.future_fold(graph, 0.1)
    assert ndcg(past, future) > 1.2 * ndcg(replace(past, events=None), future)


def test_meta_training_beats_the_same_network_untrained():
    targets = [target_of(small_graph(seed, 200, noise=2), 0.1) for seed in (5, 6)]
    trained = build("mdgram_plus", outer_steps=60, generated_tasks=4)
    learner = trained.meta_learner(small_sources())
    learner.epoch(torch.optim.Adam(learner.parameters(), 0.005))
    for target in targets:
        assert score(trained, target, "_0") > score(build("mdgram_plus"), target, "_0") + 0.02


def test_a_new_signal_changes_no_stored_model(method, monkeypatch):
    target = target_of(small_graph())
    before, describe = score(method, target), degrees.Degrees.describe

    def describe_more(self, pairs):
        return {"parity": (pairs % 2).float(), **describe(self, pairs)}

    monkeypatch.setattr(degrees.Degrees, "describe", describe_more)
    monkeypatch.setattr(descriptors, "all_signals", descriptors.all_signals.__wrapped__)
    assert "degrees.parity" in descriptors.all_signals().end
    assert score(method, target) == before


@pytest.mark.parametrize("switch", ["paths", "spectrum", "features", "kernels", "ridge"])
def test_each_group_of_signals_works_alone(switch):
    others = "paths", "spectrum", "features", "manifold", "kernels", "ridge", "lookalikes"
    method = build("mdgram_plus", **dict.fromkeys(others, False) | {switch: True})
    assert score(method, target_of(small_graph(), 0.7)) > score(method, target_of(random_graph()))


def test_the_order_of_a_pair_does_not_matter(method):
    graph = small_graph()
    pairs, adaptation = NonEdges(graph.edges, graph.space).sample(99), method.adapt([graph])
    assert torch.equal(adaptation.scorer([pairs])()[0], adaptation.scorer([pairs.flip(0)])()[0])


def test_reordering_nodes_and_columns_keeps_the_accuracy():
    method = restore(read_model(PRETRAINED)).method
    target = target_of(small_graph(nodes=400, noise=1.5))
    graph, new = target.graph, torch.randperm(400)
    moved = Graph(400, canonical(new[graph.edges]), graph.x[new.argsort()][:, torch.randperm(10)])
    val, test = (
        type(h)(new[h.positives], new[h.negatives]) for h in (target.val, target.test["uniform"])
    )
    shuffled = replace(target, graph=moved, val=val, test={"uniform": test})
    assert score(method, shuffled) == pytest.approx(score(method, target), abs=0.005)


def test_newton_steps_reach_scikit_learns_logistic_regression():
    start = build("mdgram_plus").start(small_graph(), None).updates.scorer.by_pairs
    scorer = start.with_weights(head=torch.zeros_like(start.weights["head"]))
    links, others = torch.randn(2, 300, scorer.layout.width)
    updates = PairUpdates(scorer, Examples(links + 0.1, others))
    for _ in range(PairUpdates.useful_steps):
        updates.step()
    model = LogisticRegression(C=1 / 30, fit_intercept=False, tol=1e-10, max_iter=2000)
    model.fit(scorer.head_inputs(torch.cat([links + 0.1, others])).double(), [1] * 300 + [0] * 300)
    assert np.allclose(updates.scorer.weights["head"], model.coef_[0], atol=1e-3)


@pytest.mark.parametrize("kind", [lambda graph, _: graph, directed])
def test_the_folded_network_is_its_head_on_the_heads_inputs(method, kind):
    scorer = method.start(
        kind(small_graph(), np.random.default_rng(0)), None
    ).updates.scorer.by_pairs
    rows = torch.randn(4, 9, scorer.layout.width)
    expected = scorer.head_inputs(rows) @ scorer.weights["head"]
    torch.testing.assert_close(scorer(rows), expected, atol=1e-4, rtol=1e-4)


def test_a_large_catalogue_beats_every_simple_rival_with_fewer_groups(method, monkeypatch):
    monkeypatch.setattr(descriptors, "LARGE_SIDE", 100)
    graph = small_graph(3, 3000, degree=24, reach=20, width=0)
    known, hidden = two_sided(graph, np.random.default_rng(2)).without(0.1)
    assert not method.start(known, None).descriptors.groups.keys() & {"paths", "ridge"}
    links = HiddenLinks(known, hidden)
    rivals = [links.judge_rows(RIVALS[name](known), 10).means() for name in rivals_for(known)]
    assert ndcg(known, hidden) > max(rival["ndcg"] for rival in rivals)


def test_with_one_hit_a_list_the_order_loss_is_the_cross_entropy():
    logits, answers = torch.randn(5, 8), torch.randint(8, (5,))
    hits = torch.nn.functional.one_hot(answers, 8).bool()
    lists = Lists(torch.zeros(5, 8, 1), torch.ones_like(hits), hits, torch.ones(5))
    expected = torch.nn.functional.cross_entropy(logits, answers)
    assert order_loss(logits, lists).item() == pytest.approx(expected.item(), abs=1e-5)


def test_nothing_is_quadratic_in_the_nodes(method):
    class Largest(TorchDispatchMode):
        entries = 0

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            out = func(*args, **kwargs or {})
            if isinstance(out, torch.Tensor) and out.layout == torch.strided:
                self.entries = max(self.entries, out.numel())
            return out

    graph = small_graph(nodes=10_000, degree=6)
    with Largest() as largest:
        descriptors.Descriptors.fit(graph, descriptors.GROUPS, None)
    assert 0 < largest.entries < 1000 * 10_000


def test_reusing_signals_on_a_graph_with_many_edges_keeps_the_accuracy(method, monkeypatch):
    method.settings = replace(method.settings, support_edges=20)
    target = target_of(small_graph(nodes=1200, degree=40, reach=30), 0.8)
    reused = score(method, target)
    monkeypatch.setattr(support, "_NEGLIGIBLE", 0)
    assert 0 < abs(score(method, target) - reused) < 0.002
