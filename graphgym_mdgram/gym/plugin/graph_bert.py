"""``model.type graph_bert``: Graph-BERT under GraphGym's head for nodes or for links."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.gym.plugin.config import read, register_group
from graphgym_mdgram.nn.graph_bert import GraphBert, GraphBertSettings, Pretraining, Structure

NAME = GraphBertSettings.group
_READ_OF_GNN = ("att_heads", "dim_inner", "dropout", "layers_mp", "layers_post_mp")

register_group(GraphBertSettings)


def unread_with_graph_bert() -> list[str]:
    """Its own group under another ``model.type``, and otherwise the keys of message passing."""
    if cfg.model.type != NAME:
        return [NAME]
    of_gnn = [f"gnn.{name}" for name in cfg.gnn if name not in _READ_OF_GNN]
    return [*of_gnn, "gnn_layer", "dataset.node_encoder", "dataset.node_encoder_name"]


@register.register_network(NAME)
class GraphBertNetwork(nn.Module):
    """Pretrains on the graph of its first training batch, and encodes only the nodes asked for."""

    pretrained: Tensor

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        gnn = cfg.gnn
        if cfg.dataset.task == "graph" or cfg.train.sampler != "full_batch":
            raise InputError(
                f"model.type {NAME} learns nodes or links of one whole graph: it needs "
                "train.sampler full_batch, and a dataset.task other than graph."
            )
        if gnn.layers_mp < 1 or gnn.att_heads < 1 or gnn.dim_inner % gnn.att_heads:
            raise InputError(
                f"model.type {NAME} needs gnn.layers_mp of at least 1, "
                "and gnn.att_heads that divides gnn.dim_inner."
            )
        self.bert = GraphBert(
            read(GraphBertSettings),
            dim_in,
            gnn.dim_inner,
            gnn.layers_mp,
            gnn.att_heads,
            gnn.dropout,
        )
        self.head = register.head_dict[cfg.dataset.task](gnn.dim_inner, dim_out)
        self.on_nodes = cfg.dataset.task == "node"
        self.register_buffer("pretrained", torch.tensor(False))  # a resumed run keeps it
        self._known: tuple[Tensor, Structure] | None = None

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        x, structure = batch.x.float(), self._structure(batch)
        if self.training and not self.pretrained:
            Pretraining(self.bert).to(x.device).run(x, structure)
            self.pretrained.fill_(True)
        if self.on_nodes:
            nodes = batch[f"{batch.split}_mask"].nonzero().flatten()
            return self.head(Data(x=self.bert(x, structure, nodes), y=batch.y[nodes]))
        pairs_key, labels_key = f"{batch.split}_edge_index", f"{batch.split}_edge_label"
        nodes, pairs = batch[pairs_key].unique(return_inverse=True)
        asked = {pairs_key: pairs, labels_key: batch[labels_key]}
        return self.head(Data(x=self.bert(x, structure, nodes), split=batch.split, **asked))

    def _structure(self, batch: Data) -> Structure:
        """Kept for as long as the batches hold the same edges."""
        if self._known is None or not self._holds(batch, *self._known):
            with torch.inference_mode(False):  # Lightning may validate first, and then train
                graph = Graph(len(batch.x), canonical(batch.edge_index))
                self._known = batch.edge_index, Structure(graph, self.bert.settings)
        return self._known[1]

    @staticmethod
    def _holds(batch: Data, edge_index: Tensor, structure: Structure) -> bool:
        same_nodes = len(batch.x) == len(structure.roles) and batch.x.device == edge_index.device
        return same_nodes and torch.equal(batch.edge_index, edge_index)
