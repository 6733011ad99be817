"""From a grid file to a report."""

# ruff: noqa: F401, F811  (fixtures are imported by name)

import math
import multiprocessing
import os
import re
import shutil
import threading
import time
from concurrent.futures import Future

import pandas as pd
import pytest
from torch_geometric.graphgym.utils.agg_runs import agg_batch, name_to_dict

from graphgym_mdgram.cli import main as cli
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.batch import agg, workers
from graphgym_mdgram.gym.batch import runner as batch
from graphgym_mdgram.gym.batch.grid import generate, read_grid
from graphgym_mdgram.gym.run.options import read_yaml, typed
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.plugins import load_plugins
from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.report.sheet import Cell, Sheet
from graphgym_mdgram.report.tables import sheets
from graphgym_mdgram.results.rows import write_rows
from tests.helpers import ROOT, figures, rows
from tests.plugin_fixtures import jobs_run, lab, unloading_plugins

BASE = ROOT / "configs/grids/base.yaml"


@pytest.fixture
def make(tmp_path, quick):
    def make(text):
        (tmp_path / "my-grid.txt").write_text(text)
        return generate(BASE, tmp_path / "my-grid.txt", tmp_path, quick)

    return make


def test_blocks_do_not_leak_and_names_survive_graphgyms_parser(make):
    text = "#comment\r\noptim.base_lr base-lr [1e-5, 1]  # why\r\n\r\n\r\n"
    paths = make(text + "mdgram.preprocess pre [false]\ndomains.sources from ['alpha+gamma']\n")
    assert [name_to_dict(path.stem) for path in paths] == [
        {"base_lr": "1e-05"},
        {"base_lr": "1.0"},
        {"pre": False, "from": "alpha+gamma"},
    ]
    assert typed(read_yaml(paths[2]))["optim.base_lr"] == 0.005
    (mine := paths[0].with_name("mine.yaml")).write_text("seed: 1")
    assert {*make("seed s [1]"), mine} == set(mine.parent.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed s [1]\nmdgram.dimm d [1]", "line 2: Unknown config key 'mdgram.dimm'. Did you mean"),
        ("seed [1,2]", "line 1: expected KEY ALIAS"),
        ("model.type m [mdgram,vgea]", "Did you mean 'vgae'"),
        ("model.type m [heuristic]\ngnn.dropout p [0,0.5]", "axis gnn.dropout changes nothing"),
        ("maml.finetune_lr lr [0.1,0.2]", "axis maml.finetune_lr changes nothing"),
        (f"seed {'s' * 250} [1]", "too long a file name"),
    ],
)
def test_a_bad_grid_writes_nothing(make, tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        make(text)
    assert not list(tmp_path.glob("**/*.yaml"))


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("configs/grids/*.txt")), ids=lambda path: path.stem
)
def test_shipped_grids_are_valid(path, tmp_path):
    assert len(generate(BASE, path, tmp_path, {})) == sum(
        math.prod(len(axis.values) for axis in block) for block in read_grid(path)
    )


def test_a_batch_survives_failures_shares_training_and_is_reported(make, quick, tmp_path, capsys):
    paths = make(
        "mdgram.preprocess pre [True,False]\n\nmdgram.dim d [8]\n\n"
        "model.type m [heuristic,gnn]\n\nmodel.type m [vgae]\ndomains.target t [nowhere]\n"
    )
    (paths[0].parent / "a_slow_one.yaml").write_text(
        paths[0].read_text().replace("max_epoch: 3", "max_epoch: 99999")
    )
    results = quick["out_dir"] / "base_grid_my-grid"

    def kill_the_slow_worker():
        deadline = time.time() + 120
        while time.time() < deadline and not (results / "a_slow_one/0").exists():
            time.sleep(0.05)
        for worker in multiprocessing.active_children():
            worker.kill()

    threading.Thread(target=kill_the_slow_worker, daemon=True).start()
    with pytest.raises(SystemExit, match=r"(?s)2 failed.*a_slow_one.*killed.*'nowhere'"):
        batch.main([str(paths[0].parent), "--repeat", "2", "--jobs", "1"])
    follower = results / paths[0].stem
    assert "Resuming after 3 epochs" in (follower / "1/logging.log").read_text()
    assert figures(follower, seed=1) == figures(
        run(paths[0], 2, {"out_dir": tmp_path / "alone"}), seed=1
    )
    assert [batch.plan(path, 2).finished for path in paths] == [True] * 5 + [False]

    shutil.rmtree(results / "a_slow_one")
    one_block = tmp_path / "one_block"  # PyG's script needs the same aliases in every name
    for path in paths[:2]:
        shutil.copytree(results / path.stem, one_block / path.stem)
    agg_batch(str(one_block))
    pygs = {path: pd.read_csv(path) for path in one_block.glob("agg/*.csv")}
    shutil.rmtree(one_block / "agg")
    agg.main(["--dir", str(one_block)])
    assert len(pygs) == 9
    for path, table in pygs.items():
        pd.testing.assert_frame_equal(pd.read_csv(path), table)
    (results / "notes.txt").touch()
    agg.main(["--dir", str(results)])
    table = pd.read_csv(results / "agg/test_best.csv")
    assert len(table) == 5
    pd.testing.assert_frame_equal(table, pd.read_csv(results / "agg/test_bestepoch.csv"))

    cli.main(["report", str(results), "--out", str(tmp_path / "report")])
    page = (tmp_path / "report/index.html").read_text()
    assert "Incomplete: 1 of 6" in page and "MD-Gram without preprocess" in page
    assert not re.search(r'(src|href)="?(?!data:|#|")', page)
    plots = {path.stem for path in (tmp_path / "report/figures").glob("*.pdf")}
    assert plots == {"adaptation", "accuracy_time", "sweeps", "alignment"}
    means = pd.read_csv(tmp_path / "report/tables/ablations.csv").set_index(["method", "metric"])
    assert means["mean"]["MD-Gram", "auc"] == pytest.approx(
        50 * sum(rows(follower, seed=s)[0]["auc"] for s in (0, 1)), rel=1e-5
    )


