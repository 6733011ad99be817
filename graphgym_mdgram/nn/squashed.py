r"""DCNN's map :math:`\sigma(x \odot s) W`, with two orders of derivatives in closed form.

Its input holds every hop, so it is several times as wide as its output. Autograd would pass over
it some twenty times an inner step. Here each block of nodes goes through all those passes while it
is in the cache. Nothing else as wide is kept, since computing it again is as quick as fetching it.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from graphgym_mdgram.nn.closed_form import ClosedForm

BLOCK_ENTRIES = 2**19
"""Of the input, on a CPU. Other devices take the whole batch at once."""


def squashed_product(x: Tensor, scale: Tensor, weight: Tensor) -> Tensor:
    """``sigmoid(x [T, N, A] * scale [T, 1, A]) @ weight [T, A, B]``."""
    return _Product()(x, scale, weight)[0]


class _Product(ClosedForm):
    """With ``z = x * scale`` and ``h = sigmoid(z)``, whose slope is ``h (1 - h)``."""

    def value(self, x: Tensor, scale: Tensor, weight: Tensor) -> tuple[Tensor]:
        self.x, self.scale, self.weight = x, scale, weight
        return (torch.cat([h @ weight for _, _, h in self._blocks()], dim=1),)

    def gradient(self, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        self.grad = grad
        to_x, to_scale, to_weight = self._totals()
        for nodes, x, h in self._blocks():
            to_weight.mT.baddbmm_(grad[:, nodes].mT, h)
            slope = h.addcmul_(h, h, value=-1)
            to_z = (grad[:, nodes] @ self.weight.mT).mul_(slope)
            torch.mul(to_z, self.scale, out=to_x[:, nodes])
            to_scale += to_z.mul_(x).sum(1, keepdim=True)
        return to_x, to_scale, to_weight

    def value_change(
        self, _: object, along_x: Tensor | None, scale: Tensor | None, weight: Tensor | None
    ) -> tuple[Tensor]:
        self.along_x = along_x
        self.along_scale = torch.zeros_like(self.scale) if scale is None else scale
        self.along_weight = torch.zeros_like(self.weight) if weight is None else weight
        self.through_h = self._weight_total()
        changes = []
        for nodes, x, h in self._blocks():
            change = h @ self.along_weight
            along_h = self._along_z(nodes, x).mul_(h.addcmul_(h, h, value=-1))
            changes.append(change.baddbmm_(along_h, self.weight))
            self.through_h.mT.baddbmm_(self.grad[:, nodes].mT, along_h)
        return (torch.cat(changes, dim=1),)

    def gradient_change(self, change: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        change = torch.zeros_like(self.grad) if change is None else change
        of_x, of_scale, of_weight = self._totals()
        for nodes, x, h in self._blocks():
            grad = self.grad[:, nodes]
            of_weight.mT.baddbmm_(change[:, nodes].mT, h)
            to_h = grad @ self.weight.mT
            # The slope's own slope is slope * (1 - 2 h).
            of_z = self._along_z(nodes, x).mul_(to_h)
            of_z.addcmul_(of_z, h, value=-2)
            of_z.baddbmm_(change[:, nodes], self.weight.mT).baddbmm_(grad, self.along_weight.mT)
            slope = h.addcmul_(h, h, value=-1)
            of_z, to_z = of_z.mul_(slope), to_h.mul_(slope)
            torch.mul(of_z, self.scale, out=of_x[:, nodes]).addcmul_(to_z, self.along_scale)
            of_z *= x
            if self.along_x is not None:
                of_z.addcmul_(to_z, self.along_x[:, nodes])
            of_scale += of_z.sum(1, keepdim=True)
        return of_x, of_scale, of_weight + self.through_h

    def _along_z(self, nodes: slice, x: Tensor) -> Tensor:
        along = x * self.along_scale
        return along if self.along_x is None else along.addcmul_(self.along_x[:, nodes], self.scale)

    def _totals(self) -> tuple[Tensor, Tensor, Tensor]:
        return (
            self.x.new_empty(self.x.shape),
            self.x.new_zeros(self.scale.shape),
            self._weight_total(),
        )

    def _weight_total(self) -> Tensor:
        """Zeros that lie transposed, which is the quicker way round for a sum over nodes."""
        return self.x.new_zeros(self.weight.mT.shape).mT

    def _blocks(self) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some nodes of every task, with their ``x`` and ``h``."""
        tasks, count, width = self.x.shape
        step = max(1, BLOCK_ENTRIES // (tasks * width)) if self.x.is_cpu else count
        for start in range(0, count, step):
            nodes = slice(start, start + step)
            x = self.x[:, nodes]
            yield nodes, x, (x * self.scale).sigmoid_()
