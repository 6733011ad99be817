"""MD-Gram+'s network: an MLP on a pair's signals, which a graph's signature gates."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.signals.layout import Layout
from graphgym_mdgram.signals.scale import RIDGES, STATISTICS, Signature

_CODE_WIDTH = 8
_PRIOR_PRECISION = 30.0
_DISCRIMINANTS = len(RIDGES)


@dataclass(frozen=True)
class PairScorer:
    r"""The network for one graph: its own signals alone, with the gates folded into the weights.

    With :math:`c` a linear map of the pair's signals and its ends' sum, and :math:`a` one of its
    ends' difference, the first layer is :math:`\sigma(c + a) + \sigma(c - a)` for an unordered
    pair, which no swap of the ends changes, and :math:`2 \sigma(c + a)` for an ordered one. The
    head reads the second layer, the two discriminants and the signals themselves.
    """

    layout: Layout
    ordered: bool
    fisher: Tensor
    fisher_offsets: Tensor
    weights: dict[str, Tensor]  # what an update may change
    prior_precision: Tensor  # of the head

    def __call__(self, rows: Tensor) -> Tensor:
        """Logits ``[...]`` of scaled rows ``[..., layout.width]``: :meth:`head_inputs` by the head.

        The linear parts are folded into weights of the rows themselves, which are never copied.
        """
        rows, hidden = rows.to(self.fisher.dtype), len(self.weights["second"])
        sizes = [_DISCRIMINANTS, 1, hidden, len(self.fisher), len(self.layout.end)]
        of_discriminants, constant, of_second, of_pooled, of_gap = self.weights["head"].split(sizes)
        direct = self.layout.for_each_column(of_pooled + self.fisher @ of_discriminants)
        gap = self._gap(rows)
        logits = self._second_layer(rows, gap) @ of_second + rows @ direct
        logits = logits + (gap if self.ordered else gap.abs()) @ of_gap
        return logits + (constant[0] - self.fisher_offsets @ of_discriminants)

    def head_inputs(self, rows: Tensor) -> Tensor:
        rows = rows.to(self.fisher.dtype)
        pooled, gap = self.layout.pooled(rows), self._gap(rows)
        discriminants, second = (
            pooled @ self.fisher - self.fisher_offsets,
            self._second_layer(rows, gap),
        )
        parts = discriminants, torch.ones_like(second[..., :1]), second, pooled
        return torch.cat([*parts, gap if self.ordered else gap.abs()], dim=-1)

    def _gap(self, rows: Tensor) -> Tensor:
        _, source, target = self.layout.split(rows)
        return source - target

    def _second_layer(self, rows: Tensor, gap: Tensor) -> Tensor:
        weights = self.weights
        common = weights["common"] + weights["discriminants"] @ self.fisher.T
        bias = weights["common_bias"] - weights["discriminants"] @ self.fisher_offsets
        if self.ordered:
            pair, end = common.tensor_split([len(self.layout.pair)], dim=1)
            joined = torch.cat([pair, end + weights["apart"], end - weights["apart"]], dim=1)
            first, onward = F.silu(F.linear(rows, joined, bias)), 2 * weights["second"]
        else:
            both = F.linear(self.layout.pooled(rows), common, bias)
            apart = F.linear(gap, weights["apart"])
            first, onward = F.silu(both + apart) + F.silu(both - apart), weights["second"]
        return F.silu(F.linear(first, onward, weights["second_bias"]))

    def with_weights(self, **weights: Tensor) -> "PairScorer":
        return replace(self, weights=self.weights | weights)


class PairNetwork(nn.Module):
    """The meta-learned weights of every signal in ``layout``."""

    def __init__(self, layout: Layout, hidden: int, gating: bool) -> None:
        super().__init__()
        self.layout, self.hidden, self.gating = layout, hidden, gating
        self.whole = nn.Linear(len(layout.pair) + _DISCRIMINANTS, hidden)
        self.sum = nn.Linear(len(layout.end), hidden, bias=False)
        self.difference = nn.Linear(len(layout.end), hidden, bias=False)
        self.second = nn.Linear(hidden, hidden)
        self.gate = nn.Parameter(torch.zeros(len(layout.names), STATISTICS))
        self.code = nn.Linear(len(layout.names), _CODE_WIDTH)
        self.film = nn.Linear(_CODE_WIDTH, 2 * hidden)
        for parameter in self.film.parameters():
            nn.init.zeros_(parameter)
        head = 0.01 * torch.randn(_DISCRIMINANTS + 1 + hidden + layout.width)
        head[0] += 1  # it starts as the first discriminant, which needs no training
        self.head = nn.Parameter(head)
        # Meta-training leaves this at zero, but models of format 1 have learned it.
        self.log_precision = nn.Parameter(torch.zeros_like(head))

    def specialise(
        self, layout: Layout, signature: Signature, ordered: bool, trust: Tensor | float = 1.0
    ) -> PairScorer:
        """For a graph that has the signals in ``layout``. ``trust`` scales each on its way in."""
        by_name, by_end, in_head = self._places(layout)
        whole, discriminants = self.whole.weight.split([len(self.layout.pair), _DISCRIMINANTS], 1)
        opening = torch.ones_like(signature.mean_gap) * trust
        scale, shift = self.whole.bias.new_ones(self.hidden, 1), 0
        if self.gating:
            opening = opening * 2 * (self.gate[by_name] * signature.statistics()).sum(1).sigmoid()
            code = F.linear(signature.mean_gap, self.code.weight[:, by_name], self.code.bias)
            change, shift = self.film(code.tanh()).chunk(2)
            scale = scale + change[:, None]
        weights = {
            "common": scale * torch.cat([whole, self.sum.weight], dim=1)[:, by_name] * opening,
            "common_bias": scale[:, 0] * self.whole.bias + shift,
            "discriminants": scale * discriminants,
            "apart": scale * self.difference.weight[:, by_end] * opening[len(layout.pair) :],
            "second": self.second.weight,
            "second_bias": self.second.bias,
            "head": self.head[in_head],
        }
        strength = 0.5 if self.gating else 0.0
        fisher = strength * signature.fisher, strength * signature.fisher_offsets
        precision = _PRIOR_PRECISION * self.log_precision[in_head].exp()
        return PairScorer(layout, ordered, *fisher, weights, precision)

    def _places(self, layout: Layout) -> tuple[Tensor, ...]:
        """Where ``layout``'s signals are among all names, among all ends, and in the head."""
        place = {name: number for number, name in enumerate(self.layout.names)}
        by_name = [place[name] for name in layout.names]
        by_end = [place[name] - len(self.layout.pair) for name in layout.end]
        start = _DISCRIMINANTS + 1 + self.hidden
        in_head = [*range(start), *(start + at for at in by_name)]
        in_head += [start + len(place) + at for at in by_end]
        device = self.head.device
        return tuple(torch.tensor(at, device=device).long() for at in (by_name, by_end, in_head))
