"""Runs that can be trusted: repeatable, resumable, never lost, and refused early when wrong."""

import json
import pickle
import re
import statistics
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import torch
import yaml
from filelock import FileLock
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import DivergedError, InputError
from graphgym_mdgram.gym.plugin.session import Session
from graphgym_mdgram.gym.run import runner
from graphgym_mdgram.gym.run.options import available_cores, configure, read_overrides, read_yaml
from graphgym_mdgram.io.checkpoint import load_checkpoint
from graphgym_mdgram.results import tensorboard
from graphgym_mdgram.results.rows import aggregate, read_rows, write_rows
from tests.helpers import ROOT, figures, rows, small_graph, words, write_domain

CONFIG = ROOT / "configs" / "mdgram.yaml"


def test_results_follow_graphgyms_layout(quick, tmp_path, capsys):
    copy = tmp_path / "mdgram.yaml"
    copy.write_text(CONFIG.read_text())
    overrides = words(quick | {"optim.max_epoch": 5, "train.eval_period": 2, "seed": 7})
    runner.main(["--cfg", str(copy), *overrides, "--repeat", "2", "--mark_done"])
    folder, shown = quick["out_dir"] / "mdgram", capsys.readouterr()
    for seed in (7, 8):
        assert yaml.safe_load((folder / str(seed) / "config.yaml").read_text())["seed"] == seed
        assert [row["epoch"] for row in rows(folder, "train", seed)] == [0, 1, 2, 3, 4]
        val = rows(folder, "val", seed)
        assert [row["epoch"] for row in val] == [0, 1, 3, 4]
        assert rows(folder, "test", seed)[0]["epoch"] == max(val, key=lambda r: r["auc"])["epoch"]
    aucs = [rows(folder, "test", seed)[0]["auc"] for seed in (7, 8)]
    best = read_rows(folder / "agg/test/best.json")[0]
    assert aucs[0] != aucs[1] and best["auc"] == pytest.approx(sum(aucs) / 2, abs=1e-4)
    graphs = json.loads((folder / "7/test/graphs.json").read_text())["graphs"]
    assert sum(graph["figures"]["auc"] for graph in graphs) / 2 == pytest.approx(aucs[0], abs=1e-4)
    assert best["auc_std"] == pytest.approx(statistics.pstdev(aucs), abs=1e-4)
    assert f"{best['auc']:.4f} +- {statistics.stdev(aucs):.4f}" in shown.out and "5/5" in shown.err
    assert "+- is the sample" in shown.out and "agg/ is GraphGym's population" in shown.out
    assert "No features in bare: " in shown.out
    assert copy.with_name("mdgram.yaml_done").exists()


