"""Maps whose first two derivatives are written out, and their place in autograd.

An inner step of second-order MAML visits a map four times (Pearlmutter 1994): for its value and its
gradient, and in the outer backward pass for how each of those changes when the inputs move.
Autograd would find the gradient's change in two parts, and pass over memory for each.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class ClosedForm:
    """One use of a map. Each method keeps on ``self`` the tensors that later ones need.

    Among a method's arguments, those that are zero may be ``None``, but never all of them. In
    :meth:`gradient_change` all may be. A use allows one gradient with ``create_graph``.
    """

    link: Tensor
    """From the value's node to the gradient's, so that the backward pass visits them in turn."""

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return _Value.apply(self, *inputs)[1:]

    def value(self, *inputs: Any) -> tuple[Tensor, ...]:
        raise NotImplementedError

    def gradient(self, *to_outputs: Any) -> tuple[Tensor, ...]:
        """The inputs' gradients."""
        raise NotImplementedError

    def value_change(self, wanted: tuple[bool, ...], *along: Any) -> tuple[Tensor | None, ...]:
        """How the outputs change when the inputs move ``along``. Only the ``wanted`` count."""
        raise NotImplementedError

    def gradient_change(self, *changes: Any) -> tuple[Tensor, ...]:
        """How the inputs' gradients change on that move, given the changes of ``to_outputs``."""
        raise NotImplementedError


def _keep(ctx: Any, form: ClosedForm) -> None:
    """Autograd holds the form's tensors, and so frees them as soon as it has passed."""
    ctx.kind, ctx.names = type(form), list(vars(form))
    ctx.save_for_backward(*vars(form).values())
    ctx.set_materialize_grads(False)


def _kept(ctx: Any) -> ClosedForm:
    form = object.__new__(ctx.kind)
    vars(form).update(zip(ctx.names, ctx.saved_tensors, strict=True))
    return form


class _Value(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, form: ClosedForm, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = form.value(*inputs)
        form.link = inputs[0].new_zeros(())
        _keep(ctx, form)
        ctx.linked = False
        return form.link, *outputs

    @staticmethod
    def backward(ctx: Any, to_link: Tensor | None, *grads: Tensor | None) -> Any:
        if to_link is None and all(grad is None for grad in grads):
            return (None,) * len(ctx.needs_input_grad)
        if torch.is_grad_enabled():
            if ctx.linked:
                raise RuntimeError(
                    f"{ctx.kind.__name__} can be differentiated with `create_graph` once."
                )
            ctx.linked = True
            form = _kept(ctx)
            return None, *_Gradient.apply(ctx, form, form.link, *grads)
        if to_link is None:
            return None, *_kept(ctx).gradient(*grads)
        moved, ctx.moved = ctx.moved, None
        return None, *moved.gradient_change(*grads)


class _Gradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Any, form: ClosedForm, _: Tensor, *grads: Tensor | None) -> Any:
        to_inputs = form.gradient(*grads)
        _keep(ctx, form)
        ctx.value = value
        return to_inputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *along: Tensor | None) -> Any:
        if all(move is None for move in along):
            return (None,) * len(ctx.needs_input_grad)
        moved = ctx.value.moved = _kept(ctx)
        wanted = ctx.needs_input_grad[3:]
        changes = zip(moved.value_change(wanted, *along), wanted, strict=True)
        return None, None, moved.link, *(change if asked else None for change, asked in changes)
