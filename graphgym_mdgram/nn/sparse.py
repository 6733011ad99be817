"""Products with sparse matrices of any shape, with derivatives of every order."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.graph.adjacency import Csr, csr, product

GATHERED_AT_ONCE = {"cpu": 2**17, "cuda": 2**27}
"""Values gathered for inner products. On a CPU they then stay in the cache."""


class Matrix(NamedTuple):
    """A constant matrix beside its transpose, which its gradients need."""

    itself: Csr
    transposed: Csr

    def times(self, x: Tensor) -> Tensor:
        return _Product.apply(self, x) if torch.is_grad_enabled() else product(self.itself, x)


class Pattern(NamedTuple):
    """Where a matrix has entries. Its values are given in the order of ``rows`` and ``columns``.

    In place of values, ``by_row`` and ``by_column`` hold places in that order.
    """

    rows: Tensor
    columns: Tensor
    by_row: Csr
    by_column: Csr

    @classmethod
    def of(cls, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> "Pattern":
        places = torch.arange(len(rows), device=rows.device)
        by_row = csr(torch.stack([rows, columns]), places, shape[0])
        by_column = csr(torch.stack([columns, rows]), places, shape[1])
        return cls(rows, columns, by_row, by_column)

    def transpose(self) -> "Pattern":
        return Pattern(self.columns, self.rows, self.by_column, self.by_row)

    def matrix(self, values: Tensor) -> Matrix:
        return Matrix(_filled(self.by_row, values), _filled(self.by_column, values))

    def times(self, values: Tensor, x: Tensor) -> Tensor:
        """The product of the matrix with ``x``, differentiable in its ``values`` too."""
        return _LearnedProduct.apply(self, values, x)

    def inner_products(self, left: Tensor, right: Tensor) -> Tensor:
        """``left @ right.T`` at the entries."""
        return _InnerProducts.apply(self, left, right)


def _filled(places: Csr, values: Tensor) -> Csr:
    return places._replace(values=values.detach().index_select(0, places.values))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Matrix, x: Tensor) -> Tensor:
        ctx.transposed = Matrix(matrix.transposed, matrix.itself)
        return product(matrix.itself, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.transposed.times(grad)


class _LearnedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, values: Tensor, x: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(values, x)
        return product(_filled(pattern.by_row, values), x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        values, x = ctx.saved_tensors
        pattern = ctx.pattern
        return None, pattern.inner_products(grad, x), pattern.transpose().times(values, grad)


class _InnerProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        budget = GATHERED_AT_ONCE.get(left.device.type, GATHERED_AT_ONCE["cpu"])
        step = max(1, budget // left.size(1))
        blocks = zip(pattern.rows.split(step), pattern.columns.split(step), strict=True)
        return torch.cat(
            [left.index_select(0, i).mul_(right.index_select(0, j)).sum(1) for i, j in blocks]
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        return None, ctx.pattern.times(grad, right), ctx.pattern.transpose().times(grad, left)
