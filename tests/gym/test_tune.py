"""``run/tune.py``."""

# ruff: noqa: F401, F811  (fixtures are imported by name)

import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.gym.batch import tune
from graphgym_mdgram.gym.batch.search import Search
from graphgym_mdgram.gym.batch.space import Choices, Range, read_space, spaces_by_method
from graphgym_mdgram.gym.plugin import session
from graphgym_mdgram.gym.run.options import read_yaml, typed
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.protocol.meta_training import MetaTraining
from tests.helpers import ROOT, figures, rows, words
from tests.plugin_fixtures import jobs_run

BASE = ROOT / "configs/grids/base.yaml"
RATES = "model.type: [vgae, linear_gae]\nvgae: {finetune_lr: {low: 1e-4, high: 0.1, log: true}}\n"
RATES += "linear_gae.lr: {low: 1e-4, high: 0.1, log: true}"


@pytest.fixture
def search(quick, tmp_path, jobs_run):
    def search(space, *options, out="results", base=BASE):
        (tmp_path / "space.yaml").write_text(space)
        own = quick | {"out_dir": tmp_path / out, "domains.graphs": 1, "adapt.updates": 3}
        own["adapt.max_updates"] = 3
        tune.main(
            ["--cfg", str(base), "--space", str(tmp_path / "space.yaml"), *words(own), *options]
        )
        return tmp_path / out / "base_tune_space"

    return search


def finish(search, objective):
    while trials := search.propose():
        for trial in trials:
            trial.score = objective(**trial.values)
            search.tell(trial)
    return search


@given(st.integers(0, 99), st.integers(1, 14), st.integers(1, 3))
def test_the_budget_is_spent_on_distinct_points_starting_with_the_base(seed, budget, parallel):
    space = {"a": Choices([[1, 2], [3]]), "b": Range(1, 5, False)}
    search = finish(Search(space, {"a": [3], "b": 4}, budget, seed, parallel), lambda a, b: b)
    points = [str(trial.values) for trial in search.trials]
    assert len(points) == len(set(points)) == min(budget, 10)
    assert search.trials[0].values == {"a": [3], "b": 4}


def test_the_search_uses_its_scores():
    def objective(rate):
        return -abs(math.log10(rate) + 3)

    space = {"rate": Range(1e-8, 1e4, True)}
    told, misled = (
        [
            objective(**trial.values)
            for seed in range(3)
            for trial in finish(Search(space, {"rate": 0}, 30, seed, 1), scorer).trials[15:]
        ]
        for scorer in (objective, lambda rate: -objective(rate))
    )
    assert pd.Series(told).median() > pd.Series(misled).median()


def test_the_best_on_validation_wins_whatever_the_test_figures(search, monkeypatch, capsys):
    folder = search(RATES, "--trials", "3")
    screen, trials = capsys.readouterr().out, pd.read_csv(folder / "trials.csv")
    assert trials.groupby("method").size().to_dict() == {"vgae": 3, "linear_gae": 3}
    for method, own in trials.groupby("method"):
        tried = [rows(folder / f"trials/{method}-trial={n}-seeds=1")[0] for n in range(3)]
        assert list(own["val_auc"]) == [row["val_auc"] for row in tried]
        assert own["val_auc"].nunique() == 3
        best = rows(run(folder / f"best/{method}.yaml"))[0]
        assert best["val_auc"] == own["val_auc"].max()

    real = session.meta_test

    def with_test_figures_reversed(*arguments):
        result = real(*arguments)
        for graph in result.graphs:
            graph.figures |= {k: 1 - v for k, v in graph.figures.items() if "val" not in k}
        return result

    monkeypatch.setattr(session, "meta_test", with_test_figures_reversed)
    capsys.readouterr()
    other = search(RATES, "--trials", "3", out="reverse")
    assert figures(other / "trials/vgae-trial=0-seeds=1") != figures(
        folder / "trials/vgae-trial=0-seeds=1"
    )
    assert capsys.readouterr().out.replace("reverse", "results") == screen
    assert (other / "trials.csv").read_text() == (folder / "trials.csv").read_text()


