"""Resuming and sharing: across releases, and never across a change of code."""

import importlib
import json
import shutil
import sys
from dataclasses import dataclass

import pytest
import torch
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.batch.runner import plan
from graphgym_mdgram.gym.plugin.code import current_code
from graphgym_mdgram.gym.plugin.config import register_group
from graphgym_mdgram.gym.plugin.session import Session
from graphgym_mdgram.gym.run import runner
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.results.manifest import MANIFEST
from graphgym_mdgram.settings import GROUPS, Settings, option
from tests.helpers import ROOT, figures, rows, words

STORED = ROOT / "tests/format1"

METHOD = """
from dataclasses import dataclass
import torch
from graphgym_mdgram import register_method
from graphgym_mdgram.methods.base import Adaptation, MetaLearner, Method
from graphgym_mdgram.settings import Settings
from tally_goal import GOAL

@dataclass(frozen=True)
class TallySettings(Settings):
    group = "tally"

@register_method
class Tally(Method, Adaptation):
    settings_type, useful_steps = TallySettings, 0

    def __init__(self, settings, parts):
        super().__init__(settings, parts)
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def meta_learner(self, sources):
        return Learner(self, sources)

    def adapt(self, graphs):
        return self

    def scorer(self, pairs):
        return lambda: [own[0] * self.weight.detach() for own in pairs]

class Learner(MetaLearner):
    def __init__(self, method, sources):
        super().__init__()
        self.method, self.sources = method, sources

    def epoch(self, optimizer):
        loss = (self.method.weight - GOAL) ** 2
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return {"loss": loss.detach(), "auc": torch.tensor(0.5)}

    def validate(self):
        return self.method.scorer([source.val.pairs for source in self.sources])()
"""

PARTS = """
from functools import partial
import torch
from torch_geometric.graphgym import register

class Part(torch.nn.Module):
    def forward(self, batch):
        from tally_late import SCALE
        return SCALE * batch

def loss(pred, true):
    return None

register.register_layer("tally_layer", Part)
register.register_node_encoder("tally_encoder", Part)
register.register_loss("tally_loss", loss)
register.register_act("tally_act", partial(torch.nn.LeakyReLU, 0.2))
"""


class Plugin:
    """A user's files. ``restart`` stands for a new process, which imports them afresh."""

    def __init__(self, folder):
        self.folder = folder
        self.files = {"tally": METHOD, "tally_goal": "GOAL = 1", "tally_parts": PARTS}
        self.files["tally_late"] = "SCALE = 1"
        self.write()
        self.restart()

    def write(self):
        for name, text in self.files.items():
            (self.folder / f"{name}.py").write_text(text)

    def edit(self, name, old, new):
        assert old in self.files[name]
        self.files[name] = self.files[name].replace(old, new)
        self.write()

    def forget(self):
        registries = [value for name, value in vars(register).items() if name.endswith("_dict")]
        for registry in (*registries, METHODS, GROUPS, cfg, sys.modules):
            for name in [key for key in registry if "tally" in str(key)]:
                del registry[name]

    def restart(self):
        self.forget()
        importlib.invalidate_caches()
        for name in ("tally", "tally_parts"):
            importlib.import_module(name)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    files = Plugin(tmp_path)
    yield files
    files.forget()


@pytest.fixture
def tally(plugin, quick, tmp_path):
    """Runs the plugin's method under a name of choice, in one ``out_dir``."""

    def tally(name, overrides=None):
        config = shutil.copy(ROOT / "configs/mdgram.yaml", tmp_path / f"{name}.yaml")
        own = {"model.type": "tally", "train.share_meta_training": True}
        return runner.run(config, 1, quick | own | (overrides or {}))

    return tally


def interrupted(monkeypatch, start):
    train = Session.train_until
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Session, "train_until", lambda self, n: train(self, n) if n < 3 else 1 / 0)
        start()


def first_loss(folder):
    return rows(folder, "train")[0]["loss"]


