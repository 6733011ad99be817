"""Nearest neighbours by inner product: exact for small graphs, by a Faiss index for large ones."""

import math

import numpy as np
import torch
from torch import Tensor

EXACT_NODES = 8192
_BLOCK_ENTRIES = 2**22
_CELL_NODES = 256
_PROBES = 4


def nearest(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The inner products and indices ``[Q, k]`` of each query's best points, best first."""
    k = min(k, len(points))
    if len(points) <= EXACT_NODES:
        blocks = queries.split(max(1, _BLOCK_ENTRIES // len(points)))
        values, indices = zip(*((block @ points.T).topk(k) for block in blocks), strict=True)
        return torch.cat(values), torch.cat(indices)
    found = _search_index(queries.cpu().contiguous().numpy(), points.cpu().contiguous().numpy(), k)
    products, at = (torch.from_numpy(array).to(points.device) for array in found)
    # Where the probed cells hold fewer than k points, repeat the best one.
    missing = at < 0
    products, at = products.where(~missing, products[:, :1]), at.where(~missing, at[:, :1])
    return products.where(at >= 0, 0), at.clamp(min=0)


def _search_index(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss  # slow to import, and most graphs never need it
    from faiss.contrib.ivf_tools import add_preassigned

    size, width = points.shape
    cells = min(size // _CELL_NODES, 2 * math.isqrt(size))
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 5, 40, _PROBES
    index.train(points)
    affinity, probed = index.quantizer.search(queries, _PROBES)
    home = probed if np.shares_memory(queries, points) else index.quantizer.search(points, 1)[1]
    add_preassigned(index, points, np.ascontiguousarray(home[:, 0]))
    # Queries that probe the same cells go together, which keeps those cells in the cache.
    order = np.lexsort(probed.T[::-1])
    products, at = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
    for block in np.array_split(order, 1 + len(order) // 2**16):
        found = index.search_preassigned(queries[block], k, probed[block], affinity[block])
        products[block], at[block] = found
    return products, at
