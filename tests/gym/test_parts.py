"""Dropout, the decoder, the gating and the node encoder, as the config selects them."""

import re
from dataclasses import replace

import pytest
import torch
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.nn import GCNConv

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.experiment import changed_keys
from graphgym_mdgram.gym.plugin.methods import build_method, model_config
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.io.model_file import SavedModel, read_model, write_model
from graphgym_mdgram.nn.decoders import DECODERS
from graphgym_mdgram.nn.gating import GATINGS
from graphgym_mdgram.results.manifest import read_manifest
from tests.helpers import ROOT, keys, small_graph, source_of

GRAPH = small_graph(nodes=40, degree=6)
PAIRS = torch.stack([torch.arange(20), torch.arange(20, 40)])
CHANGES = [
    {"gnn.dropout": 0.5},
    {"model.edge_decoding": "cosine_similarity"},
    {"model.edge_decoding": "concat"},
    {"gnn_layer.gating": "none"},
    {"gnn_layer.gating": "gs_modulation"},
    {"gnn_layer.gating": "gs_weights"},
]


def method_of(changes, kind="mdgram"):
    small = {f"{kind}.dim": 8, f"{kind}.finetune_edges": 32, "model.type": kind}
    if kind == "mdgram":
        small["mdgram.preprocess_steps"] = 1
    configure(read_yaml(ROOT / "configs/mdgram.yaml") | small | changes)
    return build_method()


def scores(method):
    torch.manual_seed(0)
    tuning = method.adapt([GRAPH])
    tuning.step()
    return tuning.scorer([PAIRS])()[0]


def predicted(path):
    ring = [(node, (node + step) % 20) for node in range(20) for step in (1, 3)]
    return LinkPredictor(path, updates=2).fit(ring).score([(0, 2), (0, 9), (4, 15)])


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_each_part_changes_the_scores_and_meta_trains(change):
    assert not torch.allclose(scores(method_of(change)), scores(method_of({})), atol=1e-3)
    method = method_of(change | {"mdgram.inner_steps": 1, "mdgram.critic_steps": 1})
    method.meta_learner([source_of(GRAPH)]).backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in method.parameters())


@pytest.mark.parametrize("kind", ["vgae", "vgae_f", "maml", "meta_graph", "mi_gnn", "dgi"])
def test_every_vgae_takes_dropout_and_the_decoder(kind):
    plain = scores(method_of({}, kind))
    for change in ({"gnn.dropout": 0.5}, {"model.edge_decoding": "concat"}):
        assert not torch.allclose(scores(method_of(change, kind)), plain, atol=1e-3)


@pytest.mark.parametrize("key", ["model.edge_decoding", "gnn_layer.gating"])
def test_an_unknown_part_is_refused(key):
    with pytest.raises(InputError, match=f"Unknown {key} 'other'"):
        method_of({key: "other"})


def test_the_documented_decoder_and_gating_take_effect():
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/layers.md").read_text("utf-8"), re.S
    )
    exec(example, {})
    try:
        assert not torch.allclose(
            scores(method_of({"gnn_layer.gating": "scale_only"})), scores(method_of({})), atol=1e-3
        )
        method = method_of({"model.edge_decoding": "distmult", "mdgram.inner_steps": 1})
        method.meta_learner([source_of(GRAPH)]).backward()
        assert method.network.decoder.weight.grad.all()
    finally:
        del DECODERS["distmult"], GATINGS["scale_only"]


def test_a_saved_model_records_its_parts(tmp_path):
    method = method_of({"model.edge_decoding": "concat", "gnn_layer.gating": "gs_weights"})
    write_model(tmp_path / "model", SavedModel(model_config(), [], method.state_dict()))
    expected = predicted(tmp_path / "model")
    method_of({})
    assert (predicted(tmp_path / "model") == expected).all()


def test_a_released_model_keeps_its_scores_though_it_names_a_dropout(tmp_path):
    released = read_model(ROOT / "tests/format1/mdgram/0")
    configs = {
        "released": released.config,
        "ignored": released.config | {"gnn.dropout": 0.5},
        "applied": released.config | {"gnn.dropout": 0.5, "gnn_layer.gating": "gs_gating"},
    }
    cfg.model.edge_decoding = "concat"  # the caller's own config must not count
    found = {}
    for name, config in configs.items():
        write_model(tmp_path / name, replace(released, config=config))
        found[name] = predicted(tmp_path / name).tolist()
    assert found["released"] == found["ignored"] != found["applied"]


def test_a_released_run_is_not_continued_with_a_dropout_that_it_never_had():
    stored = ROOT / "tests/format1/unfinished/mdgram"
    manifest = read_manifest(stored)
    manifest["config"]["gnn.dropout"] = 0.5
    configure(read_yaml(stored / "config.yaml"))
    assert changed_keys(manifest) == []
    cfg.gnn.dropout = 0.5
    assert changed_keys(manifest) == ["gnn.dropout"]


def test_a_node_encoder_gets_the_known_edges_and_no_others(monkeypatch):
    seen = []

    class Convolving(torch.nn.Module):
        def __init__(self, emb_dim):
            super().__init__()
            self.conv = GCNConv(-1, emb_dim, cached=True)

        def forward(self, batch):
            seen.append(keys(batch.edge_index))
            batch.x = self.conv(batch.x, batch.edge_index)
            return batch

    monkeypatch.setitem(register.node_encoder_dict, "convolving", Convolving)
    source = source_of(GRAPH)
    method = method_of({"dataset.node_encoder_name": "convolving", "mdgram.inner_steps": 1})
    method.meta_learner([source]).backward()
    assert seen and all(edges == keys(source.graph.edges) for edges in seen)
    assert seen[0] < keys(GRAPH.edges)
