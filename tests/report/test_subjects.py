"""Any method can be the subject of the paired tests and the bold curves."""

import matplotlib
import pandas as pd
import pytest
import scipy.stats

from graphgym_mdgram.cli import main as cli
from graphgym_mdgram.report.figures import plots
from graphgym_mdgram.report.panels import STYLE
from tests.report.experiments import archive_of, experiment, runs_of, tables_of

SHIPPED = [
    experiment("mdgram", 0.80, 0.80),
    experiment("ncn", 0.85, 0.85),
    experiment("heuristic", 0.90, 0.90, {"heuristic.name": "cosine"}),
    experiment("heuristic", 0.60, 0.60, {"heuristic.name": "adamic_adar"}),
]


def figures_of(runs):
    with matplotlib.rc_context(STYLE):
        return {plot.name: plot.figure for plot in plots(runs)}


def bold_curves(runs):
    lines = figures_of(runs)["adaptation"].axes[0].lines
    thinnest = min(line.get_linewidth() for line in lines)
    return [line.get_label() for line in lines if line.get_linewidth() > thinnest]


@pytest.mark.parametrize("mode", ["meta", "standard"])
def test_a_users_method_is_the_subject_without_its_plugin(tmp_path, mode):
    own = experiment("ours", 0.7, 0.7, {"train.mode": mode})
    tables = tables_of(tmp_path, *SHIPPED, own)
    assert [(r["method"], r["rival"]) for r in tables["paired_auc"].records] == [("ours", "cosine")]
    against = {record["rival"]: record for record in tables["each_auc"].records}
    assert against.keys() == {"MD-Gram", "NCN", "cosine", "adamic adar"}
    graphs = [
        pd.DataFrame(seed["graphs"]["auc"] for seed in side.details.values()).mean()
        for side in (own, SHIPPED[0])
    ]
    assert against["MD-Gram"]["p"] == pytest.approx(scipy.stats.ttest_rel(*graphs).pvalue)
    assert bold_curves(runs_of(tmp_path, *SHIPPED, own)) == ["ours"]


@pytest.mark.parametrize(
    ("name", "shown"), [("ncn", "NCN"), ("NCN", "NCN"), ("adamic_adar", "adamic adar")]
)
def test_compare_names_the_subject(tmp_path, name, shown):
    (record,) = tables_of(tmp_path, *SHIPPED, compare=[name])["paired_auc"].records
    assert (record["method"], record["rival"]) == (shown, "cosine")
    assert bold_curves(runs_of(tmp_path, *SHIPPED, compare=[name])) == [shown]


def test_the_command_takes_several_subjects_and_refuses_an_absent_one(tmp_path):
    archive, page = str(archive_of(tmp_path, *SHIPPED)), tmp_path / "page.md"
    page.write_text("<!-- made paired_auc --><!-- end -->")
    cli.main(["report", archive, "--compare", "ncn", "--compare", "cosine", "--into", str(page)])
    assert "| NCN |" in page.read_text("utf-8") and "| cosine |" in page.read_text("utf-8")
    with pytest.raises(SystemExit, match="Did you mean 'NCN'"):
        cli.main(["report", archive, "--compare", "ncnn"])
    assert not (tmp_path / "made_report").exists()


def test_a_target_of_one_graph_is_paired_by_seed(tmp_path):
    sides = [experiment(kind, auc, auc, graphs=1) for kind, auc in (("ours", 0.7), ("ncn", 0.701))]
    sheet = tables_of(tmp_path, *sides)["paired_auc"]
    seeds = [[row["auc"] for row in side.rows.values()] for side in sides]
    assert sheet.records[0]["p"] == pytest.approx(scipy.stats.ttest_rel(*seeds).pvalue)
    assert "over seeds" in sheet.note


@pytest.mark.parametrize("gap", [0.0005, 0.02, 0.18])
def test_ticks_are_whole_numbers(tmp_path, gap):
    variants = [experiment("vgae", 0.755, 0.755, {"vgae.latent": 16})]
    variants.append(experiment("vgae", 0.755 + gap, 0.755, {"vgae.latent": 8}))
    for run in variants:
        for details in run.details.values():
            details["updates"] = [0, 10, 18]
    figures = figures_of(runs_of(tmp_path, *variants))
    assert figures.keys() == {"adaptation", "accuracy_time", "sweeps"}
    for figure in figures.values():
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            low, high = axis.get_view_interval()
            ticks = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
            assert 2 <= len(ticks) <= 8 and all(tick == round(tick) for tick in ticks)
