from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest
import safetensors.torch
import torch

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.methods.mdgram_plus.method import MDGramPlus
from graphgym_mdgram.predict.predictor import PRETRAINED
from tests.helpers import small_graph
from tests.predict.graphs import MDGRAM, OLD_PLUS, named, of_kind


def assert_same_lists(one, other):
    pd.testing.assert_frame_equal(one.top_k(3), other.top_k(3), rtol=1e-3)


@pytest.mark.parametrize("kind", Kind)
def test_a_saved_fit_loads_without_fitting(kind, lean_plus, tmp_path, monkeypatch):
    graph = named(of_kind(kind, 60, attributes=True))
    for model in (lean_plus, OLD_PLUS):
        predictor = LinkPredictor(model, 3).fit(graph)
        predictor.save(tmp_path / "fit")
        with monkeypatch.context() as patch:
            patch.delattr(MDGramPlus, "start")
            LinkPredictor.load(tmp_path / "fit").save(tmp_path / "fit")
            assert_same_lists(LinkPredictor.load(tmp_path / "fit"), predictor)


def test_another_method_repeats_its_seeded_fit(tmp_path):
    predictor = LinkPredictor(MDGRAM, updates=2, seed=4).fit(nx.karate_club_graph())
    predictor.save(tmp_path / "fit")
    assert_same_lists(LinkPredictor.load(tmp_path / "fit"), predictor)


@pytest.mark.parametrize(
    "label", [str, lambda n: n * 3, lambda n: (n, "a"), lambda n: n if n % 2 else str(n)]
)
def test_ids_keep_their_types(tmp_path, label):
    network = nx.relabel_nodes(nx.karate_club_graph(), label)
    predictor = LinkPredictor(OLD_PLUS, seed=3).fit(network)
    predictor.save(tmp_path / "club")
    assert_same_lists(LinkPredictor.load(tmp_path / "club"), predictor)
    assert set(predictor.top_k(3)["source"]) == set(network)


@pytest.fixture(scope="module")
def saved(lean_plus, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit"
    LinkPredictor(lean_plus, 3).fit(named(of_kind(Kind.UNDIRECTED, 40))).save(path)
    return path


def test_a_fit_with_other_fields_is_repeated(saved, tmp_path):
    model = read_model(saved)
    model.options["fit"] = {"schema": 0}
    write_model(tmp_path / "other", model)
    assert_same_lists(LinkPredictor.load(tmp_path / "other"), LinkPredictor.load(saved))


def stored(model, *path):
    value = model.options["fit"]["fitted"]
    for key in path:
        value = value["fields"][key] if "class" in value else value[key]
    return value


def spoil_sparse_indices(model):
    indices = stored(model, "descriptors", "groups", "paths", "one_step")["sparse"][1]
    model.extras[indices["tensor"]] += 10**6


DAMAGE = {
    "foreign class": lambda model: stored(model, "scale").update({"class": "Popen"}),
    "misplaced class": lambda model: stored(model)["fields"].update(scale=stored(model, "scorer")),
    "missing field": lambda model: stored(model)["fields"].pop("scorer"),
    "wrong type": lambda model: stored(model)["fields"]["chances"]["fields"].update(offset="1"),
    "missing tensor": lambda model: model.extras.pop(stored(model, "scale", "mean")["tensor"]),
    "wrong shape": lambda model: model.extras.update(
        {stored(model, "scale", "mean")["tensor"]: torch.ones(2)}
    ),
    "sparse indices": spoil_sparse_indices,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_fit_is_refused(saved, tmp_path, damage):
    model = read_model(saved)
    DAMAGE[damage](model)
    write_model(tmp_path / "bad", model)
    with pytest.raises(InputError, match=r"The fit in .*bad is damaged"):
        LinkPredictor.load(tmp_path / "bad")


def test_foreign_damaged_and_newer_files_are_refused(saved, tmp_path):
    torch.save({"a": torch.ones(1)}, tmp_path / "pickle")
    safetensors.torch.save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(PRETRAINED.read_bytes()[:-9])
    content = bytearray(saved.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "one bit").write_bytes(content)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="damaged, or not a model"):
            LinkPredictor.load(path)
    safetensors.torch.save_file({}, tmp_path / "newer", {"graphgym_mdgram": '{"format": 99}'})
    with pytest.raises(InputError, match="has format 99"):
        LinkPredictor(tmp_path / "newer")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model.type": "later"}, "needs 'later'"),
        ({"gnn.layer_type": "later"}, "needs 'later'"),
        ({"mdgram.later": 1}, "setting mdgram.later"),
        ({"mdgram.dim": "wide"}, "settings are damaged"),
        ({"mdgram.dim": 5}, "weights do not fit"),
    ],
)
def test_what_a_model_lacks_is_named(tmp_path, change, message):
    model = read_model(MDGRAM)
    write_model(tmp_path / "model", replace(model, config=model.config | change))
    with pytest.raises(InputError, match=message):
        LinkPredictor(tmp_path / "model")


def test_a_signal_that_this_version_lacks_is_named(lean_plus, tmp_path):
    model = read_model(lean_plus)
    model.signals["end"][3] = "degrees.later"
    write_model(tmp_path / "model", model)
    with pytest.raises(InputError, match=r"signal 'degrees\.later'"):
        LinkPredictor(tmp_path / "model")


def test_a_fit_with_rationed_candidates_is_saved_and_grows(tmp_path, monkeypatch):
    monkeypatch.setattr("graphgym_mdgram.signals.candidates._CANDIDATE_PAIRS", 1)
    predictor = LinkPredictor(updates=2).fit(small_graph(nodes=800, width=0).edges)
    predictor.save(tmp_path / "fit.safetensors")
    loaded = LinkPredictor.load(tmp_path / "fit.safetensors")
    assert loaded.top_k(3).equals(predictor.top_k(3))
    assert len(loaded.add([(900, 1), (900, 2)]).top_k(3, nodes=[900])) == 3
