"""Which registered layers have a batched form."""

from torch import nn
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models import layer as stock
from torch_geometric.nn import ChebConv, GraphConv, TransformerConv

from graphgym_mdgram.errors import unknown
from graphgym_mdgram.gym.plugin.layers import Layer
from graphgym_mdgram.nn import attention_backbones as attention
from graphgym_mdgram.nn import linear_backbones as linear
from graphgym_mdgram.nn.backbone import Backbone, Batched
from graphgym_mdgram.nn.convs import DCNNConv, DGCConv, MoNetConv, SampledSAGEConv
from graphgym_mdgram.nn.per_task import PerTask

_SELF_MESSAGES = ("none", "add", "concat")
_LINEAR_AGGREGATIONS = ("add", "sum", "mean")
_FORMS: dict[type, type[Batched]] = {
    stock.GATConv: attention.BatchedGAT,
    stock.GINConv: linear.BatchedGIN,
    stock.SAGEConv: linear.BatchedSAGE,
    ChebConv: linear.BatchedCheb,
    DCNNConv: linear.BatchedDCNN,
    DGCConv: linear.BatchedDGC,
    GraphConv: linear.BatchedNN4G,
    MoNetConv: attention.BatchedMoNet,
    TransformerConv: attention.BatchedTransformer,
}


def as_backbone(layer: nn.Module) -> Backbone:
    """The layer's batched form if it has one. Only exact types match: a subclass may differ."""
    kind = type(layer.model) if type(layer) is Layer else type(layer)
    if type(layer) is Layer and kind is SampledSAGEConv and layer.model.aggr == "mean":
        return linear.BatchedSampledSAGE(layer)
    if kind is stock.GeneralConv and cfg.gnn.self_msg not in _SELF_MESSAGES:
        raise unknown("gnn.self_msg", cfg.gnn.self_msg, _SELF_MESSAGES)
    if kind is stock.GeneralConv and cfg.gnn.agg in _LINEAR_AGGREGATIONS:
        return linear.BatchedGeneral(layer, cfg.gnn.self_msg)
    return _FORMS.get(kind, PerTask)(layer)
