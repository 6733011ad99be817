"""The encoders that bring features to a fixed width."""

import pytest
import torch
import torch.nn.functional as F

from graphgym_mdgram.nn import autoencoder
from graphgym_mdgram.nn.autoencoder import ENCODERS
from graphgym_mdgram.nn.transform import UnitCloud
from tests.helpers import small_graph


def lost(x, codes):
    """The squared error of the best affine decoder."""
    codes = F.pad(codes, (0, 1), value=1)
    return (x - codes @ torch.linalg.pinv(codes, rtol=1e-5) @ x).square().sum().item()


def encode(name, x, width):
    torch.manual_seed(0)
    return ENCODERS[name](x, width)(x)


def test_the_linear_code_is_lossless_when_wide_and_optimal_when_narrow():
    x = small_graph().x
    assert lost(x, encode("linear_scaled", x, 16)) < 1e-4
    best = torch.linalg.svdvals(x)[4:].square().sum().item()
    assert lost(x, encode("linear_scaled", x, 4)) == pytest.approx(best, rel=1e-3)


def test_training_brings_the_relu_code_near_the_linear_optimum(monkeypatch):
    x = small_graph().x
    with torch.no_grad():  # as under Lightning's test loop
        trained = lost(x, encode("relu", x, 4))
    monkeypatch.setattr(autoencoder, "TRAINING_STEPS", 0)
    untrained = lost(x, encode("relu", x, 4))
    best = torch.linalg.svdvals(x)[4:].square().sum().item()
    assert trained - best < (untrained - best) / 2


def test_the_two_relu_codes_differ_only_by_centring_and_scaling():
    x = small_graph().x
    plain, scaled = encode("relu", x, 16), encode("relu_scaled", x, 16)
    assert plain.min() == 0 and plain.mean() > 0
    assert torch.equal(UnitCloud()(plain), scaled)
    assert not plain.requires_grad
