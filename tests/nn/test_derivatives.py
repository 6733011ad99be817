"""The hand-written derivatives, against finite differences and against plain PyTorch."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import gradcheck, gradgradcheck
from torch.distributions import Normal, kl_divergence
from torch.utils.flop_counter import FlopCounterMode

from graphgym_mdgram.nn.linear import affine
from graphgym_mdgram.nn.variational import draw_codes, inner_products


def tensor(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def differentiates_twice(function, *inputs):
    return gradcheck(function, inputs) and gradgradcheck(function, inputs)


def test_the_linear_map():
    x, weight, bias = tensor(2, 5, 3), tensor(2, 3, 4), tensor(2, 1, 4)
    torch.testing.assert_close(affine(x, weight, bias), x @ weight + bias)
    assert differentiates_twice(affine, x, weight, bias)


def test_the_inputs_gradient_is_skipped_unless_asked_for():
    x, weight = tensor(2, 5, 3), tensor(2, 3, 4)
    with FlopCounterMode(display=False) as counter:
        torch.autograd.grad(affine(x, weight).sum(), weight)
    assert counter.get_total_flops() == 2 * (2 * 2 * 5 * 3 * 4)


@pytest.mark.parametrize("outputs", [slice(0, 1), slice(1, 2), slice(0, 2)])
def test_the_draw_and_its_kl_term(outputs):
    h, noise, weight = tensor(2, 4, 6), tensor(2, 4, 3).detach(), tensor(2, 4, 1).detach()
    mu, std = h[..., :3], h[..., 3:].exp()
    expected = mu + std * noise, (weight * kl_divergence(Normal(mu, std), Normal(0, 1))).sum()
    torch.testing.assert_close(draw_codes(h, noise, weight), expected)
    assert differentiates_twice(lambda h: draw_codes(h, noise, weight)[outputs], h)


def test_a_loss_and_its_own_gradient_differentiate_together():
    h, noise, weight = tensor(2, 4, 6), tensor(2, 4, 3).detach(), tensor(2, 4, 1).detach()
    pairs = torch.randint(4, (2, 2, 5))

    def penalised(h):
        z, kl = draw_codes(h, noise, weight)
        loss = inner_products(z, pairs).sin().sum() + kl.square()
        return loss + torch.autograd.grad(loss, h, create_graph=True)[0].square().sum()

    assert gradcheck(penalised, (0.3 * h,))


def test_a_closed_form_refuses_what_it_would_get_wrong():
    z = tensor(1, 3, 2)
    total = inner_products(z, torch.tensor([[[0]], [[1]]])).square().sum()
    (grad,) = torch.autograd.grad(total, z, create_graph=True)
    with pytest.raises(RuntimeError, match="once"):  # a second gradient
        torch.autograd.grad(total, z, create_graph=True)
    with pytest.raises(RuntimeError, match="once"):  # a third order
        torch.autograd.grad(grad.square().sum(), z, create_graph=True)


def test_a_huge_deviation_stays_finite_and_is_pulled_down():
    h = torch.tensor([[[0.0, 1000.0]]], requires_grad=True)
    z, kl = draw_codes(h, torch.ones(1, 1, 1), torch.ones(1, 1, 1))
    assert z.isfinite().all()
    assert 0 < torch.autograd.grad(kl, h)[0][0, 0, 1] < torch.inf


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=5))
def test_inner_products_with_repeated_pairs_and_loops(chosen):
    z, first = tensor(2, 4, 2), torch.tensor(chosen).T
    pairs = torch.stack([first, 3 - first], dim=1)
    expected = [(own @ own.T)[u, v] for own, u, v in zip(z, *pairs, strict=True)]
    torch.testing.assert_close(inner_products(z, pairs), torch.stack(expected))
    assert gradgradcheck(lambda z: inner_products(z, pairs), z, fast_mode=True)
    assert gradcheck(lambda z: inner_products(z, pairs), z, fast_mode=True)
