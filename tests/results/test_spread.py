"""Both conventions, against GraphGym's aggregation and the standard library."""

import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.graphgym.utils.agg_runs import agg_dict_list

from graphgym_mdgram.results.spread import Convention, spread


@given(st.lists(st.floats(0, 100), min_size=2, max_size=10))
def test_the_conventions_are_graphgyms_and_the_samples(values):
    theirs = agg_dict_list([{"epoch": 0, "auc": value} for value in values])["auc_std"]
    assert spread(values, Convention.POPULATION) == pytest.approx(theirs, abs=1e-4)
    assert spread(values, Convention.SAMPLE) == pytest.approx(statistics.stdev(values), abs=1e-9)


def test_one_seed_has_no_sample_spread():
    assert spread([0.7], Convention.POPULATION) == 0
    assert math.isnan(spread([0.7], Convention.SAMPLE))
