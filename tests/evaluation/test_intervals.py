import pytest
import torch
from scipy.stats import binomtest

from graphgym_mdgram.evaluation import intervals


@pytest.mark.parametrize("successes", [0, 3, 40])
def test_a_share_gets_wilsons_interval(successes):
    expected = binomtest(successes, 40).proportion_ci(method="wilson")
    assert intervals.proportion(successes / 40, 40)[1:] == pytest.approx(expected, abs=1e-4)


def test_equal_observations_still_leave_doubt():
    ones = torch.ones(50, dtype=torch.float64)
    assert intervals.mean(ones).low < 0.95 and intervals.mean(0 * ones).high > 0.05
    assert intervals.paired_difference(ones, ones).high > 0.02


@pytest.mark.parametrize(("nodes", "rate"), [(30, 0.05), (30, 0.5), (400, 0.01), (400, 0.3)])
def test_intervals_cover_the_truth_without_being_useless(nodes, rate):
    """Most nodes score nothing, and the others anything up to 1."""
    draws = torch.rand(4, 400, nodes, dtype=torch.float64)
    first, second = (draws[0] < rate) * draws[1], (draws[2] < rate / 2) * draws[3]
    for truth, estimates in (
        (rate / 2, [intervals.mean(values) for values in first]),
        (rate / 4, list(map(intervals.paired_difference, first, second))),
    ):
        value, low, high = torch.tensor(estimates).T
        assert ((low <= truth) & (truth <= high)).float().mean() > 0.93
        assert (high - low).mean() < 2 * intervals.Z * (value.std() + 1.5 / nodes)
