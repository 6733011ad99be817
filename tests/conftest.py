import os

import pytest
import torch
from hypothesis import settings
from torch_geometric.graphgym.config import cfg, set_cfg

from graphgym_mdgram.gym.run.runner import run
from tests.helpers import LEAN, ROOT, small_graph, write_domain

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True)
settings.load_profile("quick")
os.environ["OMP_NUM_THREADS"] = "1"  # for the commands that tests start


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")


@pytest.fixture(autouse=True)
def fresh_state():
    set_cfg(cfg)
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def domains(tmp_path_factory):
    """Unequal sizes and widths, and one domain without features."""
    root = tmp_path_factory.mktemp("domains")
    for seed, (name, width) in enumerate({"alpha": 6, "bare": 0, "gamma": 9, "omega": 12}.items()):
        write_domain(
            root / name, [small_graph(2 * seed + i, 100 + 30 * i, width=width) for i in (0, 1)]
        )
    return root


@pytest.fixture
def quick(domains, tmp_path):
    """Overrides that make any config run in about a second."""
    lean = {f"{group}.{key}": value for group, own in LEAN.items() for key, value in own.items()}
    return lean | {
        "out_dir": tmp_path / "results",
        "accelerator": "cpu",
        "num_threads": 1,
        "dataset.dir": domains,
        "domains.sources": "alpha+bare",
        "domains.target": "omega",
        "domains.known": 0.4,
        "optim.max_epoch": 3,
        "adapt.max_updates": 10,
        "mdgram.finetune_edges": 256,
    }


@pytest.fixture
def launch(quick):
    def launch(overrides=None, config="mdgram", repeat=1):
        return run(ROOT / "configs" / f"{config}.yaml", repeat, quick | (overrides or {}))

    return launch
