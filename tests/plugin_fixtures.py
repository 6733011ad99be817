"""Fixtures for tests that load plugins or run batches. Import them by name."""

import re
import sys
from contextlib import contextmanager

import pytest
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram import plugins
from graphgym_mdgram.gym.batch import runner, workers
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.settings import GROUPS
from tests.helpers import ROOT

_BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.S)
EXAMPLES = dict(zip(("blend", "codes", "skip_gcn", "with_degree"), _BLOCKS, strict=True))


@contextmanager
def unloading_plugins(folder):
    """Afterwards, this process is as if it had loaded no plugin from ``folder``."""
    registries = [METHODS, GROUPS, cfg]
    registries += [value for name, value in vars(register).items() if name.endswith("_dict")]
    known = [set(registry) for registry in registries]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [*sys.path])
        patch.setattr(sys, "dont_write_bytecode", True)  # tests edit a file within the second
        patch.setattr(plugins, "_loaded", [])
        patch.setattr(plugins, "_folders", set())
        try:
            yield
        finally:
            for registry, names in zip(registries, known, strict=True):
                for name in set(registry) - names:
                    del registry[name]
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]


@pytest.fixture
def lab(tmp_path):
    """A folder outside the checkout, with each example of docs/extending.md in a file."""
    (folder := tmp_path / "lab").mkdir()
    for name, code in EXAMPLES.items():
        (folder / f"{name}.py").write_text(code)
    with unloading_plugins(folder):
        yield folder


class WorkersHere:
    """Stands in for ``LocalWorkers``, to save starting a process."""

    def __init__(self, count):
        pass

    def run(self, jobs):
        for job in jobs:
            yield job, workers.attempt(job.config, job.repeat, job.overrides, ())

    def close(self):
        pass


@pytest.fixture
def jobs_run(monkeypatch):
    """Batches run in this process. Lists the names of the configs that they ran."""
    names = []

    class Recording(WorkersHere):
        def run(self, jobs):
            for job, cause in super().run(jobs):
                names.append(job.config.stem)
                yield job, cause

    monkeypatch.setattr(runner, "LocalWorkers", Recording)
    return names
