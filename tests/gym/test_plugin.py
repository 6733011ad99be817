"""The registrations are live, and work under GraphGym's own machinery."""

import json
import shutil
from argparse import Namespace
from pathlib import Path

import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym import dump_cfg, load_cfg, register, set_cfg, set_out_dir, set_run_dir
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.loss import compute_loss
from torch_geometric.graphgym.model_builder import create_model
from torch_geometric.graphgym.models.layer import LayerConfig
from torch_geometric.graphgym.train import GraphGymDataModule, train
from torch_geometric.graphgym.utils.agg_runs import agg_runs
from torch_geometric.graphgym.utils.device import auto_select_device
from torch_geometric.nn import Linear

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.cli import main as cli
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.layers import LAYERS
from graphgym_mdgram.gym.plugin.session import Session
from graphgym_mdgram.gym.run.unread import configure_checked
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.results.archive import read_experiments
from graphgym_mdgram.results.rows import read_rows
from tests.helpers import ROOT, figures, random_graph, rows, small_graph, words, write_domain

ABLATIONS = "graph_generalization domain_transformation gnn_enhancement edge_vectors preprocess"
SHIPPED = sorted(set(ROOT.glob("configs/**/*.yaml")) - set(ROOT.glob("configs/spaces/*")))
STOCK_LAYERS = ["gcnconv", "sageconv", "gatconv", "ginconv", "generalconv"]


def stock_main(options, name="mdgram", repeat=1):
    """The calls that PyG's own ``main.py`` makes, and nothing of ours."""
    path = str(ROOT / "configs" / f"{name}.yaml")
    set_cfg(cfg)
    load_cfg(cfg, Namespace(cfg_file=path, opts=words(options)))
    set_out_dir(cfg.out_dir, path)
    dump_cfg(cfg)
    for _ in range(repeat):
        set_run_dir(cfg.out_dir)
        cfg.seed += 1
        auto_select_device()
        datamodule, cfg.params = GraphGymDataModule(), 0
        train(create_model(), datamodule, logger=True)
    agg_runs(cfg.out_dir, cfg.metric_best)
    return Path(cfg.out_dir)


@pytest.mark.parametrize("name", ["mdgram", "mdgram_plus", "baselines/heuristic"])
def test_every_route_writes_the_same_rows(launch, quick, tmp_path, name):
    meta_trains = "heuristic" not in name
    own = {"train.eval_period": 2} if meta_trains else {}
    meta = launch(own | {"seed": 1}, name)
    standard = launch(own | {"seed": 1, "train.mode": "standard", "out_dir": tmp_path / "s"}, name)
    stock = stock_main(quick | own | {"out_dir": tmp_path / "stock"}, name)
    splits = {"train", "val", "test"} if meta_trains else {"test"}
    assert {path.parent.name for path in stock.glob("0/*/stats.json")} == splits
    assert {path.name for path in stock.glob("agg/*")} == splits
    for split in splits:
        assert figures(stock, split, 0) == figures(meta, split, 1) == figures(standard, split, 1)
    if meta_trains:
        assert read_rows(stock / "agg/val/best.json")[0]["epoch"] == rows(stock)[0]["epoch"]
    assert not register.metric_dict and not cfg.custom_metrics


def test_pygs_folders_are_reported_under_their_true_seeds(launch, quick, tmp_path):
    stock = stock_main(quick, "baselines/heuristic", repeat=2)
    ours = launch({"seed": 1, "out_dir": tmp_path / "ours"}, "baselines/heuristic", repeat=2)
    theirs, own = read_experiments([stock, ours])
    assert theirs.planned == 2 and theirs.config == own.config
    assert {seed: row["auc"] for seed, row in theirs.rows.items()} == {
        seed: row["auc"] for seed, row in own.rows.items()
    }
    cli.main(["report", str(stock), "--out", str(tmp_path / "report")])
    mean = read_rows(stock / "agg/test/best.json")[0]["auc"]
    assert f"{100 * mean:.1f}" in "".join(p.read_text() for p in tmp_path.glob("report/*.html"))


def test_pygs_script_resumes_only_the_same_run(launch, quick, monkeypatch, caplog):
    options, train_until = quick | {"train.auto_resume": True}, Session.train_until
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Session, "train_until", lambda s, n: train_until(s, n) if n < 3 else 1 / 0)
        stock_main(options)
    assert not list(quick["out_dir"].glob("*/0/done"))
    with pytest.raises(InputError, match=r"changed: mdgram\.dim"):
        stock_main(options | {"mdgram.dim": 8})
    with caplog.at_level("INFO"):
        folder = stock_main(options)
    assert "Resuming after 2 epochs" in caplog.text
    assert [row["epoch"] for row in rows(folder, "train")] == [0, 1, 2]
    with pytest.raises(InputError, match="the seed that each folder holds"):
        launch({"train.auto_resume": True, "seed": 1})


def test_pygs_script_refuses_an_unread_key(quick):
    with pytest.raises(InputError, match=r"gnn\.dropout would change nothing"):
        stock_main(quick | {"gnn.dropout": 0.5}, "baselines/heuristic")


def test_without_epochs_both_routes_test_the_first_weights(launch, tmp_path):
    standard = launch({"optim.max_epoch": 0, "train.mode": "standard", "out_dir": tmp_path / "s"})
    assert figures(standard) == figures(launch({"optim.max_epoch": 0}))


