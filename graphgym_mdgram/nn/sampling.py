"""GraphSAGE's draw of neighbours."""

import torch
from torch import Tensor


def draw_neighbours(
    degrees: Tensor, count: int, generator: torch.Generator | None = None
) -> Tensor:
    """``[nodes with edges, count]``: places, with repeats, in an edge list sorted by target."""
    linked = degrees > 0
    starts = (degrees.cumsum(0) - degrees)[linked]
    device = degrees.device if generator is None else generator.device
    draws = torch.randint(2**31, (len(starts), count), device=device, generator=generator)
    return starts[:, None] + draws.to(degrees.device) % degrees[linked, None]


def sample_neighbours(
    edge_index: Tensor, num_nodes: int, count: int, generator: torch.Generator | None = None
) -> Tensor:
    """``count`` incoming edges of each node that has any, with replacement, sorted by target."""
    order = (edge_index[1] * num_nodes + edge_index[0]).argsort()
    places = draw_neighbours(edge_index[1].bincount(minlength=num_nodes), count, generator)
    return edge_index[:, order[places.flatten()]]
