"""The figure of plain runs, and the figures that docs/layers.md publishes."""

import shutil

import pytest

from graphgym_mdgram.cli.main import main
from graphgym_mdgram.report.plain_sweeps import plain_sweeps
from graphgym_mdgram.report.run import Run
from tests.helpers import ROOT


def plain_run(depth, drop, scores, metric="accuracy", dataset="Cora"):
    config = {"model.type": "gnn", "train.mode": "standard", "dataset.format": "PyG"}
    config |= {"dataset.name": dataset, "gnn.layers_mp": depth, "gnn_layer.drop_edge": drop}
    rows = {str(seed): {metric: score} for seed, score in enumerate(scores)}
    return Run(f"{depth}-{drop}", config, len(scores), rows, {})


def test_each_line_has_its_runs_means_in_the_order_of_the_swept_key():
    runs = [
        plain_run(depth, drop, [1 / depth + drop, 1 / depth + drop - 0.1])
        for depth in (10, 2, 4)
        for drop in (0.0, 0.3)
    ]
    (plot,) = plain_sweeps([*runs[1:], plain_run(10, 0.0, [])])  # one has not finished
    (axes,) = plot.figure.axes
    lines = {bars.get_label(): list(bars.lines[0].get_ydata()) for bars in axes.containers}
    assert lines["gnn_layer.drop_edge 0.0"] == pytest.approx([45, 20])
    assert lines["gnn_layer.drop_edge 0.3"] == pytest.approx([75, 50, 35])
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "4", "10"]


def test_datasets_are_drawn_apart_and_two_values_are_no_sweep():
    runs = [plain_run(depth, 0.0, [0.1 / depth], "mae", "A") for depth in (1, 2, 3)]
    runs += [plain_run(depth, 0.0, [0.5], dataset="B") for depth in (1, 2)]
    (plot,) = plain_sweeps(runs)
    assert plot.title == "A, by gnn.layers_mp" and plot.figure.axes[0].get_ylim()[1] < 0.2


@pytest.mark.parametrize("name", ["oversmoothing", "graph_bert"])
def test_the_page_on_layers_shows_the_stored_results(name, tmp_path):
    page = shutil.copy(ROOT / "docs/layers.md", tmp_path)
    main(["report", str(ROOT / f"docs/layers/{name}.json.gz"), "--into", page])
    assert (tmp_path / "layers.md").read_bytes() == (ROOT / "docs/layers.md").read_bytes()