def test_importing_changes_nothing_for_other_configs(monkeypatch):
    ours, plain = cfg.clone(), type(cfg)()
    monkeypatch.setattr(register, "config_dict", {})
    set_cfg(plain)
    for key, value in plain.items():
        assert value.items() <= ours[key].items() if isinstance(value, dict) else value == ours[key]
    assert all(loader("PyG", "Cora", "") is None for loader in register.loader_dict.values())
    assert compute_loss(torch.zeros(2), torch.ones(2))[0].item() == pytest.approx(0.6931, abs=1e-4)


class LinearEncoder(torch.nn.Module):
    def __init__(self, emb_dim):
        super().__init__()
        self.lin = Linear(-1, emb_dim)

    def forward(self, batch):
        batch.x = self.lin(batch.x)
        return batch


def hinge(pred, true):
    return (
        ((1 - (2 * true - 1) * pred).relu().mean(), pred) if cfg.model.loss_fun == "hinge" else None
    )


def test_every_registered_part_and_ablation_changes_the_run(launch, monkeypatch):
    monkeypatch.setitem(register.node_encoder_dict, "linear", LinearEncoder)
    monkeypatch.setitem(register.loss_dict, "hinge", hinge)
    changes = [{}, *({f"mdgram.{switch}": False} for switch in ABLATIONS.split())]
    changes += [{"dataset.node_encoder_name": "linear"}, {"model.loss_fun": "hinge"}]
    changes += [{"gnn.act": "elu"}, {"gnn.layers_mp": 3}, {"optim.optimizer": "sgd"}]
    changes += [{"gnn_layer.drop_edge": 0.3}]
    assert len({rows(launch(c | {"round": 8}))[0]["ap"] for c in changes}) == len(changes)


@pytest.mark.parametrize("layer", [*STOCK_LAYERS, *LAYERS])
def test_every_layer_is_a_second_order_backbone(launch, layer):
    small = {"gnn.layer_type": layer, "mdgram.dim": 8, "optim.max_epoch": 2, "round": 8}
    first = rows(launch(small | {"mdgram.second_order": False}), "train")
    folder = launch(small)
    second = rows(folder, "train")
    assert (
        first[0]["loss"] == pytest.approx(second[0]["loss"])
        and first[1]["loss"] != second[1]["loss"]
    )
    set_cfg(cfg)
    assert len(LinkPredictor(folder / "0", updates=1).fit(small_graph().edges).top_k(1)) >= 100


@pytest.fixture(scope="module")
def with_control(tmp_path_factory, domains):
    """The target's second graph is random, so it shows what a method scores by chance."""
    root = shutil.copytree(domains, tmp_path_factory.mktemp("control") / "domains")
    write_domain(root / "pair", [small_graph(6, 150), random_graph(nodes=150, edges=800)])
    return {"dataset.dir": root, "domains.target": "pair"}


@pytest.mark.parametrize("name", METHODS)
def test_changing_model_type_alone_runs_a_method_and_saves_a_usable_model(
    launch, with_control, name
):
    options = {"model.type": name, "optim.max_epoch": 1, "adapt.max_updates": 20}
    options |= {"domains.negatives": "uniform+hard", "domains.hard_negatives": 6}
    folder = launch(with_control | options)
    graphs = json.loads((folder / "0/test/graphs.json").read_text())["graphs"]
    real, control = (graph["figures"] for graph in graphs)
    assert real["auc_final"] > control["auc_final"] + 0.1 and "auc_hard_final" in real
    set_cfg(cfg)
    graph = small_graph(nodes=500)
    predictor = LinkPredictor(folder / "0/model.safetensors", updates=2)
    assert len(predictor.fit(Data(graph.x, graph.edge_index)).top_k(2)) == 1000


@pytest.mark.parametrize("mode", ["meta", "standard"])
def test_graphgyms_gnn_trains_with_our_encoder_and_gated_layer(launch, mode):
    def after(steps):
        key = "adapt.updates" if mode == "meta" else "optim.max_epoch"
        return rows(launch({"model.type": "gnn", "train.mode": mode, key: steps}))[0]["auc"]

    assert after(60) > max(0.7, after(1))


@pytest.mark.parametrize("layer", STOCK_LAYERS)
def test_graphgyms_gnn_runs_under_the_protocol(launch, layer):
    row = rows(launch({"gnn.layer_type": layer, "adapt.max_updates": 60}, "baselines/gnn"))[0]
    assert row["auc_final"] > max(0.7, row["auc_0"])


def test_the_gated_layer_treats_each_graph_of_a_batch_alone():
    layer = register.layer_dict["mdgram_gatedconv"](LayerConfig(dim_in=10, dim_out=3))
    graphs = [Data(g.x, g.edge_index) for g in (small_graph(0, 20), small_graph(1, 30))]
    together = layer(Batch.from_data_list(graphs)).x
    torch.testing.assert_close(together, torch.cat([layer(graph).x for graph in graphs]))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_configs_load_in_our_runner_and_in_yacs(path):
    cfg.merge_from_file(path)
    kind = cfg.model.type
    configure_checked(path, {"mdgram.dim": 8, "mdgram.critic_steps": 1})  # a quick rehearsal
    assert cfg.model.type == kind and (path.parent.name != "baselines" or kind == path.stem)