def test_a_rerun_gives_the_same_numbers_and_keeps_the_old_ones(launch):
    folder = launch()
    (folder / "notes.txt").write_text("mine")
    launch()
    (earlier,) = (folder / "previous").iterdir()
    assert (earlier / "notes.txt").read_text() == "mine"
    for split in ("train", "val", "test"):
        assert figures(folder, split) == figures(earlier, split)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"optim.base_rl": 1}, "Did you mean 'optim.base_lr'"),
        ({"max_epoch": 1}, "optim.max_epoch"),
        ({"domains.target": "Omga"}, "Did you mean 'omega'"),
        ({"domains.sources": "alpha+prodcut"}, "Did you mean 'product'"),
        ({"domains.sources": "alpha+omega"}, "also among domains.sources"),
        ({"domains.split": "publshed"}, "Did you mean 'published'"),
        ({"domains.split": "published"}, "split0.npz"),
        ({"domains.negatives": ""}, "Choose from: degree, hard, uniform"),
        ({"domains.val": 0}, "domains.val must be above 0"),
        ({"domains.known": 20}, "domains.known must be below 1"),
        ({"domains.known": 0.9}, "leave no edges"),
        ({"model.type": "mdgramm"}, "Did you mean 'mdgram'"),
        ({"model.loss_fun": "mdgram_lnk"}, "Did you mean 'mdgram_link'"),
        ({"gnn.layer_type": "gatconf"}, "Did you mean 'gatconv'"),
        ({"train.mode": "standrd"}, "Did you mean 'standard'"),
        ({"mdgram.preprocess": "maybe"}, "true or false"),
        ({"mdgram.dim": 2.5}, "a whole number"),
        ({"optim.base_lr": "nan"}, "finite"),
        ({"dataset.format": "PyG"}, "needs dataset.format domains"),
    ],
)
def test_a_mistake_fails_before_anything_is_written(launch, quick, overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        launch(overrides)
    assert not quick["out_dir"].exists()


def test_a_repeated_group_is_refused_and_not_dropped(tmp_path):
    (path := tmp_path / "twice.yaml").write_text("gnn: {layers_mp: 4}\ngnn: {dropout: 0.2}\n")
    with pytest.raises(InputError, match=r"(?s)gnn appears twice.*line 2"):
        read_yaml(path)


def test_ordinary_spellings_work():
    given = "optim.base_lr 1 optim.weight_decay=0 mdgram.preprocess false domains.target 2020"
    more = "optim.max_epoch 1e2 optim.steps [1,2] num_threads 999"
    configure(read_yaml(CONFIG) | read_overrides(f"{given} {more}".split()))
    assert (cfg.optim.base_lr, cfg.optim.weight_decay, cfg.optim.max_epoch) == (1.0, 0.0, 100)
    assert (cfg.mdgram.preprocess, cfg.domains.target, cfg.optim.steps) == (False, "2020", [1, 2])
    assert cfg.num_threads == available_cores()


def test_a_nan_loss_fails_and_names_the_cause(launch, quick):
    with pytest.raises(DivergedError, match=r"optim\.base_lr"):
        launch({"optim.base_lr": 1e30})
    assert not list(quick["out_dir"].glob("**/test/stats.json"))


def test_a_killed_run_resumes_to_the_same_result(launch, quick, tmp_path, capsys):
    longer = {"optim.max_epoch": 40, "optim.scheduler": "cos"}
    command = [sys.executable, ROOT / "run/main.py", "--cfg", CONFIG, *words(quick | longer)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(quick["out_dir"].glob("*/0/ckpt/*.ckpt")):
            time.sleep(0.02)
        process.kill()
    resumed, whole = launch(longer), launch(longer | {"out_dir": tmp_path / "whole"})
    assert "Resuming after" in capsys.readouterr().out
    for split in ("train", "val", "test"):
        assert figures(resumed, split) == figures(whole, split)


def test_mdgram_plus_resumes_to_the_same_result(launch, tmp_path, monkeypatch):
    whole, train = launch({"out_dir": tmp_path / "whole"}, "mdgram_plus"), Session.train_until
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Session, "train_until", lambda self, n: train(self, n) if n < 3 else 1 / 0)
        launch(config="mdgram_plus")
    assert figures(launch(config="mdgram_plus")) == figures(whole)


def test_auto_resume_keeps_finished_seeds_and_refuses_changes(launch, tmp_path):
    for seed, name in enumerate(("one", "two")):
        write_domain(tmp_path / "data" / name, [small_graph(seed)])
    own = {"dataset.dir": tmp_path / "data", "domains.sources": "one", "domains.target": "two"}
    folder = launch(own := own | {"train.auto_resume": True})
    first = rows(folder)
    launch(own | {"maml.inner_lr": 0.5}, repeat=2)  # another method's key changes nothing
    assert rows(folder) == first and rows(folder, seed=1)
    with pytest.raises(InputError, match=r"changed: mdgram\.dim"):
        launch(own | {"mdgram.dim": 8})
    (tmp_path / "data/one/feats0.npy").unlink()
    with pytest.raises(InputError, match="changed: the data"):
        launch(own)
    assert rows(folder) == first


def test_tensorboard_shows_each_epoch_once_after_a_resume(launch, monkeypatch):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")

    def scalars(folder, name):
        found = events.EventAccumulator(str(folder)).Reload().Scalars(name)
        return [(event.step, pytest.approx(event.value, abs=1e-4)) for event in found]

    options, train = {"tensorboard_each_run": True, "tensorboard_agg": True}, Session.train_until
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Session, "train_until", lambda self, n: train(self, n) if n < 3 else 1 / 0)
        launch(options)
    folder = launch(options)
    for split in ("train", "val", "test"):
        logged = [(row["epoch"], row["auc"]) for row in rows(folder, split)]
        assert logged == scalars(folder / "0" / split, "auc")
        assert logged == scalars(folder / "agg" / split, "auc")


