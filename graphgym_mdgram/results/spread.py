"""The spread of a figure over seeds, in the two conventions that results use."""

from collections.abc import Iterable
from enum import Enum

import numpy as np


class Convention(Enum):
    """A standard deviation of ``n`` values. The value is what is taken from ``n`` to divide by."""

    POPULATION = 0
    """GraphGym's, behind ``*_std`` in ``agg/`` and in the tables of ``agg_batch``."""

    SAMPLE = 1
    """The estimate of how far another seed would lie, in reports and in a run's summary."""

    @property
    def label(self) -> str:
        """To be shown wherever such a spread is."""
        divisor = "n - 1" if self is Convention.SAMPLE else "n"
        return f"{self.name.lower()} standard deviation over seeds (divisor {divisor})"


def spread(values: Iterable[float], convention: Convention) -> float:
    """The standard deviation. That of one value is 0 as a population, and NaN as a sample."""
    array = np.fromiter(values, float)
    if len(array) <= convention.value:
        return float("nan")
    return float(array.std(ddof=convention.value))
