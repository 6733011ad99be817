"""What must hold for any method."""

import copy
from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.optim.lr_scheduler import ConstantLR
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.utils import stochastic_blockmodel_graph

from graphgym_mdgram.graph.graph import Graph, to_device
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.tasks import HeldOut
from graphgym_mdgram.methods.gradient import GradientMethod, PretrainSettings
from graphgym_mdgram.methods.heuristic import HEURISTICS
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from graphgym_mdgram.protocol.meta_training import MetaTraining, Schedule
from tests.helpers import build, random_graph, small_graph, small_sources, source_of, target_of

GRADIENT = [name for name, kind in METHODS.items() if issubclass(kind, GradientMethod)]
TRAINED = [name for name in METHODS if name != "heuristic"]
META_LEARNERS = [
    name for name in GRADIENT if issubclass(METHODS[name].settings_type, PretrainSettings)
]


def lean(name):
    return build(name, **({"dim": 32, "finetune_edges": 512} if name in GRADIENT else {}))


def train(method, sources, epochs):
    if learner := method.meta_learner(sources):
        optimizer = torch.optim.Adam(learner.parameters(), 0.005)
        for _ in range(epochs):
            learner.epoch(optimizer)
    return method


def planted(seed):
    """Six communities, which 6 of the 30 features reveal."""
    torch.manual_seed(seed)
    edges = stochastic_blockmodel_graph([40] * 6, 0.2 * torch.eye(6) + 0.004)
    x = torch.randn(240, 30)
    x[:, :6] += 3 * torch.eye(6).repeat_interleave(40, dim=0) - 0.5
    return Graph(240, canonical(edges), x / x.std(0))


@pytest.mark.parametrize("name", [*TRAINED, *HEURISTICS])
def test_a_random_graph_scores_near_a_half(name):
    method = build("heuristic", name=name) if name in HEURISTICS else lean(name)
    result = meta_test(
        train(method, small_sources(), 2),
        [target_of(random_graph())],
        AdaptSettings(max_updates=20),
        0,
    )
    assert [result.means()[key] for key in ("auc_0", "auc", "auc_final")] == pytest.approx(
        [0.5] * 3, abs=0.035
    )


@pytest.mark.parametrize("name", TRAINED)
def test_training_clearly_beats_the_untrained_state(name):
    known = 0.03 if name == "mdgram_plus" else 0.25  # its untrained state lacks only experience
    targets = [target_of(planted(seed), known) for seed in (0, 1)]
    before = meta_test(lean(name), targets, AdaptSettings(0, 0), 0).means()["auc_0"]
    sources = [source_of(planted(seed), known, seed) for seed in (2, 3, 4)]
    method = train(lean(name), sources, 15)
    assert (
        meta_test(method, targets, AdaptSettings(max_updates=80), 0).means()["auc_final"]
        > before + 0.03
    )


def meta_trained(name, epochs, rate):
    """Through the protocol, with its selection. At a rate of 0 it is the control."""
    method = lean(name)
    sources = [source_of(planted(seed), 0.25, seed) for seed in (2, 3, 4)]
    optimizer = partial(torch.optim.Adam, lr=rate)
    schedule = Schedule(epochs, 5, optimizer, partial(ConstantLR, factor=1.0))
    training = MetaTraining(method, method.meta_learner(sources), sources, schedule, 0)
    while not training.finished:
        training.run_epoch()
    training.select()
    targets = [target_of(planted(seed), 0.25) for seed in (0, 1)]
    adapted = meta_test(method, targets, AdaptSettings(updates=2, max_updates=0), 0).means()["auc"]
    return adapted, training


@pytest.mark.parametrize("name", [name for name in META_LEARNERS if name != "dgi"])
def test_meta_training_beats_the_same_adaptation_without_it(name):
    assert meta_trained(name, 15, 0.005)[0] > meta_trained(name, 1, 0)[0] + 0.03


def test_dgi_learns_its_own_task_and_hands_on_the_encoder():
    """It sees no link label, and gains no AUC on these graphs."""
    (adapted, training), (control, idle) = (meta_trained("dgi", 15, rate) for rate in (0.005, 0))
    assert training.train_rows[-1]["loss"] < 0.8 * idle.train_rows[-1]["loss"]
    assert adapted != control


@pytest.mark.parametrize("name", METHODS)
def test_other_held_out_edges_leave_the_scores_alone(name):
    method, target = train(lean(name), small_sources(), 1), target_of(small_graph(5))
    test = target.test["uniform"]
    other = replace(target, test={"uniform": HeldOut(test.negatives[:, :9], test.positives[:, :9])})
    one, two = (
        meta_test(method, [t], AdaptSettings(), 0).graphs[0] for t in (target, replace(other))
    )
    assert one.val_curve == two.val_curve and one.final_updates == two.final_updates


class Synchronisations(TorchDispatchMode):
    """Records the operations that would make a GPU wait for the host, or the host for it."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        masked = func is torch.ops.aten.index.Tensor and any(
            i is not None and i.dtype == torch.bool for i in args[1]
        )
        dynamic = (
            torch.Tag.dynamic_output_shape in func.tags and func is not torch.ops.aten.index.Tensor
        )
        if masked or dynamic or torch.Tag.data_dependent_output in func.tags:
            self.found.add(str(func))
        return func(*args, **kwargs or {})


@pytest.mark.parametrize("name", [*GRADIENT, "mdgram_plus"])
def test_steps_stay_on_the_device(name):
    """With ``meta`` as the default device, a tensor made without naming its device fails."""
    method = lean(name)
    learner, adaptation = method.meta_learner(small_sources()), method.adapt([small_graph()])
    steps = [adaptation.step]
    if learner:
        optimizer = torch.optim.SGD(learner.parameters(), 0.001)
        steps.append(lambda: learner.epoch(optimizer))
    for step in steps:
        step()
        with Synchronisations() as watch:
            step()
        assert not watch.found
        with torch.device("meta"):
            step()


@pytest.mark.cuda
@pytest.mark.parametrize("name", METHODS)
def test_cuda_agrees_with_the_cpu(name):
    device, targets = torch.device("cuda"), [target_of(planted(0))]
    sources, method = [source_of(planted(2))], lean(name)
    on_gpu = train(copy.deepcopy(method).to(device), to_device(sources, device), 10)
    found = meta_test(on_gpu, to_device(targets, device), AdaptSettings(), 0).means()
    expected = meta_test(train(method, sources, 10), targets, AdaptSettings(), 0).means()
    assert found["auc_final"] == pytest.approx(expected["auc_final"], abs=0.05)
