"""The loops of a CPU against the tensor code of other devices, and both against closed forms."""

import pytest
import torch

from graphgym_mdgram.signals.base import row_tops
from graphgym_mdgram.signals.candidates import _sorted_rows
from graphgym_mdgram.signals.lookups import dots, listed


@pytest.fixture(params=["loops", "tensors"])
def either_device(request, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", request.param == "loops", raising=False)


def test_dots_are_filtered_inner_products(either_device):
    left, right, filters = torch.randn(5, 37), torch.randn(8, 37), torch.randn(3, 37)
    pairs = torch.cartesian_prod(torch.arange(5), torch.arange(8)).T
    expected = torch.einsum("ur,vr,fr->fuv", left, right, filters).flatten(1)
    torch.testing.assert_close(dots(left, right, pairs, filters), expected, atol=1e-4, rtol=0)


def test_listed_values_are_those_of_the_matrix(either_device):
    lists, values = torch.rand(6, 50).argsort()[:, :19], torch.rand(6, 19)
    pairs = torch.cartesian_prod(torch.arange(6), torch.arange(50)).T
    expected = torch.zeros(6, 50).scatter(1, lists, values).flatten()
    assert torch.equal(listed(lists.int(), values, pairs), expected)


def test_selecting_and_sorting_agree_with_pytorch(either_device):
    matrix, nodes = torch.randn(7, 90), torch.randint(-1, 20, (7, 90))
    assert all(map(torch.equal, row_tops(matrix, 30), matrix.topk(30)))
    assert all(map(torch.equal, _sorted_rows(nodes), nodes.sort(stable=True)))


@pytest.mark.parametrize("node", [-1, 4])
def test_a_node_past_a_table_is_refused(node):
    table, pairs = torch.ones(4, 3), torch.tensor([[node], [0]])
    with pytest.raises(IndexError):
        dots(table, table, pairs.flip(0), table)
    with pytest.raises(IndexError):
        listed(table.int(), table, pairs)
