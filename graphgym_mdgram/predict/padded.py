"""Lists of nodes as the rows of a tensor, padded with ``NOBODY``."""

from torch import Tensor

from graphgym_mdgram.signals.base import NOBODY


def gaps_last(lists: Tensor) -> Tensor:
    """Each row's nodes in their order, and then its padding."""
    return lists.gather(1, (lists == NOBODY).byte().argsort(stable=True))