def test_meta_training_is_shared_until_the_code_changes(tally, plugin, capsys):
    tally("first")
    plugin.edit("tally", "import torch", '"""A docstring."""\nimport torch  # and a comment')
    plugin.restart()
    assert first_loss(tally("second", {"domains.target": "gamma"})) == 1
    assert "Resuming after 3 epochs" in capsys.readouterr().out
    plugin.edit("tally_goal", "1", "2")
    plugin.restart()
    assert first_loss(tally("third", {"domains.target": "gamma"})) == 4


def test_an_unfinished_run_of_other_code_is_not_resumed(tally, plugin, monkeypatch, capsys):
    interrupted(monkeypatch, lambda: tally("run"))
    plugin.edit("tally", "- GOAL", "- 3 * GOAL")
    plugin.restart()
    with pytest.raises(InputError, match=r"changed: the code of tally\. "):
        tally("run", {"train.auto_resume": True})
    folder = tally("run")
    assert first_loss(folder) == 9 and list(folder.glob("previous/*/0/ckpt/*"))
    assert "because this has changed: the code of tally." in capsys.readouterr().out


def test_a_batch_repeats_a_finished_run_of_other_code(tally, plugin, tmp_path):
    config = shutil.copy(tally("run") / "config.yaml", tmp_path / "run.yaml")
    assert plan(config, 1).finished
    plugin.edit("tally_goal", "1", "2")
    plugin.restart()
    assert not plan(config, 1).finished


def test_a_process_records_the_code_that_it_runs_and_not_a_later_edit(tally, plugin):
    plugin.edit("tally_goal", "1", "2")
    assert first_loss(tally("warm")) == 1
    plugin.restart()
    assert first_loss(tally("fresh")) == 4


@pytest.mark.parametrize(
    ("selection", "edit"),
    [
        ({"gnn.layer_type": "tally_layer"}, ("tally_parts", "SCALE *", "SCALE +")),
        ({"gnn.layer_type": "tally_layer"}, ("tally_late", "1", "2")),
        ({"dataset.node_encoder_name": "tally_encoder"}, ("tally_parts", "SCALE *", "SCALE +")),
        ({"model.loss_fun": "tally_loss"}, ("tally_parts", "return None", "return pred")),
        ({"model.loss_fun": "named_otherwise"}, ("tally_parts", "return None", "return pred")),
        ({"gnn.act": "tally_act"}, ("tally_parts", "0.2", "0.3")),
    ],
)
def test_an_edited_part_counts_only_where_it_is_selected(plugin, selection, edit):
    def code(overrides):
        configure(read_yaml(ROOT / "configs/mdgram.yaml") | overrides)
        return current_code()

    selected, other = code(selection), code({})
    plugin.edit(*edit)
    plugin.restart()
    assert code(selection) != selected and code({}) == other


def test_a_method_depends_on_what_it_imports_and_not_on_its_rivals():
    configure(read_yaml(ROOT / "configs/baselines/maml.yaml"))
    modules = {name.removeprefix("graphgym_mdgram.") for name in current_code()}
    assert {"methods.maml", "methods.gradient", "nn.vgae", "protocol.meta_training"} <= modules
    assert not {"methods.mdgram", "methods.mdgram_plus", "report.tables"} & modules


def test_code_without_a_file_counts_too(monkeypatch):
    def code(body):
        names = {}
        exec(f"def loss(pred, true):\n    return {body}", names)
        monkeypatch.setitem(register.loss_dict, "cell", names["loss"])
        configure(read_yaml(ROOT / "configs/mdgram.yaml") | {"model.loss_fun": "cell"})
        return current_code()

    assert code("pred + 1") == code("pred + 1") != code("pred + 2")


