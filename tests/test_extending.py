"""The examples of docs/extending.md, each from a file outside the checkout."""

# ruff: noqa: F401, F811  (fixtures are imported by name)

import json
import sys

import pandas as pd
import pytest
import scipy.stats
import torch

from graphgym_mdgram.cli.main import main as mdgram
from graphgym_mdgram.gym.batch import grid, tune
from graphgym_mdgram.gym.batch import runner as batch
from graphgym_mdgram.io.model_file import read_model
from graphgym_mdgram.plugins import load_plugins
from tests.helpers import ROOT, figures, rows, words
from tests.plugin_fixtures import WorkersHere, lab, unloading_plugins


def test_the_method_meta_trains(lab, launch):
    load_plugins([str(lab / "blend.py")])
    own = {"model.type": "blend", "optim.max_epoch": 20}
    losses, aucs = {}, {}
    for name, rate in {"frozen": 0, "trained": 0.2}.items():  # on the same draws
        folder = launch(own | {"optim.base_lr": rate})
        losses[name], aucs[name] = rows(folder, "train")[-1]["loss"], rows(folder)[0]["auc"]
    assert losses["trained"] < 0.9 * losses["frozen"] and aucs["trained"] > aucs["frozen"]


def test_the_steps_learn_on_the_target(lab, launch):
    load_plugins([str(lab / "codes.py")])
    row = rows(launch({"model.type": "codes", "adapt.max_updates": 30}))[0]
    assert row["auc_final"] > max(row["auc_0"], 0.5) + 0.1


@pytest.mark.parametrize("method", ["mdgram", "maml"])
def test_the_layer_is_a_backbone_that_is_trained(lab, launch, method):
    load_plugins([str(lab / "skip_gcn.py")])
    own = {"model.type": method, "gnn.layer_type": "skip_gcn", "adapt.max_updates": 0}
    before, after = (
        read_model(launch(own | {"optim.max_epoch": epochs}) / "0").weights for epochs in (0, 3)
    )
    skips = [name for name in after if ".skip." in name]
    assert skips and not any(torch.equal(before[name], after[name]) for name in skips)


def test_the_encoder_gets_the_known_edges(lab, launch, monkeypatch):
    load_plugins([str(lab / "with_degree.py")])
    own = {"dataset.node_encoder_name": "with_degree", "optim.max_epoch": 1}
    with_degrees = figures(launch(own))
    monkeypatch.setattr(sys.modules["with_degree"], "degree", lambda _, nodes: torch.zeros(nodes))
    assert figures(launch(own)) != with_degrees


def graph_aucs(folder):
    graphs = json.loads((folder / "0/test/graphs.json").read_text())["graphs"]
    return [graph["figures"]["auc"] for graph in graphs]


def test_a_method_goes_through_tuning_a_grid_and_a_paired_test(lab, quick, monkeypatch):
    """Each command starts without the plugin. The grid runs in a worker process."""
    monkeypatch.chdir(lab)
    (lab / "space.yaml").write_text("model.type: [blend, mdgram]\noptim.base_lr: [0.005, 0.2]")
    (lab / "known.txt").write_text("domains.known known [0.3,0.4]")

    def command(main, line, *more):
        with unloading_plugins(lab):
            main([*line.split(), "--plugin", "blend.py", *more])

    base = ["--cfg", str(ROOT / "configs/grids/base.yaml"), *words(quick | {"out_dir": "results"})]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "LocalWorkers", WorkersHere)
        command(tune.main, "--space space.yaml --trials 2", *base)
        for method in ("blend", "mdgram"):
            best = f"results/base_tune_space/best/{method}.yaml"
            command(grid.main, f"--config {best} --grid known.txt")
        command(batch.main, "configs/mdgram_grid_known")
    command(batch.main, "configs/blend_grid_known")
    mdgram(["report", "results/base_tune_space_best", "--out", "report"])

    tests = pd.read_csv("report/tables/paired_auc.csv")
    ours = tests[(tests["method"] == "blend") & (tests["rival"] == "MD-Gram")]
    results = lab / "results/base_tune_space_best"
    for known, p in zip((0.3, 0.4), ours["p"], strict=True):
        aucs = [
            graph_aucs(results / f"{method}_grid_known/{method}-known={known}")
            for method in ("blend", "mdgram")
        ]
        assert p == pytest.approx(scipy.stats.ttest_rel(*aucs).pvalue, rel=1e-3)
