"""The metric that selects, and the metrics of lists."""

from dataclasses import replace

import pytest
import torch
from sklearn.metrics import ndcg_score

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.methods.base import Adaptation, Method
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from tests.evaluation.graphs import dense
from tests.helpers import build, small_graph, target_of


class Tables(Method, Adaptation):
    """After each update, it reads each graph's scores from the next matrix."""

    def __init__(self, *by_update):
        super().__init__(None, None)
        self.by_update, self.update, self.useful_steps = by_update, 0, len(by_update) - 1

    def adapt(self, graphs):
        return self

    def step(self):
        self.update += 1

    def scorer(self, pairs):
        return lambda: [
            table[tuple(own)] for table, own in zip(self.by_update[self.update], pairs, strict=True)
        ]


@pytest.mark.parametrize(("metric", "chosen"), [("auc", 1), ("hits", 2), ("mrr", 2), ("ndcg", 2)])
def test_the_configured_metric_selects(metric, chosen):
    """Update 1 puts every edge just behind a few non-edges; update 2 puts half of them first."""
    target = target_of(small_graph())
    graph, val = target.graph, target.val
    everything_else = 1 - dense(graph, val.pairs)
    behind = dense(graph, val.positives) + 2 * dense(graph, val.negatives[:, :5])
    half = 2 * dense(graph, val.positives[:, ::2]) - dense(graph, val.positives)
    method = Tables([0 * half], [behind + 2 * everything_else], [half])
    settings = AdaptSettings(period=1, hits_k=3, metric=metric, list_k=5)
    (result,) = meta_test(method, [target], settings, 0).graphs
    assert result.final_updates == chosen
    assert result.figures[f"val_{metric}_final"] > result.figures[f"val_{metric}_0"]


def test_a_period_longer_than_the_patience_still_finds_gains():
    target = target_of(small_graph())
    found = [dense(target.graph, target.val.positives[:, : 2 * update]) for update in range(13)]
    settings = AdaptSettings(updates=0, period=4, patience=3)
    (result,) = meta_test(Tables(*([table] for table in found)), [target], settings, 0).graphs
    assert result.final_updates == 12


def test_lists_rank_all_nodes_and_agree_with_scikit_learn():
    targets = [target_of(small_graph(seed, 40 + 9 * seed), kinds=["degree"]) for seed in (0, 1)]
    tables = [torch.rand(2 * [target.graph.num_nodes]) for target in targets]
    result = meta_test(Tables(tables), targets, AdaptSettings(list_k=7, list_nodes=0), 0)
    for target, table, found in zip(targets, tables, result.graphs, strict=True):
        known, val, test = (
            dense(target.graph, edges)
            for edges in (target.graph.edges, target.val.positives, target.test_edges)
        )
        for name, truth, seen in (("val_ndcg", val, known), ("ndcg_final", test, known + val)):
            scores = table - 2 * (seen + torch.eye(len(seen)))
            expected = ndcg_score(truth[truth.any(1)], scores[truth.any(1)], k=7)
            assert found.figures[name] == pytest.approx(expected)


def test_lists_change_no_other_figure_and_validation_never_reads_test_edges():
    def figures(target, **settings):
        settings = AdaptSettings(updates=2, max_updates=4, period=2, **settings)
        return meta_test(build("ncn", dim=8), [target], settings, 0).means()

    target = target_of(small_graph(nodes=50))
    plain, listed = figures(target), figures(target, list_k=5)
    other = figures(replace(target, test_edges=target.test_edges[:, :9]), list_k=5)
    assert plain.items() < listed.items() and "ndcg" not in plain
    assert listed["val_recall"] == other["val_recall"] and listed["recall"] != other["recall"]


def test_selecting_on_lists_needs_their_length():
    with pytest.raises(InputError, match=r"needs adapt\.list_k"):
        AdaptSettings(metric="ndcg")
