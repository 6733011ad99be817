"""The scripts in examples/, on generated data with a planted answer."""

import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest

from tests.helpers import ROOT, rows, words
from tests.plugin_fixtures import unloading_plugins

GROUPS = 4  # a node's group is its number modulo this


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs a script as ``python`` would, and returns what it printed."""

    def example(name, *arguments):
        script = ROOT / "examples" / f"{name}.py"
        monkeypatch.setattr(sys, "argv", [str(word) for word in (script, *arguments)])
        with unloading_plugins(script.parent):
            runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr().out

    return example


def test_users_are_recommended_unrated_items_of_their_taste(example, tmp_path):
    user, item = np.nonzero(np.random.default_rng(0).random((60, 80)) < 0.4)
    rating = np.where(user % GROUPS == item % GROUPS, 5, 2)
    ratings = pd.DataFrame({"user": user, "item": item, "rating": rating, "timestamp": 0})
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    printed = example("recommend", tmp_path / "ratings.csv", tmp_path / "lists.csv")
    lists = pd.read_csv(tmp_path / "lists.csv")
    assert len(lists) == 5 * 60 and lists.merge(ratings, on=["user", "item"]).empty
    assert (lists["user"] % GROUPS == lists["item"] % GROUPS).mean() > 0.9  # by chance, a quarter
    assert len(re.findall(r"item \d+ \(.*\): \w", printed)) == 5


def test_the_predicted_contacts_are_new_and_inside_a_circle(example, tmp_path):
    rng = np.random.default_rng(0)
    sender = rng.integers(80, size=700)
    receiver = (sender + GROUPS * rng.integers(1, 80 // GROUPS, size=700)) % 80
    sent = pd.date_range("2020-01-01", periods=700, freq="h")
    log = pd.DataFrame({"sender": sender, "receiver": receiver, "sent": sent})
    log.to_csv(tmp_path / "messages.csv", index=False)
    printed = example("future_links", tmp_path / "messages.csv")
    contacts = {(int(a), int(b)) for a, b in re.findall(r"^  (\d+) to (\d+) \(", printed, re.M)}
    assert len(contacts) == 5 and contacts.isdisjoint(zip(sender, receiver, strict=True))
    assert all(a % GROUPS == b % GROUPS for a, b in contacts)
    assert "NDCG" in printed


def test_the_new_method_is_tested_against_mdgram(example, quick, tmp_path):
    out = tmp_path / "example"
    printed = example("new_method", out, *words(quick))
    (test,) = pd.read_csv(out / "report/tables/paired_auc.csv").dropna(subset="p").itertuples()
    assert (test.method, test.rival) == ("alike", "MD-Gram") and 0 < test.p < 1
    assert rows(out / "alike/base")[0]["auc"] > 0.7
    assert (out / "report/tables/paired_auc.md").read_text("utf-8") in printed
