"""Node features: one scale for all, and a substitute for graphs that have none."""

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import gcn_matrix, smooth
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.seeding import generator_for

STRUCTURAL_WIDTH = 128


def standardise(x: np.ndarray) -> Tensor | None:
    """Finite columns to mean 0 and variance 1, in float32.

    Constant columns become zeros, and a table of nothing else counts as no features.
    """
    out = np.zeros(x.shape, dtype=np.float32)
    for start in range(0, x.shape[1], 16):  # double precision, without a whole second copy
        block = x[:, start : start + 16].astype(np.float64)
        block -= block[0].copy()
        block /= np.maximum(np.abs(block).max(0), np.finfo(np.float64).tiny)
        block -= block.mean(0)
        out[:, start : start + 16] = block / np.maximum(block.std(0), 1e-12)
    return torch.from_numpy(out) if out.any() else None


def node_features(graph: Graph) -> Tensor:
    """The graph's features or, if it has none, features made from its known edges.

    Those are the log degree and fixed random codes smoothed over two hops, whose inner products
    measure how far two neighbourhoods overlap.
    """
    if graph.x is not None:
        return graph.x
    shape, generator = (graph.num_nodes, STRUCTURAL_WIDTH - 1), generator_for("structural features")
    codes = torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")
    codes = codes.to(graph.device)
    x = torch.cat([smooth(gcn_matrix(graph), codes, 2), graph.degrees().log1p()[:, None]], 1)
    return (x - x.mean(0)) / x.std(0).clamp(min=1e-6)
