"""From the network's logit to the chance of a link."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

MISSING_SHARE = 0.1
"""A chance holds for a graph that lacks this share of its links, or of its events."""

_SHARPEST = 4.0
_STEPS_TO_ADAPT = 30
_TINY = 1e-300


@dataclass(frozen=True)
class Chances:
    r"""With :math:`o` the odds of a hidden edge, the chance is :math:`o / (1 + o^k)^{1/k}`.

    For :math:`k = 1` that is the usual one. But among a graph's own examples, the links that it
    lacks count as non-links, so even a certain link is a hidden edge only half the time. Undoing
    that makes the *odds* of a hidden edge the *chance* of a missing link, which a larger ``k``
    approaches while staying below 1.

    Attributes:
        offset: Turns a logit into :math:`\log o`.
        sharpness: :math:`k`.
    """

    offset: float
    sharpness: float = 1.0

    def after(self, steps: int) -> "Chances":
        """For a scorer that has learned from a graph's own hidden edges for so many steps."""
        return Chances(self.offset, 1 + (_SHARPEST - 1) * min(steps / _STEPS_TO_ADAPT, 1))

    def log_odds(self, logits: Tensor) -> Tensor:
        logits = logits + self.offset
        if self.sharpness == 1:
            return logits
        log_chance = F.logsigmoid(self.sharpness * logits.double()) / self.sharpness
        return (log_chance - (-log_chance.expm1()).clamp(min=_TINY).log()).float()
