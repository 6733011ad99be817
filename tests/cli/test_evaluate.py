"""``mdgram evaluate``, with the real model."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from graphgym_mdgram.cli.main import main
from tests.helpers import small_graph


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(table, *options):
        pd.DataFrame(table).to_csv(tmp_path / "edges.csv", index=False)
        main(["evaluate", str(tmp_path / "edges.csv"), "--updates", "2", *options])
        text = capsys.readouterr().out
        return json.loads(text) if "--json" in options else text

    return evaluate


def edges(**traits):
    source, target = small_graph(nodes=150, width=0, **traits).edges.numpy()
    return {"source": source, "target": target}


def test_lists_come_first_and_the_released_fields_stay(evaluate):
    found = evaluate(edges(), "--top", "5", "--hide", "0.2", "--json")
    assert all(found["lists"][n]["model_lead_interval"][0] > 0 for n in ("chance", "popularity"))
    hidden = found["hidden_edges"] + found["unreachable_edges"]
    assert hidden == math.ceil(0.2 * len(edges()["source"]))
    for name in ("model", "degree", "common_neighbours", "adamic_adar", "pagerank"):
        assert [*found["methods"][name]] == ["auc", "ap", "hits", "mrr", "auc_degree"]
    text = evaluate(edges(), "--top", "5")
    assert text.index("precision@5") < text.index("AUC")


def test_a_random_matching_is_not_called_perfect(evaluate):
    source, target = np.random.default_rng(0).permutation(600).reshape(2, -1)
    text = evaluate({"source": source, "target": target}, "--kind", "undirected")
    assert "too sparse to tell" in text and "100" not in text


@pytest.mark.parametrize("kind", ["directed", "two-sided"])
def test_times_and_labels_are_used_on_other_kinds_of_graph(evaluate, kind):
    table, rng = edges(), np.random.default_rng(0)
    count = len(table["source"])
    table |= {"timestamp": rng.permutation(count), "label": (rng.random(count) < 0.8).astype(int)}
    found = evaluate(table, "--kind", kind, "--json")
    assert (found["kind"], found["split"]) == (kind, "time") and found["hidden_non_links"] > 0
    assert found["lists"]["model"]["ndcg"] > found["lists"]["recent_activity"]["ndcg"]
