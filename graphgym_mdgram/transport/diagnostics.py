"""How well clouds sit on the barycenter, by POT's exact solver rather than by our critics."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from graphgym_mdgram.transport.clouds import Clouds

_POINTS = 200


def exact_distances(clouds: Clouds, centre: Clouds) -> list[float]:
    """The 1-Wasserstein distance from each cloud's empirical vectors to the barycenter's."""
    import ot  # slow to import, and needed here alone

    costs = (torch.cdist(own, centre.vectors()) for own in clouds.detach().vectors())
    return [float(ot.emd2([], [], cost.double().cpu().numpy(), numItermax=10**7)) for cost in costs]


def describe_alignment(
    names: Sequence[str], before: Clouds, after: Clouds, centre: Clouds
) -> dict[str, Any]:
    """Exact distances, and node vectors on the barycenter's two principal axes."""
    # On the CPU, because cuSOLVER can fail to converge on a barycenter of low rank.
    centred = (centre.nodes - centre.nodes.mean(0)).cpu()
    axes = torch.linalg.svd(centred, full_matrices=False).Vh[:2].T.to(centre.nodes.device)

    def points(nodes: Tensor) -> list[list[float]]:
        shown = nodes[:: max(1, len(nodes) // _POINTS)]
        return (shown @ axes).double().round(decimals=2).tolist()

    def stage(clouds: Clouds) -> dict[str, Any]:
        few = Clouds(*(_thin(vectors) for vectors in (clouds.nodes, clouds.edges)))
        distances = exact_distances(few, Clouds(_thin(centre.nodes), _thin(centre.edges)))
        return {
            name: {"points": points(nodes), "distance": round(distance, 4)}
            for name, nodes, distance in zip(names, clouds.nodes, distances, strict=True)
        }

    return {"barycenter": points(centre.nodes), "before": stage(before), "after": stage(after)}


def _thin(vectors: Tensor) -> Tensor:
    """The exact solver is cubic, so keep a few hundred vectors."""
    return vectors[..., :: max(1, vectors.size(-2) // (2 * _POINTS)), :]
