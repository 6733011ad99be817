import io
import json

import pytest

from graphgym_mdgram.cli.main import main

RATINGS = b"userId,movieId,rating,timestamp,note\n1,1,5,10,a\n1,2,3,20,b\n2,2,4,30,c\n"


@pytest.fixture(autouse=True)
def ratings_on_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RATINGS)))


def test_json_names_the_kind_the_size_and_the_columns(capsys):
    main(["inspect", "-", "--json", "--time", "none"])
    described = json.loads(capsys.readouterr().out)
    assert (described["kind"], described["nodes"], described["edges"]) == ("two-sided", 4, 3)
    assert described["columns"]["weight"] == "rating"
    assert described["columns"]["left_out"] == ["timestamp", "note"]


def test_lines_for_people(capsys):
    main(["inspect", "-", "--kind", "directed"])
    assert capsys.readouterr().out.splitlines()[:3] == [
        "2 nodes, 1 edges, 0 features",
        "directed (as given)",
        "ends: userId, movieId",
    ]
