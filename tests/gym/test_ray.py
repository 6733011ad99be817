# ruff: noqa: F401, F811  (fixtures are imported by name)

import os
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from graphgym_mdgram.gym.batch import runner as batch
from graphgym_mdgram.gym.batch.grid import generate
from graphgym_mdgram.gym.batch.ray_head import private_head
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.plugins import load_plugins
from tests.helpers import ROOT, figures
from tests.plugin_fixtures import lab

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="Ray is not installed")

PLUGIN = """
import beside
from torch_geometric.graphgym.register import register_act

register_act("mine", beside.Act)
"""


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes on the loopback address, with a temporary folder of their own."""
    with private_head(), tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setenv("TMPDIR", scratch)
        monkeypatch.setenv("RAY_worker_niceness", "0")  # or a busy machine starves the workers
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=10**8)
        yield cluster.address, Path(scratch)
        cluster.shutdown()


def kill_a_busy_worker(scratch, killed):
    """A worker is busy while it holds a run's log open."""
    deadline = time.time() + 200
    while time.time() < deadline:
        for link in Path("/proc").glob("[0-9]*/fd/*") if list(scratch.glob("*/out/job/0")) else []:
            with suppress(OSError):
                if link.readlink().match(f"{scratch}/*/out/job/0/logging.log"):
                    killed.append(os.kill(int(link.parts[2]), signal.SIGKILL))
                    return
        time.sleep(0.05)


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="finds the worker through /proc")
def test_a_grid_on_ray_survives_a_killed_worker_and_equals_the_local_run(
    cluster, quick, tmp_path, lab
):
    """The workers have the plugin, and the file beside it, only because they were sent."""
    (lab / "beside.py").write_text("from torch.nn import Softsign as Act")
    (lab / "mine.py").write_text(PLUGIN)
    load_plugins([str(lab / "mine.py")])
    (grid := tmp_path / "g.txt").write_text("mdgram.preprocess p [True,False]\nmdgram.dim d [8,16]")
    own = {"optim.max_epoch": 30, "gnn.act": "mine"}
    paths = generate(ROOT / "configs/mdgram.yaml", grid, tmp_path, quick | own)
    sys.path.remove(str(lab))
    killed = []
    threading.Thread(target=kill_a_busy_worker, args=(cluster[1], killed), daemon=True).start()
    batch.main([str(paths[0].parent), "--ray", cluster[0]])
    assert killed
    results = quick["out_dir"] / "mdgram_grid_g"
    for path in paths:
        assert batch.plan(path, 1).finished
        local = run(path, 1, {"out_dir": tmp_path / "local"})
        for split in ("train", "test"):
            assert figures(results / path.stem, split) == figures(local, split)
    assert "Resuming after 30" in (results / paths[0].stem / "0/logging.log").read_text()
    stored = yaml.safe_load((results / paths[0].stem / "0/config.yaml").read_text())
    assert stored["dataset"]["dir"] == str(quick["dataset.dir"])


@pytest.fixture
def fake_ray(monkeypatch):
    """Starts nothing. Records the environment of ``init``, and the options of the task."""
    with private_head():
        import ray
    seen = SimpleNamespace(resources={})

    def init(address, **options):
        seen.environment = dict(os.environ)
        seen.home_files = {path.name: path.read_text() for path in Path.home().glob("*.yaml")}

    def remote(**options):
        seen.options = options
        return lambda function: function

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(ray, "remote", remote)
    monkeypatch.setattr(ray, "cluster_resources", lambda: seen.resources)
    return seen


def test_a_local_head_reports_nothing_and_asks_no_metadata_service(fake_ray):
    before = dict(os.environ)
    with batch.open_workers(None, "local"):
        pass
    assert fake_ray.environment["RAY_USAGE_STATS_ENABLED"] == "0"
    assert "://" not in fake_ray.environment["RAY_USAGE_STATS_REPORT_URL"]
    assert yaml.safe_load(fake_ray.home_files["ray_bootstrap_config.yaml"])["provider"]
    assert os.environ == before


@pytest.mark.parametrize(("gpus", "calls"), [(0, 0), (2, 1)])
def test_a_worker_with_a_gpu_is_not_reused(fake_ray, gpus, calls):
    fake_ray.resources["GPU"] = gpus
    with batch.open_workers(None, "local"):
        assert fake_ray.options["max_calls"] == calls  # 0 is no limit
