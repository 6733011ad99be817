"""``--plugin`` and entry points."""

# ruff: noqa: F401, F811  (fixtures are imported by name)

import importlib
import sys

import pytest

from graphgym_mdgram.cli.main import main as mdgram
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.run.runner import main as run_main
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.plugins import load_plugins, loaded_plugins, plugin_sources
from tests.helpers import ROOT, words
from tests.plugin_fixtures import lab, unloading_plugins


@pytest.fixture
def package(lab):
    (folder := lab / "mylab").mkdir()
    (folder / "__init__.py").touch()
    (folder / "methods.py").write_text("import codes")
    return folder


def test_a_plugin_runs_once_however_it_is_named(lab, monkeypatch):
    monkeypatch.chdir(lab)
    (lab / "my-method.py").write_text("import blend")
    load_plugins(["blend.py", str(lab / "blend.py"), "blend", "../lab/my-method.py"])
    assert loaded_plugins() == ("blend", "my-method") and "blend" in METHODS


def test_other_machines_get_a_plugins_package_and_what_it_imports_beside_it(package, monkeypatch):
    monkeypatch.chdir(package.parent)
    load_plugins(["mylab.methods"])
    assert plugin_sources() == [package.parent / "codes.py", package]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.py", "no plugin at absent.py"),
        ("absent", "no plugin 'absent'"),
        ("mylab.absent", "no plugin 'mylab.absent'"),
        ("mylab.absent.deeper", "no plugin"),
        ("", "no plugin"),
        ("random.py", "'random' is already"),
        ("v1.2.py", "dots"),
    ],
)
def test_a_wrong_name_is_explained(package, monkeypatch, name, message):
    monkeypatch.chdir(package.parent)
    for file in ("random.py", "v1.2.py"):
        (package.parent / file).touch()
    with pytest.raises(InputError, match=message):
        load_plugins([name])


def test_a_plugins_own_error_keeps_its_traceback(lab):
    (lab / "broken.py").write_text("import a_library_that_is_absent")
    with pytest.raises(ModuleNotFoundError, match="a_library_that_is_absent"):
        load_plugins([str(lab / "broken.py")])


@pytest.mark.parametrize("script", sorted(ROOT.glob("run/*.py")), ids=lambda path: path.stem)
def test_every_script_loads_plugins_first(script):
    needed = {"main": "--cfg x", "agg_batch": "--dir x", "tune": "--cfg x --space x"}
    needed |= {"configs_gen": "--config x --grid x", "pretrain": "x --out x"}
    exec(script.read_text(), names := {"__name__": script.stem})
    with pytest.raises(SystemExit, match=r"no plugin at absent\.py"):
        names["main"]([*needed.get(script.stem, "x").split(), "--plugin", "absent.py"])


def test_a_saved_model_loads_no_plugin_by_itself(lab, quick, tmp_path, monkeypatch):
    monkeypatch.chdir(lab)
    with unloading_plugins(lab):
        options = ["--cfg", str(ROOT / "configs/grids/base.yaml"), "--plugin", "codes.py"]
        run_main([*options, "model.type", "codes", *words(quick)])
    (lab / "edges.csv").write_text("source,target\na,b\nb,c\nc,d\n")
    model = quick["out_dir"] / "base/0/model.safetensors"
    predict = ["predict", "edges.csv", "--model", str(model), "--out", "links.csv"]
    with pytest.raises(SystemExit, match="codes"):
        mdgram(predict)
    assert "codes" not in sys.modules
    mdgram([*predict, "--plugin", "codes.py"])
    assert len((lab / "links.csv").read_text().splitlines()) == 7


def test_installed_plugins_load_without_a_flag_but_not_for_the_default_model(package, tmp_path):
    (record := package.parent / "mylab-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: mylab\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[graphgym_mdgram.plugins]\nmylab = mylab.methods\n")
    sys.path.append(str(package.parent))
    importlib.invalidate_caches()
    (edges := tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nc,d\n")
    mdgram(["predict", str(edges), "--out", str(tmp_path / "links.csv")])
    assert "codes" not in METHODS
    load_plugins([])
    assert "codes" in METHODS and loaded_plugins() == ("mylab.methods",)
