"""Which signals moved a score, by integrated gradients (Sundararajan, Taly and Yan 2017)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.predict.signal_words import words_for
from graphgym_mdgram.signals.descriptors import blocks

_STEPS = 24


class Attribution:
    """Splits the gap in log odds between a pair and a typical one among ``themes``.

    Args:
        typical: Pairs ``[2, P]`` whose median signals are the point of comparison.
    """

    def __init__(self, fitted: Fitted, typical: Tensor) -> None:
        self.fitted, layout = fitted, fitted.scale.layout
        self.baseline = fitted.rows(typical).median(0).values
        words = [words_for(name) for name in layout.names]
        self.themes = list(dict.fromkeys(words))
        by_name = torch.tensor([self.themes.index(own) for own in words], device=typical.device)
        self.theme_of_column = layout.for_each_column(by_name)

    def shifts(self, pairs: Tensor) -> Tensor:
        """``[P, themes]``. A row adds up to about its pair's whole gap."""
        members = F.one_hot(self.theme_of_column, len(self.themes)).float()
        return torch.cat([self._by_column(block) @ members for block in blocks(pairs)])

    @torch.enable_grad()
    def _by_column(self, pairs: Tensor) -> Tensor:
        gap = self.fitted.rows(pairs) - self.baseline
        slopes = torch.zeros_like(gap)
        for step in range(_STEPS):
            between = (self.baseline + (step + 0.5) / _STEPS * gap).requires_grad_()
            slopes += torch.autograd.grad(self.fitted.scorer(between).sum(), between)[0]
        return gap * slopes / _STEPS
