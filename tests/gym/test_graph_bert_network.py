"""``model.type graph_bert`` under both loops."""

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.effects import takes_effect
from graphgym_mdgram.gym.plugin.graph_bert import GraphBertNetwork
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.nn.graph_bert import Pretraining
from tests.helpers import ROOT, rows, small_graph

CORA = read_yaml(ROOT / "configs/plain/graph_bert_cora.yaml") | {"graph_bert.pretrain_steps": 2}


def batch_of(graph):
    mask = torch.arange(graph.num_nodes) % 3 == 0
    y = torch.arange(graph.num_nodes)
    return Data(graph.x, graph.edge_index, y=y, train_mask=mask, split="train")


def test_it_learns_to_predict_links_under_the_meta_loop(domains, tmp_path):
    own = {"out_dir": tmp_path, "dataset.dir": domains, "domains.target": "omega"}
    own |= {"domains.sources": "alpha", "domains.known": 0.6, "accelerator": "cpu"}
    own |= {"adapt.max_updates": 10, "graph_bert.pretrain_steps": 10, "num_threads": 1}
    (row,) = rows(run(ROOT / "configs/plain/graph_bert_links.yaml", 1, own))
    assert row["auc"] > row["auc_0"] + 0.03


def test_it_pretrains_once_even_if_validation_comes_first_or_the_run_resumes(monkeypatch):
    configure(CORA)
    calls, pretrain = [], Pretraining.run
    monkeypatch.setattr(Pretraining, "run", lambda *given: calls.append(pretrain(*given)))
    network, resumed, graph = GraphBertNetwork(10, 3), GraphBertNetwork(10, 3), small_graph()
    with torch.inference_mode():
        network.eval()(batch_of(graph))
    assert not calls
    for _ in range(2):
        logits, labels = network.train()(batch_of(graph))
        logits.sum().backward()
    resumed.load_state_dict(network.state_dict())
    resumed(batch_of(graph))
    assert len(calls) == 1 and labels.tolist() == list(range(0, 120, 3))


def test_other_edges_give_other_subgraphs():
    configure(CORA)
    network, fresh = GraphBertNetwork(10, 3).eval(), GraphBertNetwork(10, 3).eval()
    fresh.load_state_dict(network.state_dict())
    network(batch_of(small_graph(0)))
    assert torch.equal(network(batch_of(small_graph(1)))[0], fresh(batch_of(small_graph(1)))[0])


@pytest.mark.parametrize(
    "change", [{"dataset.task": "graph"}, {"train.sampler": "neighbor"}, {"gnn.att_heads": 3}]
)
def test_what_it_cannot_run_is_refused(change):
    configure(CORA | change)
    with pytest.raises(InputError, match=next(iter(change))):
        GraphBertNetwork(10, 3)


def test_a_grid_knows_which_keys_it_reads():
    configure(CORA)
    assert takes_effect("graph_bert.context", [3, 5]) and takes_effect("gnn.dropout", [0.0, 0.1])
    assert not takes_effect("gnn.layer_type", ["gcnconv", "gatconv"])
    cfg.model.type = "gnn"
    assert not takes_effect("graph_bert.context", [3, 5])
