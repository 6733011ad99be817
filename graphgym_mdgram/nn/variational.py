"""The VGAE's draw of codes, its KL term and its decoder, with their derivatives in closed form."""

import torch
from torch import Tensor

from graphgym_mdgram.graph.pairs import rows
from graphgym_mdgram.nn.batch import flat_pairs
from graphgym_mdgram.nn.closed_form import ClosedForm

MAX_LOG_STD = 10.0
"""Above this the deviation stays at the bound, where the KL term still pulls it down."""


class _Draw(ClosedForm):
    """A node's KL term has the slopes ``mu`` and ``excess``, which is the variance less one."""

    def __init__(self, noise: Tensor, weight: Tensor) -> None:
        self.noise = noise
        self.weight = weight

    def value(self, h: Tensor) -> tuple[Tensor, Tensor]:
        mu, log_std = h.chunk(2, dim=-1)
        log_std = log_std.clamp(max=MAX_LOG_STD)
        std = log_std.exp()
        self.spread = std * self.noise
        self.z = mu + self.spread
        self.excess = torch.addcmul(h.new_full((), -1), std, std, out=std)
        terms = torch.add(self.excess, log_std, alpha=-2, out=log_std).addcmul_(mu, mu)
        return self.z, (self.weight.mT @ terms).sum() / 2

    def gradient(self, to_z: Tensor | None, to_kl: Tensor | None) -> tuple[Tensor]:
        self.to_z = torch.zeros_like(self.z) if to_z is None else to_z
        self.pull = self.weight * (0 if to_kl is None else to_kl)
        grad, to_mu, to_log_std = self._halves()
        torch.addcmul(self.to_z, self.pull, self.z - self.spread, out=to_mu)
        torch.addcmul(self.to_z * self.spread, self.pull, self.excess, out=to_log_std)
        return (grad,)

    def value_change(self, wanted: tuple[bool, ...], along: Tensor) -> tuple[Tensor, Tensor | None]:
        self.along = along_mu, along_log_std = along.chunk(2, dim=-1)
        of_kl = None
        if wanted[1]:
            terms = along_mu * (self.z - self.spread) + along_log_std * self.excess
            of_kl = (self.weight * terms).sum()
        return torch.addcmul(along_mu, along_log_std, self.spread), of_kl

    def gradient_change(self, of_z: Tensor | None, of_kl: Tensor | None) -> tuple[Tensor]:
        along_mu, along_log_std = self.along
        of_z = torch.zeros_like(self.z) if of_z is None else of_z
        change, of_mu, of_log_std = self._halves()
        torch.addcmul(of_z, self.pull, along_mu, out=of_mu)
        by_draw = torch.addcmul(of_z, self.to_z, along_log_std).mul_(self.spread)
        by_variance = torch.addcmul(along_log_std, along_log_std, self.excess)
        torch.addcmul(by_draw, self.pull, by_variance, value=2, out=of_log_std)
        return (change if of_kl is None else change + self.gradient(None, of_kl)[0],)

    def _halves(self) -> tuple[Tensor, ...]:
        """An empty tensor in the shape of ``h``, and its two halves."""
        whole = self.z.new_empty(*self.z.shape[:-1], 2 * self.z.size(-1))
        return whole, *whole.chunk(2, dim=-1)


def draw_codes(h: Tensor, noise: Tensor, weight: Tensor) -> tuple[Tensor, ...]:
    """``mu + std * noise``, and the nodes' KL terms added with ``weight [T, N, 1]``.

    ``h [T, N, 2C]`` is mu beside the log deviation.
    """
    return _Draw(noise, weight)(h)


class _InnerProducts(ClosedForm):
    def __init__(self, pairs: Tensor) -> None:
        self.pairs = pairs

    def value(self, z: Tensor) -> tuple[Tensor]:
        self.z = z
        self.flat = flat_pairs(z, self.pairs)
        return (torch.linalg.vecdot(*self._ends(z)),)

    def gradient(self, to_products: Tensor) -> tuple[Tensor]:
        self.weights = to_products[..., None]
        return (self._to_partners(self._ends(self.z).mul_(self.weights)),)

    def value_change(self, wanted: tuple[bool, ...], along: Tensor) -> tuple[Tensor]:
        self.ends, self.moves = self._ends(self.z), self._ends(along)
        return ((self.moves[0] * self.ends[1]).addcmul_(self.moves[1], self.ends[0]).sum(-1),)

    def gradient_change(self, change: Tensor | None) -> tuple[Tensor]:
        sent = self.moves.mul_(self.weights)
        if change is not None:
            sent.addcmul_(self.ends, change[..., None])
        return (self._to_partners(sent),)

    def _ends(self, table: Tensor) -> Tensor:
        return rows(table.flatten(0, 1), self.flat).unflatten(1, self.pairs.shape[1:])

    def _to_partners(self, sent: Tensor) -> Tensor:
        """Each node's sum of what the other ends of its pairs send."""
        total = self.z.new_zeros(self.z.shape)
        total.flatten(0, 1).index_add_(0, self.flat.flip(0).flatten(), sent.flatten(0, 2))
        return total


def inner_products(z: Tensor, pairs: Tensor) -> Tensor:
    """``[T, M]``: the inner products of the rows of ``z [T, N, C]`` at ``pairs [2, T, M]``."""
    return _InnerProducts(pairs)(z)[0]
