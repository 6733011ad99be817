"""Every seed counts once, and runs are compared on the seeds that they share."""

import numpy as np
import pytest

from tests.report.experiments import experiment, tables_of


@pytest.mark.parametrize("seeds", [("0", "1", "2"), ("12", "01"), ("012", "012")])
def test_runs_that_differ_in_their_seed_alone_are_one_experiment(tmp_path, seeds):
    whole = experiment("ncn", 0.8, 0.8)
    parts = [experiment("ncn", 0.8, 0.8, {"seed": int(own[0])}, seeds=own) for own in seeds]
    for part in parts:
        part.rows = {seed: whole.rows[seed] for seed in part.rows}
    (record,) = tables_of(tmp_path, *parts)["auc"].records
    figures = [100 * row["auc"] for row in whole.rows.values()]
    assert (record["seeds"], record["planned_seeds"]) == (3, 3)
    assert record["mean"] == pytest.approx(np.mean(figures))
    assert record["std"] == pytest.approx(np.std(figures, ddof=1))


def test_a_rival_gains_nothing_from_lacking_a_hard_seed(tmp_path):
    subject = experiment("mdgram_plus", 0.9, 0.9, fields={"mrr_final": 0.6})
    weaker = experiment("vgae", 0.7, 0.7, seeds="0", fields={"mrr_final": 0.4})
    stronger = experiment("ncn", 0.8, 0.8, fields={"mrr_final": 0.1})
    stronger.rows["0"]["mrr_final"] = 0.5
    (record,) = tables_of(tmp_path, subject, weaker, stronger)["paired_mrr_final"].records
    assert record["rival"] == "NCN"
