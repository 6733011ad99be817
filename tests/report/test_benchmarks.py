"""Benchmarks are columns of their own, each under its own metric."""

import pytest

from graphgym_mdgram.report.page import write_report
from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.report.tables import sheets
from tests.helpers import rows
from tests.report.experiments import experiment, first_column, runs_of, tables_of

HEART = {"domains.target": "heart/citeseer", "domains.known": 0.85, "adapt.metric": "mrr"}
DDI = {"domains.target": "ogbl-ddi", "domains.known": 0.8, "adapt.metric": "hits"}


def on_benchmark(kind, keys, test, val, val_auc=0.9):
    fields = {
        f"{prefix}{keys['adapt.metric']}{stage}": value
        for prefix, value in (("", test), ("val_", val))
        for stage in ("_0", "", "_final")
    }
    return experiment(kind, 0.9, val_auc, keys, graphs=1, fields=fields)


def test_each_benchmark_is_judged_and_chosen_by_its_own_metric(tmp_path):
    experiments = [
        on_benchmark("vgae", HEART | {"vgae.latent": 4}, test=0.5, val=0.3, val_auc=0.99),
        on_benchmark("vgae", HEART | {"vgae.latent": 8}, test=0.4, val=0.4),
        on_benchmark("vgae", HEART | {"domains.negatives": "hard"}, test=0.1, val=0.1),
        on_benchmark("vgae", DDI, test=0.2, val=0.2),
        on_benchmark("ours", DDI, test=0.25, val=0.1),
        experiment("vgae", 0.7, 0.7),
    ]
    tables = tables_of(tmp_path, *experiments)
    sheet = next(iter(tables.values()))
    assert sheet.header[1:] == [
        "heart/citeseer 85%, hard negatives, by MRR",
        "heart/citeseer 85%, uniform negatives, by MRR",
        "ogbl-ddi 80%, by Hits@20",
    ]
    assert [cell.text.split()[0] for cell in sheet.rows[1]] == ["VGAE", "10.00", "40.00", "20.00"]
    assert tables["paired_main_final"].records[0]["difference"] == pytest.approx(5)
    assert tables["variants"].title == "Variants: MRR"
    assert write_report(runs_of(tmp_path, *experiments), tmp_path / "report").exists()


def test_list_metrics_have_tables_of_their_own(launch):
    options = {"model.type": "heuristic", "adapt.list_k": 5}
    folder = launch(options, config="baselines/heuristic")
    tables = {sheet.name: sheet for sheet in sheets(load_runs([folder]))}
    assert tables["ndcg_final"].title == "NDCG@5 at convergence" and "main_final" not in tables
    for metric in ("ndcg_final", "recall_final"):
        (cell,) = first_column(tables[metric]).values()
        assert cell.text == f"{100 * rows(folder)[0][metric]:.2f}"
