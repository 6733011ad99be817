"""The backbone for any layer that has no batched form."""

from torch import Tensor, nn
from torch.func import functional_call
from torch_geometric.data import Data

from graphgym_mdgram.nn.backbone import Backbone, Film, modulate
from graphgym_mdgram.nn.batch import GraphBatch


class PerTask(Backbone):
    """Any GraphGym layer, which maps a ``Data`` to a ``Data``, run one task at a time."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer
        self._dims = {name: p.dim() for name, p in layer.named_parameters()}

    def forward(self, prepared: Tensor, batch: GraphBatch, film: Film | None = None) -> Tensor:
        rows = {
            name: p.unbind() if p.dim() > self._dims[name] else [p] * batch.size
            for name, p in self.layer.named_parameters()
        }
        outputs = []
        for task, (x, graph) in enumerate(zip(batch.unpad(prepared), batch.graphs, strict=True)):
            weights = {name: values[task] for name, values in rows.items()}
            data = Data(x=x, edge_index=graph.edge_index)
            outputs.append(functional_call(self.layer, weights, data).x)
        return modulate(batch.pad(outputs), film)
