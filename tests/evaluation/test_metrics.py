import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from graphgym_mdgram.evaluation import metrics

scores = st.lists(st.integers(0, 6), min_size=1, max_size=40).map(lambda v: torch.tensor(v) / 2)


@pytest.fixture(scope="module")
def ogb():
    sys.modules["outdated"] = None  # without it, OGB skips its version check over the network
    return pytest.importorskip("ogb.linkproppred").Evaluator


@given(scores, scores)
def test_auc_and_ap_agree_with_scikit_learn(positives, negatives):
    labels, both = [1] * len(positives) + [0] * len(negatives), torch.cat([positives, negatives])
    assert metrics.auc(positives, negatives) == pytest.approx(roc_auc_score(labels, both))
    expected = average_precision_score(labels, both)
    assert metrics.average_precision(positives, negatives) == pytest.approx(expected)


@given(positives=scores, negatives=scores)
def test_shared_negatives_agree_with_ogb(ogb, positives, negatives):
    given = {"y_pred_pos": positives, "y_pred_neg": negatives}
    assert metrics.hits(positives, negatives, 20) == pytest.approx(
        ogb("ogbl-ddi").eval(given)["hits@20"]
    )
    given["y_pred_neg"] = negatives.expand(len(positives), -1)
    expected = ogb("ogbl-citation2").eval(given)["mrr_list"].mean().item()
    assert metrics.mrr(positives, negatives) == pytest.approx(expected)


def test_negatives_of_each_edge_agree_with_ogb(ogb):
    positives, negatives = torch.randint(9, (200,)).float(), torch.randint(8, (200, 25)).float()
    expected = ogb("ogbl-citation2").eval({"y_pred_pos": positives, "y_pred_neg": negatives})
    assert metrics.mrr(positives, negatives) == pytest.approx(expected["mrr_list"].mean().item())
    assert metrics.hits(positives, negatives, 3) == pytest.approx(
        expected["hits@3_list"].mean().item()
    )
