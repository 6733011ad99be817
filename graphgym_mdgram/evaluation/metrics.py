"""Ranking metrics, computed on the scores' device.

``negatives`` are shared by all positives (``[Q]``), or belong to one each (``[P, K]``). Ties are
handled as by scikit-learn for AUC and AP, and as by OGB for Hits@K and MRR.
"""

import torch
from torch import Tensor


def _rivals(positives: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
    """For each positive, how many of its negatives score higher, and how many at least as high."""
    ordered, values = negatives.sort().values, positives.contiguous()
    if negatives.dim() > positives.dim():
        values = values[:, None]
    count = negatives.size(-1)
    higher = count - torch.searchsorted(ordered, values, right=True).flatten()
    return higher.double(), (count - torch.searchsorted(ordered, values).flatten()).double()


def auc(positives: Tensor, negatives: Tensor) -> Tensor:
    higher, at_least = _rivals(positives, negatives)
    return 1 - (higher + at_least).mean() / (2 * negatives.size(-1))


def mean_auc(logits: Tensor) -> Tensor:
    """The mean AUC of the rows of ``[T, 2M]``, each ``M`` positives and then ``M`` negatives."""
    positives, negatives = logits.detach().chunk(2, dim=1)
    return auc(positives, negatives).to(logits.dtype)


def average_precision(positives: Tensor, negatives: Tensor) -> Tensor:
    true, false = _rivals(positives, positives)[1], _rivals(positives, negatives.flatten())[1]
    return (true / (true + false)).mean()


def hits(positives: Tensor, negatives: Tensor, k: int) -> Tensor:
    """With shared negatives a tie counts against the positive; with its own, half of them do."""
    higher, at_least = _rivals(positives, negatives)
    ahead = at_least if negatives.dim() == 1 else (higher + at_least) / 2
    return (ahead + 1 <= k).double().mean()


def mrr(positives: Tensor, negatives: Tensor) -> Tensor:
    higher, at_least = _rivals(positives, negatives)
    return (1 / (1 + (higher + at_least) / 2)).mean()


def all_metrics(positives: Tensor, negatives: Tensor, k: int) -> dict[str, Tensor]:
    return {
        "auc": auc(positives, negatives),
        "ap": average_precision(positives, negatives),
        "hits": hits(positives, negatives, k),
        "mrr": mrr(positives, negatives),
    }
