"""Plain GraphGym configs under our runner."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import KarateClub
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import DivergedError, InputError
from graphgym_mdgram.gym.plugin.heads import HEADS
from graphgym_mdgram.gym.plugin.layers import LAYERS
from graphgym_mdgram.gym.plugin.tu_loader import load_tu
from graphgym_mdgram.gym.run import plain
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.io.checkpoint import load_checkpoint
from graphgym_mdgram.results.rows import read_rows
from tests.helpers import ROOT, SHARED, figures, needs_real_data, rows, small_graph


@pytest.fixture
def molecules(tmp_path):
    """In TU's layout: ``Rings`` tells rings from chains, and ``Sizes`` asks for the node count."""
    sizes, ring = np.arange(60) // 2 % 6 + 4, np.arange(60) % 2
    edges = [
        (start + i + 1, start + (i + 1) % size + 1)
        for start, size, closed in zip(sizes.cumsum() - sizes, sizes, ring, strict=True)
        for i in range(size - 1 + closed)
    ]
    edges += [edge[::-1] for edge in edges]
    common = {"A": edges, "graph_indicator": np.arange(1, 61).repeat(sizes)}
    common["node_labels"] = np.bincount(np.array(edges)[:, 0])[1:]
    for name, target in (("Rings", {"graph_labels": ring}), ("Sizes", {"graph_attributes": sizes})):
        (raw := tmp_path / name / "raw").mkdir(parents=True)
        for part, values in (common | target).items():
            np.savetxt(raw / f"{name}_{part}.txt", values, "%d", ", ")

    def launch(overrides=None, out="results"):
        own = {"dataset.dir": tmp_path, "dataset.name": "Rings", "out_dir": tmp_path / out}
        own |= {"optim.max_epoch": 6, "num_threads": 1, "accelerator": "cpu", "print": "file"}
        return run(ROOT / "configs/plain/mutag.yaml", 1, own | (overrides or {}))

    return launch


@pytest.mark.parametrize("layer", [*LAYERS, "mdgram_gatedconv"])
def test_every_layer_classifies_graphs(molecules, layer):
    assert rows(molecules({"gnn.layer_type": layer}), "train")[-1]["auc"] > 0.9


@pytest.mark.filterwarnings("error:.*internal storage")
@pytest.mark.parametrize("head", HEADS)
def test_every_readout_fits_a_regression(molecules, head):
    task = {"dataset.name": "Sizes", "dataset.task_type": "regression", "metric_best": "auto"}
    folder = molecules(task | {"gnn.head": head, "optim.max_epoch": 15, "optim.base_lr": 0.05})
    val = rows(folder, "val")
    assert rows(folder)[0]["epoch"] == min(val, key=lambda row: row["mae"])["epoch"]
    assert rows(folder)[0]["mae"] < 1.5


def test_readouts_follow_their_formulas():
    cfg.dataset.task, cfg.gnn.layers_post_mp = "graph", 1
    outputs, owner = torch.randn(2, 5, 4), torch.zeros(5, dtype=torch.long)
    pooled = {"mdgram_dgc": outputs.sum((0, 1)), "mdgram_dcnn": outputs.sum(1).flatten()}
    pooled["mdgram_nn4g"] = 2 * outputs[0].mean(0) - outputs[1].mean(0)
    for name, expected in pooled.items():
        head = HEADS[name](4, 3)
        if name == "mdgram_nn4g":
            head.weights.data = torch.tensor([2.0, -1.0])
        found = head(Data(layer_outputs=outputs, batch=owner))[0]
        torch.testing.assert_close(found, head.head.layer_post_mp(expected[None]))


@pytest.mark.parametrize(("mode", "graphs"), [("shared", 1), ("per_layer", 3)])
def test_drop_edge_is_shared_or_per_layer(mode, graphs):
    cfg.gnn_layer.drop_edge, cfg.gnn_layer.drop_edge_mode = 0.5, mode
    stage, graph, seen = register.stage_dict["mdgram_stack"](10, 4, 3), small_graph(), []
    for layer in stage.children():
        layer.register_forward_pre_hook(lambda _, args: seen.append(args[0].edge_index))
    stage(Batch.from_data_list([Data(graph.x, graph.edge_index)]))
    assert len({str(index.tolist()) for index in seen}) == graphs
    assert seen[0].size(1) == pytest.approx(graph.num_edges, rel=0.2)
    stage.eval()(Data(graph.x, graph.edge_index))
    assert torch.equal(seen[-1], graph.edge_index)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task_type", ["classification", "classification_binary"])
def test_the_tu_split_is_disjoint_stratified_and_seeded(molecules, tmp_path, task_type, seed):
    cfg.dataset.task_type, cfg.seed = task_type, seed
    data, again = (load_tu("tu_split", "Rings", str(tmp_path))._data for _ in range(2))
    parts = [data[f"{split}_graph_index"] for split in ("train", "val", "test")]
    assert sorted(torch.cat(parts).tolist()) == list(range(60))
    assert [data.y[part].sum() for part in parts] == [24, 3, 3]
    assert torch.equal(parts[2], again.test_graph_index)


@pytest.mark.parametrize("error", ["loss", "mae", "mse", "rmse"])
def test_the_least_error_is_best_without_metric_agg(error):
    cfg.metric_best = error
    val = [{"epoch": epoch, error: value} for epoch, value in enumerate([0.9, 0.2, 0.5])]
    assert plain.best_row(val)["epoch"] == 1