def test_without_tensorboard_only_asking_for_it_fails(launch, monkeypatch):
    monkeypatch.setattr(tensorboard, "find_spec", lambda name: None)
    assert rows(launch({"tensorboard_agg": True}, "baselines/heuristic"))  # GraphGym's default
    with pytest.raises(InputError, match="pip install tensorboard"):
        launch({"tensorboard_each_run": True})


def test_a_config_saved_on_a_cpu_runs_under_lightning_beside_a_gpu(launch, tmp_path, monkeypatch):
    folder = launch({"accelerator": "auto", "train.mode": "standard"}, "baselines/heuristic")
    saved = yaml.safe_load((folder / "config.yaml").read_text())
    assert saved["devices"] == 1
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(saved | {"devices": None}))
    host = SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: True))
    monkeypatch.setattr(sys.modules["torch_geometric.graphgym.train"], "torch", host)
    assert rows(runner.run(tmp_path / "old.yaml", 1, {"accelerator": "cpu"}))


def test_two_runs_cannot_share_a_folder(launch, quick):
    (folder := quick["out_dir"] / "mdgram").mkdir(parents=True)
    with FileLock(folder / ".lock"), pytest.raises(InputError, match="Another"):
        launch()


def test_seeds_of_different_lengths_aggregate_at_their_tested_epochs(tmp_path):
    for seed, aucs, tested in ((0, [0.5, 0.9, 0.6], 1), (1, [0.7], 0)):
        val = [{"epoch": epoch, "auc": auc} for epoch, auc in enumerate(aucs)]
        write_rows(tmp_path / f"{seed}/val/stats.json", val, 4)
        write_rows(tmp_path / f"{seed}/test/stats.json", [{"epoch": tested, "auc": seed}], 4)
        (tmp_path / f"{seed}/done").touch()
    best = aggregate(tmp_path, 4)
    assert [best["val"]["auc"], best["val"]["auc_std"], best["test"]["auc"]] == pytest.approx(
        [0.8, 0.1, 0.5]
    )
    assert [row["auc"] for row in read_rows(tmp_path / "agg/val/stats.json")] == [0.6, 0.9, 0.6]


def test_a_checkpoint_runs_no_code_and_has_a_version(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format": 1, "state": Payload()}, tmp_path / "a.ckpt", pickle_module=pickle)
    with pytest.raises(InputError, match="damaged"):
        load_checkpoint(tmp_path / "a.ckpt")
    assert not (tmp_path / "ran").exists()
    torch.save({"format": 99, "state": {}}, tmp_path / "a.ckpt")
    with pytest.raises(InputError, match="format 99"):
        load_checkpoint(tmp_path / "a.ckpt")


@pytest.mark.cuda
def test_a_checkpoint_from_the_cpu_resumes_on_cuda(launch, capsys):
    (launch() / "0" / "done").unlink()
    assert rows(launch({"accelerator": "cuda", "train.auto_resume": True}))[0]["auc"] > 0.5
    assert "Resuming after 3 epochs" in capsys.readouterr().out
