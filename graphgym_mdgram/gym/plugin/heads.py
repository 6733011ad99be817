"""A stage with DropEdge that keeps every layer's output, and the readouts that use them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models.gnn import GNNStackStage
from torch_geometric.graphgym.register import head_dict, register_head, register_stage
from torch_geometric.nn import global_mean_pool
from torch_geometric.utils import dropout_edge, is_undirected

from graphgym_mdgram.errors import InputError

STAGE = "mdgram_stack"


@register_stage(STAGE)
class KeepingStage(GNNStackStage):
    """GraphGym's ``stack``, which also leaves ``batch.layer_outputs [L, N, C]``."""

    def __init__(self, dim_in: int, dim_out: int, num_layers: int) -> None:
        super().__init__(dim_in, dim_out, num_layers)
        self.drop_edge = cfg.gnn_layer.drop_edge
        self.drop_per_layer = cfg.gnn_layer.drop_edge_mode == "per_layer"
        self.normalises = cfg.gnn.l2norm

    def forward(self, batch: Data) -> Data:
        whole = batch.edge_index
        dropping = self.training and self.drop_edge > 0
        undirected = dropping and is_undirected(whole)
        outputs = []
        for depth, layer in enumerate(self.children()):
            if dropping and (depth == 0 or self.drop_per_layer):
                kept, _ = dropout_edge(whole, self.drop_edge, force_undirected=undirected)
                batch.edge_index = kept
            batch = layer(batch)
            outputs.append(batch.x)
        batch.edge_index = whole
        batch.layer_outputs = torch.stack(outputs)
        if self.normalises:
            batch.x = F.normalize(batch.x)
        return batch


class Readout(nn.Module):
    """Combines the layers' outputs for the task's own head. This one adds them, as DGC does."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.head = head_dict[cfg.dataset.task](dim_in, dim_out)

    def combine(self, outputs: Tensor) -> Tensor:
        return outputs.sum(0)

    def forward(self, batch: Data) -> tuple[Tensor, Tensor]:
        batch.x = self.combine(batch.layer_outputs)
        return self.head(batch)


class ConcatReadout(Readout):
    """DCNN's: the layers side by side."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__(dim_in * cfg.gnn.layers_mp, dim_out)

    def combine(self, outputs: Tensor) -> Tensor:
        return outputs.transpose(0, 1).flatten(1)


class WeightedMeanReadout(Readout):
    """NN4G's: a learned weighted sum of the layers; for a graph, of their means over nodes."""

    def __init__(self, dim_in: int, dim_out: int) -> None:
        super().__init__(dim_in, dim_out)
        self.weights = nn.Parameter(torch.ones(cfg.gnn.layers_mp))
        self.head.pooling_fun = global_mean_pool

    def combine(self, outputs: Tensor) -> Tensor:
        return torch.tensordot(self.weights, outputs, 1)


HEADS = {"mdgram_nn4g": WeightedMeanReadout, "mdgram_dcnn": ConcatReadout, "mdgram_dgc": Readout}
for _name, _head in HEADS.items():
    register_head(_name, _head)


def check_stage() -> None:
    """GraphGym's other stages would ignore DropEdge, and leave a readout nothing to read."""
    needed = cfg.gnn.head in HEADS or cfg.gnn_layer.drop_edge > 0
    if needed and (cfg.gnn.stage_type != STAGE or cfg.gnn.layers_mp < 1):
        raise InputError(
            f"The readouts and gnn_layer.drop_edge need gnn.stage_type {STAGE} "
            "and gnn.layers_mp of at least 1."
        )