def test_a_resumed_search_equals_a_whole_one_and_meta_trains_once(search, jobs_run, monkeypatch):
    space, own = "maml.finetune_lr: {low: 1e-4, high: 0.1, log: true}", ["model.type", "maml"]
    epochs, run_epoch = [], MetaTraining.run_epoch
    monkeypatch.setattr(MetaTraining, "run_epoch", lambda self: epochs.append(run_epoch(self)))
    search(space, *own, "--trials", "4")
    resumed = search(space, *own, "--trials", "7")
    assert len(jobs_run) == 7 and len(epochs) == 3
    whole = search(space, *own, "--trials", "7", out="whole")
    assert (resumed / "trials.csv").read_text() == (whole / "trials.csv").read_text()


def test_a_failed_trial_counts_and_never_wins(search):
    folder = search("vgae.finetune_lr: [1e30, 0.01]", "model.type", "vgae")
    assert pd.read_csv(folder / "trials.csv")["failure"].notna().sum() == 1
    assert typed(read_yaml(folder / "best/vgae.yaml"))["vgae.finetune_lr"] == 0.01
    with pytest.raises(SystemExit, match="Every trial of vgae failed"):
        search("vgae.finetune_lr: [0.1, 0.01]", "model.type", "vgae", "domains.target", "absent")


def test_a_plain_network_is_tuned_on_its_validation_split(search):
    own = ["model.type", "gnn", "train.mode", "standard", "--metric", "val_loss"]
    folder = search("optim.base_lr: [0.0001, 0.05]", *own)
    trials = pd.read_csv(folder / "trials.csv").set_index("optim.base_lr")
    assert trials["val_loss"].nunique() == 2
    assert typed(read_yaml(folder / "best/gnn.yaml"))["optim.base_lr"] == trials.val_loss.idxmin()


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ("optim.base_lr: [0.1, 0.2]", "--metric auc", "must be a validation figure"),
        ("optim.base_rl: [0.1, 0.2]", "", "Did you mean 'optim.base_lr'"),
        ("optim.base_lr: 0.1", "", "needs a list of values"),
        ("optim.base_lr: {low: 0, high: 1, log: true}", "", "above 0"),
        ("optim.base_lr: {low: 1, high: 0}", "", "low below high"),
        ("gnn.act: {low: relu, high: selu}", "", "two numbers"),
        ("gnn.dropout: {low: 0, high: 2}", "", "gnn.dropout must be below 1"),
        ("domains.known: [0.1, 0.8]", "", "easiest task"),
        ("gnn.dropout: [0, 0.5]", "model.type heuristic", "changes nothing for heuristic"),
        ("maml.finetune_lr: [0.1, 0.2]", "", "changes nothing for mdgram"),
    ],
)
def test_a_bad_search_is_refused_before_any_trial(search, jobs_run, space, options, message):
    with pytest.raises(SystemExit, match=message):
        search(space, *options.split())
    assert not jobs_run


def test_each_method_searches_the_keys_that_it_reads(tmp_path):
    base = typed(read_yaml(BASE))
    spaces = spaces_by_method(base, read_space(ROOT / "configs/spaces/example.yaml"))
    assert list(spaces["gnn"]) == ["optim.base_lr", "gnn.dim_inner"]
    assert list(spaces["mdgram"]) == ["optim.base_lr", "gnn.dim_inner", "mdgram.finetune_lr"]
    (tmp_path / "s.yaml").write_text("optim: {optimizer: [adam, sgd], momentum: [0, 0.9]}")
    space = read_space(tmp_path / "s.yaml")
    assert "optim.momentum" in spaces_by_method(base | {"model.type": "gnn"}, space)["gnn"]
