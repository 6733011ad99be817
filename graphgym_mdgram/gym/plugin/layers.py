"""More values for ``gnn.layer_type``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import nn
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models.layer import LayerConfig
from torch_geometric.graphgym.register import register_layer
from torch_geometric.nn import ChebConv, GraphConv, TransformerConv

from graphgym_mdgram.nn.convs import DCNNConv, DGCConv, MoNetConv, SampledSAGEConv
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class LayerSettings(Settings):
    group = "gnn_layer"

    hops: int = option(2, "Highest power K in DCNN, DGC and ChebNet.", at_least=1)
    kernels: int = option(3, "Gaussian kernels in MoNet.", at_least=1)
    neighbours: int = option(5, "Neighbours that GraphSAGE samples for a node.", at_least=1)
    gating: str = option(
        "gs_gating",
        "How the graph's signature modulates a layer: `gs_gating`, `gs_modulation`, `gs_weights`, "
        "`none`, or a registered gating.",
    )
    drop_edge: float = option(0.0, "DropEdge: share of edges dropped.", at_least=0, below=1)
    drop_edge_mode: str = option(
        "shared", "Whether all layers see the same dropped graph.", ("shared", "per_layer")
    )


class Layer(nn.Module):
    """A convolution in GraphGym's form, from a batch to a batch."""

    def __init__(
        self, build: Callable[..., nn.Module], layer_config: LayerConfig, **kwargs: Any
    ) -> None:
        super().__init__()
        self.model = build(layer_config.dim_in, layer_config.dim_out, bias=layer_config.has_bias)

    def forward(self, batch: Data) -> Data:
        batch.x = self.model(batch.x, batch.edge_index)
        return batch


def _sage(aggr: str, *dims: int, bias: bool) -> nn.Module:
    return SampledSAGEConv(dims[0], dims[1], aggr, cfg.gnn_layer.neighbours, bias)


LAYERS: dict[str, Callable[..., nn.Module]] = {
    "mdgram_nn4g": GraphConv,
    "mdgram_dcnn": lambda a, b, bias: DCNNConv(a, b, cfg.gnn_layer.hops, bias),
    "mdgram_dgc": lambda a, b, bias: DGCConv(a, b, cfg.gnn_layer.hops, bias),
    "mdgram_monet": lambda a, b, bias: MoNetConv(a, b, cfg.gnn_layer.kernels, bias),
    "mdgram_cheb": lambda a, b, bias: ChebConv(a, b, cfg.gnn_layer.hops + 1, bias=bias),
    **{f"mdgram_sage_{aggr}": partial(_sage, aggr) for aggr in ("mean", "max", "lstm")},
    "mdgram_transformer": lambda a, b, bias: TransformerConv(
        a, b, cfg.gnn.att_heads, concat=False, bias=bias
    ),
}

for _name, _build in LAYERS.items():
    register_layer(_name, partial(Layer, _build))