def test_a_batch_neither_keeps_nor_shares_the_work_of_edited_code(make, quick, lab, jobs_run):
    def run_on(targets):
        """The first loss of each target's meta-training, in a process that starts afresh."""
        jobs_run.clear()
        with unloading_plugins(lab):
            load_plugins([str(lab / "blend.py")])
            paths = make(f"model.type m [blend]\ndomains.target t {targets}")
            batch.main([str(paths[0].parent)])
        results = quick["out_dir"] / "base_grid_my-grid"
        return [rows(results / path.stem, "train")[0]["loss"] for path in paths]

    (loss,) = run_on("[omega]")
    assert run_on("[omega]") == [loss] and not jobs_run
    code = (lab / "blend.py").read_text()
    (lab / "blend.py").write_text(code.replace("loss = torch", "loss = 2 * torch"))
    assert run_on("[gamma]") == pytest.approx([2 * loss], rel=1e-3)
    assert run_on("[gamma,omega]") == pytest.approx([2 * loss] * 2, rel=1e-3)
    assert jobs_run == ["base-m=blend-t=omega"]


def test_a_batch_repeats_the_runs_whose_data_has_changed(make, quick, tmp_path, jobs_run):
    quick["dataset.dir"] = data = shutil.copytree(quick["dataset.dir"], tmp_path / "data")
    paths = make("model.type m [heuristic]\ndomains.target t [gamma,omega]")
    results = quick["out_dir"] / "base_grid_my-grid"

    def run_batch():
        jobs_run.clear()
        batch.main([str(paths[0].parent)])
        return [rows(results / path.stem)[0]["auc"] for path in paths]

    before = run_batch()
    (data / "gamma/feats0.npy").touch()
    shutil.copy(data / "omega/graph0.npz", data / "omega/graph2.npz")
    after = run_batch()
    assert jobs_run == [paths[1].stem] and after[0] == before[0] and after[1] != before[1]
    shutil.rmtree(data)
    assert run_batch() == after and not jobs_run, "results stand without their data"


def test_tables_join_experiments_of_different_aliases_and_splits(tmp_path):
    for name, split in {"base-depth=10": "val", "base-depth=2": "val", "base-k=1": "train"}.items():
        curve = [{"epoch": epoch, "mae": mae} for epoch, mae in enumerate([0.9, 0.2, 0.5])]
        write_rows(tmp_path / name / "agg" / split / "stats.json", curve, 4)
        write_rows(tmp_path / name / "agg" / split / "best.json", curve[1:2], 4)
    agg.main(["--dir", str(tmp_path)])
    tables = {path.stem: path.read_text() for path in tmp_path.glob("agg/*.csv")}
    assert tables["val_best"] == tables["val_bestepoch"] == "depth,epoch,mae\n2,1,0.2\n10,1,0.2\n"
    assert tables["train"] == "k,epoch,mae\n1,2,0.5\n"


@pytest.mark.parametrize(("known", "aside"), [(0.2, "paper 79.76†"), (0.25, "")])
def test_the_papers_figure_appears_only_in_its_setting(launch, domains, tmp_path, known, aside):
    for name, copy in (("omega", "product"), ("alpha", "alpha")):
        shutil.copytree(domains / name, tmp_path / "data" / copy)
    own = {
        "dataset.dir": tmp_path / "data",
        "domains.sources": "alpha",
        "domains.target": "product",
    }
    sheet = next(sheets(load_runs([launch(own | {"domains.known": known})])))
    assert sheet.rows[0][1].aside == aside


@pytest.fixture
def two_gpus(monkeypatch):
    """Pools that stand for processes. As in CUDA, a process's first error fails its later jobs."""
    devices = []

    class Pool:
        error = None

        def submit(self, function, config, repeat, overrides, plugins):
            devices.append(os.environ["CUDA_VISIBLE_DEVICES"])
            self.error = self.error or overrides.get("error")
            (future := Future()).set_result(self.error)
            return future

        def shutdown(self):
            pass

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    monkeypatch.setattr(workers.torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(workers, "_pool", Pool)
    return devices


def test_workers_are_spread_over_the_visible_gpus(two_gpus):
    list(workers.LocalWorkers(None).run([workers.Job(BASE, 1, {}, ROOT)] * 4))
    assert sorted(two_gpus) == ["4", "4", "6", "6"]
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "4,6"


def test_a_cuda_error_fails_one_job_alone(two_gpus):
    jobs = [workers.Job(BASE, 1, own, ROOT) for own in ({"error": "CUDA error"}, {}, {})]
    causes = [cause for _, cause in workers.LocalWorkers(1).run(jobs)]
    assert causes == ["CUDA error", None, None]


def test_names_stay_text_in_every_format():
    name = "=a|<script>\\x_%"
    sheet = Sheet("t", "T", "", ["", name], [[Cell(name), Cell("1", True)]], [{"m": name, "v": -1}])
    assert "<script>" not in sheet.html() and "=a\\|\\<script\\>" in sheet.markdown()
    assert r"\textbackslash{}x\_\%" in sheet.latex()
    assert sheet.csv() == f"m,v\n'{name},-1\n"
