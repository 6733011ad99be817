import os
import signal
import tempfile
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from graphgym_mdgram.gym.batch import runner as batch
from graphgym_mdgram.gym.batch.grid import generate
from graphgym_mdgram.gym.run.runner import run
from tests.helpers import ROOT, figures

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="Ray is not installed")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Two nodes on the loopback address, with a temporary folder of their own."""
    # Without this file, a Ray head asks cloud metadata services where it is running.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"HOME": tmp_path, "TMPDIR": scratch, "RAY_USAGE_STATS_ENABLED": 0}
        settings["RAY_USAGE_STATS_REPORT_URL"] = "nowhere"  # it reports even that reports are off
        settings["RAY_worker_niceness"] = 0  # or a busy machine starves the workers
        for name, value in (settings | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0}).items():
            monkeypatch.setenv(name, str(value))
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
def test_a_grid_on_ray_survives_a_killed_worker_and_equals_the_local_run(cluster, quick, tmp_path):
    (grid := tmp_path / "g.txt").write_text("mdgram.preprocess p [True,False]\nmdgram.dim d [8,16]")
    paths = generate(ROOT / "configs/mdgram.yaml", grid, tmp_path, quick | {"optim.max_epoch": 30})
    killed = []
    threading.Thread(target=kill_a_busy_worker, args=(cluster[1], killed), daemon=True).start()
    batch.main([str(paths[0].parent), "--ray", cluster[0]])
    assert killed
    results = quick["out_dir"] / "mdgram_grid_g"
    for path in paths:
        assert batch.plan(path, 1) is None
        local = run(path, 1, {"out_dir": tmp_path / "local"})
        for split in ("train", "test"):
            assert figures(results / path.stem, split) == figures(local, split)
    assert "Resuming after 30" in (results / paths[0].stem / "0/logging.log").read_text()
    stored = yaml.safe_load((results / paths[0].stem / "0/config.yaml").read_text())
    assert stored["dataset"]["dir"] == str(quick["dataset.dir"])
