"""A fitted model's scores, with what is known of the graph taken into account."""

from functools import cached_property

import torch
from torch import Tensor

from graphgym_mdgram.errors import DivergedError, InputError
from graphgym_mdgram.evaluation.rivals import links_received
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import contains
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.predict.graph_model import GraphModel
from graphgym_mdgram.progress import Progress, silent

# Log odds above the first are squeezed, in order, to below the second. That is still under 1 when
# it is rounded to ten digits.
_SQUEEZED = 15.0, 20.0
_BLOCK_PAIRS = 2**17


def chances(log_odds: Tensor) -> Tensor:
    """In float64, and never 1."""
    (start, limit), log_odds = _SQUEEZED, log_odds.double()
    excess = (log_odds - start).relu().log1p()
    return (log_odds.clamp(max=start) + (limit - start) * excess / (1 + excess)).sigmoid()


class Scoring:
    """``graph`` is on the model's device, and so is every tensor that goes in or out."""

    def __init__(self, graph: Graph, model: GraphModel, progress: Progress = silent) -> None:
        self.graph, self.model, self.progress = graph, model, progress
        self.space = graph.space
        self.edge_keys = self.space.keys(graph.edges).sort().values
        self.known_keys = self.edge_keys
        if graph.non_links is not None:
            self.known_keys = self.space.keys(graph.known_pairs).sort().values

    @cached_property
    def by_popularity(self) -> Tensor:
        """Every target, those with most links first."""
        first = self.space.targets.start
        counts = links_received(self.graph)[first:]
        return counts.argsort(descending=True, stable=True) + first

    def scores(self, pairs: Tensor) -> Tensor:
        """1 for a known edge, 0 for a known non-link or a node with itself, else a chance."""
        allowed = self.space.allows(pairs)
        if self.graph.kind is Kind.TWO_SIDED and not allowed.all():
            raise InputError("A pair of a two-sided graph goes from the first side to the second.")
        keys = self.space.keys(pairs)
        scores = (allowed & contains(self.edge_keys, keys)).double()
        new = allowed & ~contains(self.known_keys, keys)
        scores[new] = chances(self.log_odds(keys[new], self.progress))
        return scores

    def log_odds(self, keys: Tensor, progress: Progress = silent) -> Tensor:
        """Of the new pairs with these keys. A pair that repeats is scored once."""
        if len(keys) == 0:
            return torch.zeros_like(keys, dtype=torch.float32)
        distinct, slot = keys.unique(return_inverse=True)
        blocks = distinct.split(_BLOCK_PAIRS)
        shown = progress(blocks, "Scoring pairs")
        with torch.no_grad():
            logits = torch.cat([self.model.log_odds(self.space.pairs(own)) for own in shown])
        if not logits.isfinite().all():
            raise DivergedError("The model's scores are not finite. Try fewer updates.")
        return logits[slot]
