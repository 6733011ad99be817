"""MD-Gram+'s network: a gated MLP on pair descriptors, and a head that Newton steps adapt."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.signals.descriptors import END, WHOLE
from graphgym_mdgram.signals.support import RIDGES, STATISTICS, Signature, for_both_ends, unordered

_PRIOR_PRECISION = 30.0
_STEP_SIZES = 6


class PairNetwork(nn.Module):
    """Rows are ``[..., P, WHOLE + 2 END]``, with any leading dimensions over tasks."""

    def __init__(self, hidden: int, gating: bool, dropout: float) -> None:
        super().__init__()
        self.gating, self.dropout = gating, dropout
        self.whole = nn.Linear(WHOLE + len(RIDGES), hidden)
        self.sum, self.difference = (nn.Linear(END, hidden, bias=False) for _ in range(2))
        self.second = nn.Linear(hidden, hidden)
        self.gate = nn.Parameter(torch.zeros(WHOLE + END, STATISTICS))
        self.code, self.film = nn.Linear(WHOLE + END, 8), nn.Linear(8, 2 * hidden)
        for parameter in self.film.parameters():
            nn.init.zeros_(parameter)
        # The head starts as the first discriminant, which needs no training.
        width = len(RIDGES) + 1 + hidden + WHOLE + 2 * END
        self.head = nn.Parameter(0.01 * torch.randn(width) + (torch.arange(width) == 0))
        self.log_precision = nn.Parameter(torch.zeros(width))

    def forward(self, rows: Tensor, signature: Signature) -> Tensor:
        """The head's inputs, which stay the same when the two ends swap."""
        rows = rows.to(self.head.dtype)
        plain, statistics = unordered(rows), signature.statistics
        contrast = (rows[..., WHOLE:-END] - rows[..., -END:]).abs()
        fisher = (plain @ statistics[..., -len(RIDGES) :] - signature.offsets) * (self.gating / 2)
        opening = torch.ones_like(statistics[..., 0])
        if self.gating:
            strength = torch.cat(
                [statistics[..., : -len(RIDGES)], statistics[..., -len(RIDGES) :].abs()], -1
            )
            opening = 2 * (self.gate * strength).sum(-1).sigmoid()
        # Dropping a descriptor for a whole task teaches the network to rely on no single one.
        opening = for_both_ends(F.dropout(opening, self.dropout, self.training))
        whole, one, other = (rows * opening[..., None, :]).split([WHOLE, END, END], dim=-1)
        common = self.whole(torch.cat([whole, fisher], dim=-1)) + self.sum(one + other)
        apart = self.difference(one - other)
        if self.gating:
            scale, shift = self.film(self.code(statistics[..., 0]).tanh())[..., None, :].chunk(
                2, -1
            )
            common, apart = torch.addcmul(shift, common, 1 + scale), apart * (1 + scale)
        hidden = F.silu(self.second(F.silu(common + apart) + F.silu(common - apart)))
        return torch.cat([fisher, torch.ones_like(hidden[..., :1]), hidden, plain, contrast], -1)

    def newton_step(self, head: Tensor, links: Tensor, others: Tensor, evidence: float) -> Tensor:
        """One step of logistic regression, under a Gaussian prior at the meta-learned head.

        Each class weighs ``evidence`` examples in all. The step is halved until it is best, so
        the objective never rises.
        """
        inputs, precision = (
            torch.cat([links, -others], -2),
            _PRIOR_PRECISION * self.log_precision.exp(),
        )
        counts = links.size(-2), others.size(-2)
        weight = torch.cat([inputs.new_full((n,), evidence / n) for n in counts])
        margin = logits(inputs, head)
        wrong = (-margin).sigmoid()
        gradient = precision * (head - self.head) - logits(inputs.mT, weight * wrong)
        with torch.no_grad():
            curvature = (inputs * (weight * (wrong * (1 - wrong) + 1e-3))[..., None]).mT @ inputs
        step = torch.linalg.solve_ex(curvature + precision.diag(), gradient).result
        with torch.no_grad():
            sizes = 0.5 ** torch.arange(_STEP_SIZES, device=head.device).to(head.dtype)[:, None]
            sizes[-1] = 0
            margins = margin[..., None, :] - sizes * logits(inputs, step)[..., None, :]
            moved = (head - self.head)[..., None, :] - sizes * step[..., None, :]
            objective = F.softplus(-margins) @ weight + moved.square() @ precision / 2
        return head - sizes[objective.argmin(-1, keepdim=True), 0] * step


def logits(inputs: Tensor, head: Tensor) -> Tensor:
    return (inputs @ head[..., None]).squeeze(-1)
