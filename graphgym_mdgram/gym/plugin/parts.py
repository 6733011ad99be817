"""Our node encoder, gated layer and loss for GraphGym, and a model's parts from its registries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.loss import compute_loss
from torch_geometric.graphgym.models.layer import GCNConv, LayerConfig, new_layer_config
from torch_geometric.utils import to_dense_batch, unbatch_edge_index

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.gym.plugin.backbones import as_backbone
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.nn.backbone import Backbone, BatchedGCN
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.decoders import DECODERS
from graphgym_mdgram.nn.gating import GATINGS, GraphSignature
from graphgym_mdgram.nn.link import Parts, link_loss
from graphgym_mdgram.nn.transform import FeatureTransform

LINK_LOSS = "mdgram_link"

T = TypeVar("T")


@register.register_node_encoder("mdgram_transform")
class TransformEncoder(nn.Module):
    """MD-Gram's phi, from ``share.dim_in`` features to ``emb_dim``."""

    def __init__(self, emb_dim: int) -> None:
        super().__init__()
        self.transform = FeatureTransform(cfg.share.dim_in, cfg.mdgram.transform_hidden, emb_dim)

    def forward(self, batch: Data) -> Data:
        batch.x = self.transform(batch.x.float())
        return batch


@register.register_layer("mdgram_gatedconv")
class GatedConv(nn.Module):
    """A GCN layer under ``gnn_layer.gating``, with signatures taken from the layer's input."""

    def __init__(self, layer_config: LayerConfig, **kwargs: Any) -> None:
        super().__init__()
        dim_in, dim_out = layer_config.dim_in, layer_config.dim_out
        gating = _named("gnn_layer.gating", cfg.gnn_layer.gating, GATINGS)
        self.signature = None
        if gating is not None:
            self.signature = GraphSignature(dim_in, cfg.mdgram.signature_dim, [dim_out])
        gcn = BatchedGCN(dim_in, dim_out)
        self.gated = gcn if gating is None else gating(gcn, dim_out)

    def forward(self, batch: Data) -> Data:
        owner = batch.batch
        if owner is None:
            owner = batch.edge_index.new_zeros(len(batch.x))
        x, mask = to_dense_batch(batch.x, owner)
        edges = canonical(batch.edge_index)
        by_graph = unbatch_edge_index(edges, owner, len(x))
        graphs = GraphBatch(list(map(Graph, mask.sum(1).tolist(), by_graph)))
        prepared = self.gated.prepare(x, graphs)
        film = None if self.signature is None else self.signature(prepared, graphs)[0]
        batch.x = self.gated(prepared, graphs, film)[mask]
        return batch


@register.register_loss(LINK_LOSS)
def registered_link_loss(pred: Tensor, true: Tensor) -> tuple[Tensor, Tensor] | None:
    if cfg.model.loss_fun != LINK_LOSS:  # GraphGym tries every loss on every config
        return None
    return link_loss(pred, true.to(pred.dtype)), pred.detach().sigmoid()


def registered_parts() -> Parts:
    """What ``gnn.*``, ``gnn_layer.*``, ``model.*`` and ``dataset.node_encoder_name`` select."""
    if cfg.gnn.layers_mp < 1:
        raise InputError(f"model.type {cfg.model.type} needs gnn.layers_mp of at least 1.")
    try:
        _loss(torch.zeros(2), torch.tensor([1.0, 0.0]))
    except ValueError:
        names = ["cross_entropy", *register.loss_dict]
        raise unknown("model.loss_fun", cfg.model.loss_fun, names) from None
    parts = Parts(
        backbone=_backbone,
        gating=_named("gnn_layer.gating", cfg.gnn_layer.gating, GATINGS),
        decoder=_named("model.edge_decoding", cfg.model.edge_decoding, DECODERS),
        activation=register.act_dict[cfg.gnn.act],
        loss=_loss,
        hidden=cfg.gnn.dim_inner,
        layers=cfg.gnn.layers_mp,
        dropout=cfg.gnn.dropout,
        drop_edge=cfg.gnn_layer.drop_edge,
        drop_per_layer=cfg.gnn_layer.drop_edge_mode == "per_layer",
    )
    return replace(parts, transform=_Encoder) if cfg.dataset.node_encoder else parts


def _named(key: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise unknown(key, name, choices)
    return choices[name]


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    return compute_loss(logits.flatten(), labels.flatten())[0]


def _backbone(dim_in: int, dim_out: int) -> Backbone:
    config = new_layer_config(dim_in, dim_out, 1, has_act=False, has_bias=True, cfg=cfg)
    layer = register.layer_dict[cfg.gnn.layer_type](config)
    if type(layer) is GatedConv:  # the network adds the gate, with one signature for all layers
        return next(module for module in layer.gated.modules() if type(module) is BatchedGCN)
    return BatchedGCN(dim_in, dim_out) if type(layer) is GCNConv else as_backbone(layer)


class _Encoder(nn.Module):
    """The registered node encoder for one graph. It gets the features and the known edges."""

    def __init__(self, graph: Graph, x: Tensor, hidden: int, dim_out: int) -> None:
        super().__init__()
        self.edge_index = graph.edge_index
        with overridden({"share.dim_in": x.size(1), "mdgram.transform_hidden": hidden}):
            self.encoder = register.node_encoder_dict[cfg.dataset.node_encoder_name](dim_out)
        if any(map(is_lazy, self.parameters())):
            with torch.no_grad():
                self.to(x.device)(x)  # gives lazy modules their shapes

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder(Data(x=x, edge_index=self.edge_index)).x
