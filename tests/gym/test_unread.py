"""A key that a user changes takes effect, or is refused."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import yaml
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram import register_method
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.rehearsal import behaves_differently
from graphgym_mdgram.gym.run.options import configure, read_yaml, typed
from graphgym_mdgram.gym.run.unread import check_grid, configure_checked
from graphgym_mdgram.methods.base import Adaptation, Method
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.results.keys import nest
from graphgym_mdgram.settings import GROUPS, Settings
from tests.helpers import LEAN, ROOT

CONFIG = ROOT / "configs/mdgram.yaml"
BASE = ROOT / "configs/grids/base.yaml"
SMALL = {f"mdgram.{key}": value for key, value in LEAN["mdgram"].items()}
SMALL |= {"mdgram.dim": 8, "mdgram.finetune_edges": 64, "vgae.dim": 8, "vgae.finetune_edges": 64}


def written(folder, values, base=CONFIG):
    path = folder / "mine.yaml"
    path.write_text(yaml.safe_dump(nest(read_yaml(base) | values)))
    return path


@pytest.mark.parametrize(
    ("method", "key", "value"),
    [
        ("mdgram", "gnn.stage_type", "skipsum"),
        ("mdgram", "optim.momentum", 0.5),
        ("mdgram_plus", "gnn.dropout", 0.5),
        ("mdgram_plus", "gnn.head", "edge"),
        ("mdgram_plus", "gnn.layers_pre_mp", 1),
        ("mdgram_plus", "gnn.l2norm", False),
        ("mdgram_plus", "optim.steps", [1]),
        ("mdgram_plus", "train.batch_size", 4),
        ("mdgram_plus", "val.sampler", "neighbor"),
        ("mdgram_plus", "dataset.split", [0.5, 0.2, 0.3]),
        ("mdgram_plus", "metric_best", "loss"),
        ("vgae", "gnn.att_heads", 4),
        ("vgae", "bn.eps", 0.1),
        ("vgae", "optim.base_lr", 0.1),
        ("heuristic", "model.edge_decoding", "cosine_similarity"),
        ("heuristic", "optim.max_epoch", 100),
        ("gnn", "gnn.agg", "mean"),
        ("gnn", "optim.scheduler", "step"),
    ],
)
def test_an_unread_key_is_refused_on_the_command_line_and_in_the_file(tmp_path, method, key, value):
    own = SMALL | {"model.type": method}
    message = re.escape(f"{key} would change nothing: model.type {method}")
    with pytest.raises(InputError, match=message):
        configure_checked(CONFIG, own | {key: value})
    if method != "mdgram":  # the slowest to rehearse
        with pytest.raises(InputError, match=message):
            configure_checked(written(tmp_path, own | {key: value}), {})


def test_a_run_refuses_before_it_writes(launch, quick):
    with pytest.raises(InputError, match=r"gnn\.stage_type would change nothing"):
        launch({"gnn.stage_type": "skipsum"}, "mdgram_plus")
    assert not quick["out_dir"].exists()


@pytest.mark.parametrize(
    "changes",
    [
        {"gnn.act": "elu", "optim.base_lr": 0.1, "gnn_layer.drop_edge": 0.2},
        {"optim.optimizer": "sgd", "optim.momentum": 0.5},
        {"optim.scheduler": "step", "optim.steps": [20], "train.eval_period": 7},
        {"model.type": "vgae", "gnn.layer_type": "mdgram_transformer", "gnn.att_heads": 4},
        {"model.type": "vgae", "gnn.layer_type": "mdgram_sage_mean", "gnn_layer.neighbours": 99},
        {"model.type": "gnn", "gnn.dropout": 0.3, "gnn.stage_type": "skipconcat", "bn.mom": 0.5},
        {"model.type": "heuristic", "optim.max_epoch": 2, "num_workers": 1},
    ],
)
def test_keys_that_take_effect_are_accepted(changes):
    state = torch.get_rng_state()
    configure_checked(CONFIG, SMALL | changes)
    configure_checked(CONFIG, {})
    assert torch.equal(state, torch.get_rng_state())


def test_model_type_alone_switches_any_config(tmp_path):
    for method in METHODS:
        configure_checked(CONFIG, {"model.type": method})
        configure_checked(written(tmp_path, {"model.type": method}), {})
    configure_checked(written(tmp_path, {"gnn.layers_mp": 3}), {"model.type": "heuristic"})
    assert (cfg.model.type, cfg.gnn.layers_mp) == ("heuristic", 3)


def test_a_stored_config_keeps_running_and_says_what_is_unread(tmp_path, caplog):
    stored = ROOT / "tests/format1/mdgram_plus/config.yaml"
    configure_checked(written(tmp_path, {"gnn.dropout": 0.5}, stored), {})
    assert "gnn.dropout would change nothing" in caplog.text


@dataclass(frozen=True)
class NoisySettings(Settings):
    group = "noisy"


class Noisy(Method, Adaptation):
    """Declares nothing, draws from NumPy, and reads one key itself and one through its parts."""

    settings_type = NoisySettings

    def adapt(self, graphs):
        self.shift = 0.0
        return self

    def step(self):
        self.shift += cfg.gnn.keep_edge

    def scorer(self, pairs):
        return lambda: [p[0] * self.parts.hidden + self.shift + np.random.rand() for p in pairs]


def test_a_method_that_declares_nothing_is_found_out():
    register_method(Noisy)
    try:
        configure_checked(CONFIG, {"model.type": "noisy", "gnn.keep_edge": 0.1, "gnn.dim_inner": 4})
        with pytest.raises(InputError, match=r"^gnn\.dropout would change nothing"):
            configure_checked(CONFIG, {"model.type": "noisy", "gnn.dropout": 0.1})
    finally:
        del METHODS["noisy"], GROUPS["noisy"], cfg["noisy"]
        del register.network_dict["noisy"], register.config_dict["mdgram_noisy"]


def test_a_plugins_optimizer_may_read_any_key_of_its_group(monkeypatch):
    def heavy_ball(params):
        return torch.optim.SGD(params, 0.1, cfg.optim.momentum)

    monkeypatch.setitem(register.optimizer_dict, "heavy_ball", heavy_ball)
    own = {"model.type": "mdgram_plus", "optim.optimizer": "heavy_ball", "optim.momentum": 0.5}
    configure_checked(CONFIG, own)
    assert cfg.optim.momentum == 0.5


def test_mdgram_plus_declares_what_a_rehearsal_finds():
    lean = {f"mdgram_plus.{key}": value for key, value in LEAN["mdgram_plus"].items()}
    configure(read_yaml(CONFIG) | lean | {"model.type": "mdgram_plus"})
    assert METHODS["mdgram_plus"].reads == ()
    assert not behaves_differently("gnn.dim_inner", [8, 16])


def grid(block, **base):
    return check_grid(typed(read_yaml(BASE) | SMALL | base), [block])


@pytest.mark.parametrize(
    ("method", "key", "values"),
    [
        ("mdgram_plus", "gnn.dim_inner", [16, 32]),
        ("mdgram_plus", "maml.inner_lr", [0.1, 0.2]),
        ("vgae", "gnn.layer_type", ["gcnconv", "gcnconv"]),
        ("heuristic", "optim.max_epoch", [1, 2]),
        ("heuristic", "domains.sources", ["generated_places", "generated_friends"]),
    ],
)
def test_an_axis_that_changes_nothing_is_refused(method, key, values):
    with pytest.raises(InputError, match=f"The axis {key} changes nothing for model.type {method}"):
        grid({"model.type": [method], key: values, "domains.known": [0.1, 0.2]})


def test_an_axis_or_a_base_may_serve_only_some_methods():
    methods = {"model.type": ["heuristic", "vgae"]}
    (note,) = grid(methods | {"gnn.dim_inner": [8, 16]}, **{"gnn.layers_mp": 3})
    assert "gnn.dim_inner changes nothing for heuristic," in note
    layers = {"gnn.layer_type": ["gcnconv", "mdgram_transformer"], "gnn.att_heads": [1, 2]}
    assert grid({"model.type": ["vgae"], **layers}) == []
    with pytest.raises(InputError, match=r"gnn\.stage_type would change nothing: none"):
        grid(methods, **{"gnn.stage_type": "skipsum"})


def test_a_plain_network_may_hold_dead_keys_but_a_grid_may_not_vary_them():
    cora = ROOT / "configs/plain/cora.yaml"
    configure_checked(cora, {"dataset.split_mode": "cv"})
    live = {"gnn.dropout": [0.0, 0.5], "gnn_layer.drop_edge": [0.0, 0.1], "optim.base_lr": [1, 2]}
    assert check_grid(typed(read_yaml(cora)), [live]) == []
    general = {"gnn.layer_type": ["generalconv"], "gnn.agg": ["add", "mean"]}
    assert check_grid(typed(read_yaml(cora)), [general]) == []
    dead = {"dataset.split_mode": ["random", "cv"], "optim.momentum": [0.1, 0.9]}
    for key, values in dead.items():
        with pytest.raises(InputError, match=f"The axis {key} changes nothing"):
            check_grid(typed(read_yaml(cora)), [{key: values}])
