"""The loss of a batch of examples, for meta-training and for adapting alike."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.examples import Examples, Lists
from graphgym_mdgram.nn.pair_network import PairScorer

_PAIR_WEIGHT = 1.0
_ORDER_WEIGHT = 1.0
_CHANCE_WEIGHT = 0.5
_HITS_POWER = 0.5
_EXCLUDED = -1e4


class Loss(NamedTuple):
    total: Tensor
    pair_logits: Tensor  # of the links, and then of as many random pairs


def batch_loss(
    scorer: PairScorer,
    examples: Examples,
    num_edges: int,
    num_lists: int,
    generator: torch.Generator | None,
) -> Loss:
    """On ``num_edges`` links against as many random pairs, and on ``num_lists`` lists."""

    def draw(size: int, count: int) -> Tensor:
        return torch.randint(size, (count,), device=examples.links.device, generator=generator)

    rows = [pool[draw(len(pool), num_edges)] for pool in (examples.links, examples.others)]
    lists = examples.lists and examples.lists.take(draw(len(examples.lists), num_lists))
    if lists:
        rows.append(lists.rows.flatten(0, 1))
    pairs, listed = scorer(torch.cat(rows)).tensor_split([2 * num_edges])
    links, others = (pairs + examples.list_odds - examples.pair_odds).chunk(2)
    total = _PAIR_WEIGHT * (F.softplus(-links).mean() + F.softplus(others).mean())
    if lists:
        log_odds = listed.view_as(lists.hits) + examples.list_odds
        total = total + _ORDER_WEIGHT * order_loss(log_odds, lists)
        total = total + _CHANCE_WEIGHT * chance_loss(log_odds, lists)
    return Loss(total, pairs)


def order_loss(logits: Tensor, lists: Lists) -> Tensor:
    """Listwise: the softmax loss of each hidden edge against the misses in its list.

    Every source's list counts in a mean NDCG, so a list with many hidden edges is damped.
    """
    misses = logits.masked_fill(lists.hits | ~lists.filled, _EXCLUDED).logsumexp(1, keepdim=True)
    weights = (
        lists.hits / lists.hits.sum(1, keepdim=True).clamp(min=1).to(logits.dtype) ** _HITS_POWER
    )
    return (weights * F.softplus(misses - logits)).sum() / weights.sum().clamp(min=1)


def chance_loss(log_odds: Tensor, lists: Lists) -> Tensor:
    """The logistic loss on every candidate, for each hidden edge. It is least at true chances."""
    weights = lists.stands_for[:, None] * lists.filled
    losses = F.softplus(torch.where(lists.hits, -log_odds, log_odds))
    return (weights * losses).sum() / (weights * lists.hits).sum().clamp(min=weights.max())
