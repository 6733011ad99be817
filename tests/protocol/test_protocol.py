"""Selection, checked with a method whose quality at each epoch and update is scripted."""

from functools import partial

import pytest
import torch

from graphgym_mdgram.methods.base import Adaptation, MetaLearner, Method
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from graphgym_mdgram.protocol.meta_training import MetaTraining, Schedule
from tests.helpers import small_graph, source_of, target_of


def scores(pairs, quality):
    """Ranks that share of the positives first, and the others last."""
    count = pairs.size(1) // 2
    return torch.cat([(torch.arange(count) < quality * count) * 2.0 - 1, torch.zeros(count)])


class Scripted(Method, Adaptation):
    def __init__(self, *scripts):
        super().__init__(None, None)
        self.clock, self.scripts = torch.nn.Parameter(torch.zeros(())), iter(scripts)

    def adapt(self, graphs):
        return self

    def step(self):
        self.clock.data += 1

    def scorer(self, pairs):
        script = next(self.scripts)
        return lambda: [scores(pairs[0], script[int(self.clock)])]


class Learner(MetaLearner):
    def __init__(self, method, source):
        super().__init__()
        self.method, self.validate = method, method.scorer([source.val.pairs])

    def epoch(self, optimizer):
        optimizer.step()
        self.method.step()
        return {"loss": torch.zeros(())}


def test_the_model_is_that_of_the_best_source_epoch():
    method, source = Scripted([1.0, 0.5, 0.9, 0.6, 0.7]), source_of(small_graph())
    schedule = Schedule(
        4, 1, torch.optim.SGD, partial(torch.optim.lr_scheduler.StepLR, step_size=9)
    )
    training = MetaTraining(method, Learner(method, source), [source], schedule, 0)
    while not training.finished:
        training.run_epoch()
    training.select()
    assert (training.best_row["epoch"], method.clock.item()) == (1, 2)


def test_the_final_figure_is_taken_where_validation_peaks_not_test():
    method = Scripted([0.5, 0.8, 0.6, 0.6, 0.6, 1.0], [0.2, 0.4, 0.6, 1.0, 1.0, 1.0])
    settings = AdaptSettings(updates=2, max_updates=5, period=1, patience=3)
    result = meta_test(method, [target_of(small_graph())], settings, 0)
    found = [result.means()[key] for key in ("auc_0", "auc", "auc_final")]
    assert found == pytest.approx([0.2, 0.6, 0.4], abs=0.01)
    assert result.updates == [0, 1, 2, 3, 4]


def test_test_edges_are_scored_after_the_curve_only_where_validation_improves():
    unread = None  # scoring with this fails
    method = Scripted([0.5, 0.4, 0.4, 0.9, 0.6], [0.2, 0.4, unread, 0.8, unread])
    settings = AdaptSettings(updates=1, max_updates=4, period=1, curve_updates=1)
    (graph,) = meta_test(method, [target_of(small_graph())], settings, 0).graphs
    assert graph.test_curve == pytest.approx([0.2, 0.4], abs=0.01)
    assert (graph.final_updates, round(graph.figures["auc_final"], 1)) == (3, 0.8)
