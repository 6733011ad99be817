"""GraphSAGE's draw of neighbours."""

import torch
from torch import Tensor


class NeighbourDraw:
    """Draws places, with repeats, in an edge list sorted by target."""

    def __init__(self, degrees: Tensor) -> None:
        linked = degrees > 0
        self.starts = (degrees.cumsum(0) - degrees)[linked, None]
        self.degrees = degrees[linked, None]

    def places(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """``count`` for each node that has edges, in the order of the nodes."""
        device = self.starts.device if generator is None else generator.device
        draws = torch.randint(2**31, (len(self.starts), count), device=device, generator=generator)
        return (self.starts + draws.to(self.starts.device) % self.degrees).flatten()


def sample_neighbours(
    edge_index: Tensor, num_nodes: int, count: int, generator: torch.Generator | None = None
) -> Tensor:
    """``count`` incoming edges of each node that has any, with replacement, sorted by target."""
    order = (edge_index[1] * num_nodes + edge_index[0]).argsort()
    draw = NeighbourDraw(edge_index[1].bincount(minlength=num_nodes))
    return edge_index[:, order[draw.places(count, generator)]]