def test_a_run_of_the_last_release_resumes_to_its_result(tmp_path, capsys):
    folder = shutil.copytree(STORED / "unfinished/mdgram", tmp_path / "out/mdgram")
    config = shutil.copy(folder / "config.yaml", tmp_path / "mdgram.yaml")
    (begun,) = folder.glob("0/ckpt/*")
    runner.run(config, 1, {"out_dir": tmp_path / "out", "train.auto_resume": True})
    shown = capsys.readouterr().out
    assert "begun by an earlier release" in shown and f"epochs from {begun}" in shown
    expected = json.loads((STORED / "expected.json").read_text())["resumed"]["mdgram"]
    found = rows(folder)[0] | {"losses": [row["loss"] for row in rows(folder, "train")]}
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, abs=0.003), name
    assert list(folder.glob("0/ckpt/*")) == [begun], "under that name, no other run shares it"


def test_mdgram_plus_of_the_last_release_goes_on_from_its_weights(tmp_path, capsys):
    """Its remaining epochs are today's, so only the stored ones and the figures can be the same."""
    folder = shutil.copytree(STORED / "unfinished/mdgram_plus", tmp_path / "out/mdgram_plus")
    config = shutil.copy(folder / "config.yaml", tmp_path / "mdgram_plus.yaml")
    runner.run(config, 1, {"out_dir": tmp_path / "out", "train.auto_resume": True})
    assert "begun by an earlier release" in capsys.readouterr().out
    expected = json.loads((STORED / "expected.json").read_text())["resumed"]["mdgram_plus"]
    losses = [row["loss"] for row in rows(folder, "train")]
    assert len(losses) == 4 and losses[:2] == expected["losses"][:2]
    assert rows(folder)[0]["auc"] == pytest.approx(expected["auc"], abs=0.003)


def test_a_later_release_resumes_unless_a_plugin_has_changed(tally, plugin, monkeypatch, quick):
    interrupted(monkeypatch, lambda: tally("run"))
    path = quick["out_dir"] / "run" / MANIFEST
    manifest = json.loads(path.read_text()) | {"release": "0.0.1"}
    manifest["code"]["graphgym_mdgram.methods.base"] = "older"
    path.write_text(json.dumps(manifest | {"code": manifest["code"] | {"tally": "older"}}))
    with pytest.raises(InputError, match=r"changed: the code of tally\. "):
        tally("run", {"train.auto_resume": True})
    path.write_text(json.dumps(manifest))
    assert "Resuming after 2" in (tally("run") / "0/logging.log").read_text()


@dataclass(frozen=True)
class AddedSettings(Settings):
    group = "tally_added"

    better: bool = option(True, "A key that is newer than the run.", formerly=False)


def test_a_key_added_later_leaves_a_stored_config_as_it_ran(tally, monkeypatch, quick, tmp_path):
    interrupted(monkeypatch, lambda: tally("run"))
    register_group(AddedSettings)
    with pytest.raises(InputError, match=r"changed: tally_added\.better"):
        tally("run", {"train.auto_resume": True})
    stored = shutil.copy(quick["out_dir"] / "run/config.yaml", tmp_path / "run.yaml")
    folder = runner.run(stored)
    assert "Resuming after 2" in (folder / "0/logging.log").read_text()
    assert cfg.tally_added.better is False
    assert figures(folder, "train") == figures(tally("whole"), "train")


def test_a_checkpoint_that_cannot_be_written_is_one_line(plugin, quick, monkeypatch):
    resource = pytest.importorskip("resource")
    options = words(quick | {"model.type": "tally"})
    save, limits = torch.save, resource.getrlimit(resource.RLIMIT_FSIZE)

    def save_as_the_disk_fills(*arguments):
        save(*arguments)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))

    monkeypatch.setattr(torch, "save", save_as_the_disk_fills)
    try:
        with pytest.raises(SystemExit) as stop:
            runner.main(["--cfg", str(ROOT / "configs/mdgram.yaml"), *options, "print", "file"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    folder = quick["out_dir"] / "mdgram/0/ckpt"
    assert stop.value.code.startswith(f"error: Cannot write {folder}")
    assert stop.value.code.endswith(".ckpt: File too large.") and not list(folder.iterdir())
