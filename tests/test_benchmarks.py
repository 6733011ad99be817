"""The benchmarks' own machinery, at tiny sizes. No test here judges a time."""

import pandas as pd
import pytest
import torch

from benchmarks import gpu, gpu_parts
from benchmarks.__main__ import main
from benchmarks.common import python
from benchmarks.rival_programs import EASE_RIDGE, PROGRAMS
from benchmarks.tables import KINDS, Tables, ndcgs, write_csv
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.evaluation.rivals import RIVALS
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.options import ReadOptions
from tests.helpers import small_graph


def test_a_command_is_charged_its_own_memory_and_not_its_parents():
    idle, busy = python("-c", "pass"), python("-c", "b'x' * 200_000_000")
    assert idle.gigabytes < 0.05 and busy.gigabytes == pytest.approx(0.2, abs=0.05)


def test_a_failed_command_shows_its_message():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        python("-c", "1 / 0")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rivals", "needs --data"),
        ("retrieval", "no section retrieval"),
        ("start --nodes 10", "start takes no --nodes"),
        ("start predict --only dense", "is for one section"),
        ("predict --only sparse", "sparse"),
    ],
)
def test_bad_arguments_are_refused(line, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code and message in f"{capsys.readouterr().err}{stop.value.code}"


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_table_is_read_as_that_kind(name, tmp_path):
    tables = KINDS[name](200)
    tables.write(tmp_path)
    graph = load_graph(tmp_path / "edges.csv", options=ReadOptions(kind=tables.kind)).graph
    assert graph.kind == name.replace("timed", "directed")
    assert (graph.events is not None) == (name == "timed")
    assert graph.num_edges == len(tables.edges.drop_duplicates(["source", "target"])) > 400


def plain_ease(graph):
    """Each column by its own ridge regression on the other columns."""
    size = graph.num_nodes
    adjacency = torch.zeros(size, size).index_put_(tuple(graph.edge_index), torch.tensor(1.0))
    scores = torch.empty_like(adjacency)
    for node, column in enumerate(adjacency.T):
        others = adjacency.index_fill(1, torch.tensor([node]), 0)
        gram = others.T @ others + EASE_RIDGE * torch.eye(size)
        scores[:, node] = others @ torch.linalg.solve(gram, others.T @ column)
    return lambda sources: (scores + scores.T)[sources]


@pytest.mark.parametrize(
    ("name", "reference"), [("ease", plain_ease), ("networkx", RIVALS["resource_allocation"])]
)
def test_a_rival_lists_the_best_new_links_under_its_formula(name, reference):
    graph = small_graph(nodes=60)
    linked = graph.degrees() > 0
    scores = reference(graph)(torch.arange(graph.num_nodes)).fill_diagonal_(-torch.inf)
    scores[tuple(graph.edge_index)] = -torch.inf
    lists = PROGRAMS[name](Tables.of(graph).edges, 3).sort_values("source", kind="stable")
    listed = scores[lists["source"].tolist(), lists["target"].tolist()]
    torch.testing.assert_close(listed, scores[linked].topk(3).values.flatten(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["als_tuned", "item_knn", "item_knn_bm25"])
def test_a_recommender_finds_planted_tastes_under_the_right_ids(name, tmp_path):
    pytest.importorskip("implicit")
    pairs = torch.cartesian_prod(torch.arange(100), torch.arange(100, 200)).T
    whole = Graph(200, pairs[:, pairs[0] % 5 == pairs[1] % 5], None, Kind.TWO_SIDED, 100)
    known, hidden = whole.without(0.1)
    lists = PROGRAMS[name](Tables.of(known).edges, 5)
    links, path = HiddenLinks(known, hidden), tmp_path / "lists.csv"
    found = ndcgs(write_csv(lists, path), links, 5).mean()
    assert found > 0.8 > 5 * links.judge_rows(RIVALS["popularity"](known), 5).ndcg.mean()


def table_of(path):
    rows = pd.read_csv(path, sep=r"\s*\|\s*", skiprows=[0, 1, 3], engine="python")
    return rows.set_index("measure")["result"]


def test_the_gpu_section_carries_on_past_a_failing_part(tmp_path):
    out = tmp_path / "gpu.md"
    with pytest.raises(SystemExit, match="failed: predict"):  # two nodes leave nothing to predict
        main(["gpu", "--only", "predict", "--nodes", "2,60", "--out", str(out)])
    table = table_of(out)
    assert table["FAILED at 2 nodes"].startswith("InputError")
    assert table["fit, 60 nodes"].endswith(" s") and table["top 10, 60 nodes"].endswith(" s")


def test_the_gpu_section_stops_parts_that_outlast_their_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu, "PART_SECONDS", 0)
    with pytest.raises(SystemExit, match="tests, agreement, epoch, predict"):
        gpu.gpu([60], out=tmp_path / "gpu.md")
    assert table_of(tmp_path / "gpu.md").tolist() == ["not done in 0 s"] * 4


def test_the_gpu_sections_comparisons_run_on_any_device(monkeypatch):
    monkeypatch.setattr(gpu_parts, "KINDS", {"two-sided": KINDS["two-sided"]})
    rows = dict(gpu_parts.agreement(60))
    assert float(rows["one two-sided fit, on both"].split("%")[0]) > 95
    assert float(rows["barycenter"].split()[-1]) < 0.01
