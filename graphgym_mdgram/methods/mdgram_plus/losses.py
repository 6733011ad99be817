"""The loss of a batch of examples, for meta-training and for adapting alike."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.examples import Examples, Lists
from graphgym_mdgram.nn.pair_network import PairScorer

_CHANCE_WEIGHT = 0.5
_DAMPING = 0.5
_EXCLUDED = -1e4


class Loss(NamedTuple):
    total: Tensor
    pair_logits: Tensor  # of the links, and then of the random pairs


def batch_loss(scorer: PairScorer, batch: Examples) -> Loss:
    """On links against as many random pairs and, if there are lists, on their order and chances."""
    pair_logits = scorer(torch.cat([batch.links, batch.others])) + batch.pair_offset
    links, others = pair_logits.chunk(2)
    total = F.softplus(-links).mean() + F.softplus(others).mean()
    if batch.lists is not None:
        log_odds = scorer(batch.lists.rows) + batch.list_odds
        total = total + order_loss(log_odds, batch.lists)
        total = total + _CHANCE_WEIGHT * chance_loss(log_odds, batch.lists)
    return Loss(total, pair_logits)


def order_loss(logits: Tensor, lists: Lists) -> Tensor:
    """Listwise: the softmax loss of each hidden edge against the misses in its list.

    Every source's list counts in a mean NDCG, so a list with many hidden edges is damped.
    """
    misses = logits.masked_fill(lists.hits | ~lists.filled, _EXCLUDED).logsumexp(1, keepdim=True)
    weights = lists.hits / lists.hits.sum(1, keepdim=True).clamp(min=1).to(logits.dtype) ** _DAMPING
    return (weights * F.softplus(misses - logits)).sum() / weights.sum().clamp(min=1)


def chance_loss(log_odds: Tensor, lists: Lists) -> Tensor:
    """The logistic loss on every candidate, for each hidden edge. It is least at true chances."""
    weights = lists.stands_for[:, None] * lists.filled
    losses = F.softplus(torch.where(lists.hits, -log_odds, log_odds))
    return (weights * losses).sum() / (weights * lists.hits).sum().clamp(min=weights.max())
