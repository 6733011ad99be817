"""Nearest neighbours by inner product: exact for small graphs, by a Faiss index for large ones."""

import math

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

    import faiss  # slow to import, and most graphs never need it

    data, width = points.cpu().contiguous().numpy(), points.size(1)
    cells = min(len(points) // _CELL_NODES, 4 * math.isqrt(len(points)))
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 5, 40, _PROBES
    index.train(data)
    index.add(data)
    found = index.search(queries.cpu().contiguous().numpy(), k)
    products, at = (torch.from_numpy(array).to(points.device) for array in found)
    # Where the probed cells hold fewer than k points, repeat the best one.
    missing = at < 0
    products, at = products.where(~missing, products[:, :1]), at.where(~missing, at[:, :1])
    return products.where(at >= 0, 0), at.clamp(min=0)