def test_an_early_peak_in_validation_is_what_gets_tested(molecules):
    early = {"metric_best": "epoch", "metric_agg": "argmin", "optim.scheduler": "none"}
    long = molecules(early | {"train.eval_period": 4}, "long")
    assert [row["epoch"] for row in rows(long, "val")] == [0, 3, 5]
    assert figures(long) == figures(molecules(early | {"optim.max_epoch": 1}))


def test_an_interrupted_run_resumes_to_the_same_rows(molecules, monkeypatch):
    options = {"train.ckpt_period": 2, "gnn.dropout": 0.2}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            plain.Selection, "on_validation_start", lambda _, t, m: 1 / (t.current_epoch - 3)
        )
        molecules(options)
    resumed, whole = molecules(options), molecules(options, "whole")
    assert "'epoch': 0" not in (resumed / "0/logging.log").read_text().split("'epoch': 2", 1)[1]
    for split in ("train", "val", "test"):
        assert figures(resumed, split) == figures(whole, split)


def test_a_checkpoint_of_format_1_resumes_to_the_same_rows(molecules, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            plain.Selection, "on_validation_start", lambda _, t, m: 1 / (t.current_epoch - 3)
        )
        molecules({"train.ckpt_period": 2})
    (path,) = Path(cfg.out_dir).glob("*/0/ckpt/*")
    state = load_checkpoint(path)
    older = {
        "epochs": 2,
        "model": state["learner"],
        "optimizer": state["optimizer"],
        "best": {"epoch": plain.best_row(state["val_rows"])["epoch"], "model": state["best"]},
        "rows": {"train": state["train_rows"], "val": state["val_rows"]},
    }
    torch.save({"format": 1, "state": older}, path.with_name("last.ckpt"))
    path.unlink()
    resumed, whole = molecules(), molecules(out="whole")
    assert "Resuming after 2 epochs" in (resumed / "0/logging.log").read_text()
    for split in ("train", "val", "test"):
        assert figures(resumed, split) == figures(whole, split)


def test_tensorboard_needs_no_tensorboardx(molecules):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    folder = molecules({"tensorboard_each_run": True, "optim.max_epoch": 2})
    for split in ("train", "val", "test"):
        found = events.EventAccumulator(str(folder / "0" / split)).Reload().Scalars("loss")
        assert [e.value for e in found] == pytest.approx([r["loss"] for r in rows(folder, split)])


@pytest.fixture
def club(tmp_path, monkeypatch):
    """Node classification on the karate club, with the given splits besides training."""

    def launch(*splits, **overrides):
        dataset = KarateClub()
        for split in splits:
            dataset._data[f"{split}_mask"] = ~dataset._data.train_mask
        monkeypatch.setitem(register.loader_dict, "club", lambda *_: dataset)
        own = {"dataset.format": "club", "out_dir": tmp_path / "out", "optim.max_epoch": 4}
        return run(ROOT / "configs/plain/cora.yaml", 1, own | overrides)

    return launch


def test_without_a_test_split_the_selected_validation_row_is_the_result(club, capsys):
    folder = club("val", metric_best="epoch", metric_agg="argmin")
    assert "the dataset has no test split" in capsys.readouterr().out
    assert (folder / "0/done").exists() and not list(folder.glob("*/test/*"))
    best = read_rows(folder / "agg/val/best.json")[0]
    assert rows(folder, "val")[0].items() <= best.items() and len(rows(folder, "val")) == 4


@pytest.mark.parametrize("splits", [(), ("test",)])
def test_without_a_validation_split_nothing_runs(club, tmp_path, splits):
    with pytest.raises(InputError, match="no validation split"):
        club(*splits)
    assert not (tmp_path / "out").exists()


def test_divergence_and_a_readout_without_its_stage_fail(molecules):
    with pytest.raises(DivergedError, match="base_lr"):
        molecules({"optim.base_lr": 1e30, "gnn.batchnorm": False})
    with pytest.raises(InputError, match="mdgram_stack"):
        molecules({"gnn.stage_type": "stack"})


def test_a_planetoid_file_that_would_run_code_is_refused(tmp_path):
    (raw := tmp_path / "Cora/Cora/raw").mkdir(parents=True)
    for name in ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index"):  # or PyG downloads
        (raw / f"ind.cora.{name}").write_bytes(pickle.dumps(print))
    with pytest.raises(InputError, match=r"builtins\.print"):
        run(ROOT / "configs/plain/cora.yaml", 1, {"dataset.dir": tmp_path, "out_dir": tmp_path})


@needs_real_data
@pytest.mark.parametrize(
    ("name", "place", "least"), [("Cora", "Cora/Cora", 0.75), ("MUTAG", "MUTAG", 0.7)]
)
def test_the_shipped_configs_learn_on_real_data(tmp_path, name, place, least):
    (raw := tmp_path / place / "raw").mkdir(parents=True)
    for path in (SHARED / "pyg" / name / "raw").iterdir():
        shutil.copyfile(path, raw / path.name)
    own = {
        "dataset.dir": tmp_path,
        "out_dir": tmp_path / "out",
        "optim.max_epoch": 25,
        "num_threads": 1,
    }
    folder = run(ROOT / f"configs/plain/{name.lower()}.yaml", 1, own)
    assert rows(folder)[0].get("auc", rows(folder)[0]["accuracy"]) > least
