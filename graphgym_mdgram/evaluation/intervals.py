"""95% intervals that keep a width even when every observation is the same."""

import math
from typing import NamedTuple

from torch import Tensor

Z = 1.96


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def proportion(value: float, count: float) -> Estimate:
    """Wilson's interval for a share of ``count`` independent trials."""
    pull = Z**2 / count
    centre = (value + pull / 2) / (1 + pull)
    radius = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Estimate(value, max(centre - radius, 0.0), min(centre + radius, 1.0))


def mean(values: Tensor, dependence: float = 1.0) -> Estimate:
    """The mean of values from 0 to 1, as a share of as many trials as would vary alike.

    ``dependence`` multiplies the variance.
    """
    count, value = len(values), min(values.mean().item(), 1.0)
    equivalent_trials = value * (1 - value) / _variance_of_mean(values)
    return proportion(value, max(count, equivalent_trials) / dependence)


def paired_difference(first: Tensor, second: Tensor, dependence: float = 1.0) -> Estimate:
    """The mean of ``first - second``, for values from 0 to 1."""
    differences = first - second
    value = differences.mean().item()
    radius = Z * math.sqrt(dependence * _variance_of_mean(differences))
    return Estimate(value, max(value - radius, -1.0), min(value + radius, 1.0))


def _variance_of_mean(values: Tensor) -> float:
    """It counts one more deviation of 1, because a sample may well have missed the rare ones."""
    squares = (values - values.mean()).square().sum().item()
    return (squares + 1) / len(values) ** 2
