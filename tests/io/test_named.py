import csv
import json
from dataclasses import replace

import pandas as pd
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.extend import extend
from graphgym_mdgram.io.model_file import read_model
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.packing import pack, unpack
from graphgym_mdgram.io.shared import shared_features
from tests.helpers import ROOT, SHARED, needs_real_data
from tests.io.reading import edges, named_pairs, read, unordered, weights

RATINGS = pd.DataFrame(
    {
        "user": [1, 1, 2, 3, 3],
        "item": ["b", "c", "c", "d", "b"],
        "label": [1, 1, 1, 1, 0],
        "rating": [5, 3, 4, 2, 0],
        "date": ["25/01/2020", "02/01/2020", "03/01/2020", "04/01/2020", "05/01/2020"],
    }
)
USERS = pd.DataFrame({"user": [1, 2, 3], "age": ["20,5", "31", "1.040,25"], "pro": [1, None, 1]})
ITEMS = pd.DataFrame(
    {
        "item": ["b", "c", "d"],
        "genres": ["Action|Drama", "Drama", "Action"],
        "plot": ["a robot learns love", "a robot goes to war", "love and war in Paris"],
        "since": ["13/01/2001", "01/02/2001", "01/03/2001"],
        "kind": ["film", "film", "show"],
    }
)


def stored(named):
    header, tensors = pack(named)
    tensors = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
    loaded = safetensors.torch.load(safetensors.torch.save(tensors))
    return unpack(json.loads(json.dumps(header)), loaded)


def assert_same_graph(one, other):
    assert one.ids.tolist() == other.ids.tolist() and one.graph.kind == other.graph.kind
    first, second = pack(one)[1], pack(other)[1]
    assert first.keys() == second.keys()
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_the_summary_names_every_column(file):
    text = "user,item,rating,date,note\nu1,i1,5,2020-01-01,x\nu1,i1,3,2020-01-02,y\nu2,i2,1,,z\n"
    named = read(file(text), file("user,age,name\nu1,4,Al\nu2,5,Bo\n", "users.csv"))
    assert named.summary() == (
        "4 nodes, 2 edges, 1 features; two-sided, 2 by 2 (the columns are named for two things); "
        "ends: user, item; weight: rating; time: date; left out: note; source ids: user; "
        "source numbers: age; source columns left out: name; missing times filled in: 1; "
        "repeated edges merged: 1"
    )


def test_pairs_keep_their_order_and_an_unknown_node_is_named(file):
    named = read(file("ann,bob\nbob,=cid\n"))
    pairs = named.locate(file("x;y\nbob;ann\n'=cid;ann\nbob;ann\n", "pairs.csv"))
    assert list(named.ids[pairs[0].numpy()]) == ["bob", "=cid", "bob"]
    with pytest.raises(InputError, match="line 2: the node 'Bob' is not in the graph"):
        named.locate(file("ann,bob\nann,Bob\n", "pairs.csv"))


def test_each_end_of_a_pair_is_sought_on_its_side(file):
    named = read(file("user,item\n1,1\n2,1\n2,7\n"))
    assert named.locate([(1, 1), (2, 7)]).tolist() == [[0, 1], [2, 3]]
    assert named.locate(file("item,user\n1,2\n", "pairs.csv")).tolist() == [[1], [2]]
    assert [named.locate_nodes("1", side).item() for side in ("source", "target")] == [0, 2]
    with pytest.raises(InputError, match="the node '2' is not on the second side"):
        named.locate([(1, 2)])


def test_nodes_in_any_form(file):
    named = read(file("source,target\n1,2\n2,12\n12,Ann Lee\n"))
    for nodes in ("12", 12, [12], torch.tensor([12]), iter(["12"]), file("12\n", "one.txt")):
        assert named.ids[named.locate_nodes(nodes).numpy()].tolist() == ["12"]
    for text in ("Ann Lee\n2\n", "node\r\nAnn Lee\r\n2", "size,id\n5,Ann Lee\n6,2\n"):
        found = named.locate_nodes(file(text, "nodes.txt"))
        assert named.ids[found.numpy()].tolist() == ["Ann Lee", "2"]
    with pytest.raises(InputError, match="line 1: the node 'Ann Le' is not in the graph"):
        named.locate_nodes(file("Ann Le\n2\n", "nodes.txt"))


def test_everything_is_stored():
    named = read(RATINGS, USERS, ITEMS)
    again = stored(named)
    assert_same_graph(again, named)
    assert again.describe() == named.describe() and again.feature_names == named.feature_names
    assert shared_features(again, 3, 4, 9) == shared_features(named, 3, 4, 9) != []


@given(
    st.lists(
        st.integers() | st.text("aé ", min_size=1) | st.tuples(st.integers(), st.text()),
        min_size=3,
        unique=True,
    )
)
def test_ids_keep_their_types_and_their_order_does_not_depend_on_the_rows(ids):
    pairs = [(ids[0], other) for other in ids[1:]] + [(ids[1], ids[0])]
    named = read(pairs, layout="edges")
    assert (
        stored(named).ids.tolist()
        == named.ids.tolist()
        == read(pairs[::-1], layout="edges").ids.tolist()
    )
    assert set(named.ids) == set(ids)


def test_a_released_predictors_graph_opens_and_takes_edges():
    model = read_model(ROOT / "tests" / "format1" / "predictor.safetensors")
    named = unpack(model.options, model.extras)
    fresh = read(ROOT / "tests" / "format1" / "edges.csv", ROOT / "tests" / "format1" / "nodes.csv")
    assert named.ids.equals(fresh.ids) and edges(named) == edges(fresh)
    assert torch.allclose(named.graph.x, fresh.graph.x, atol=1e-5)
    assert ("n1", "new") in edges(extend(named, [("n1", "new")])[0])
    with pytest.raises(InputError, match="no stored encoders"):
        extend(named, None, pd.DataFrame({"id": ["new"], "f0": [1.0]}))


def test_new_rows_are_encoded_like_the_old_ones():
    named = stored(read(RATINGS, USERS, ITEMS))
    user, item = USERS[2:].assign(user=0), ITEMS[1:2].assign(item="a").iloc[:, ::-1]
    rating = {"item": "a", "user": 0, "label": 1, "rating": 2, "date": "01/02/2020"}
    larger, moved = extend(named, pd.DataFrame([rating]), user, item)
    assert larger.ids.tolist() == [0, 1, 2, 3, "a", "b", "c", "d"]
    assert moved.tolist() == [1, 2, 3, 5, 6, 7]
    x = larger.graph.x
    assert torch.equal(x[moved], named.graph.x) and torch.allclose(x[[0, 4]], x[[3, 6]], atol=1e-6)
    assert weights(larger) == weights(named) | {(0, "a"): 2}
    assert larger.graph.events.times[-1] == pd.Timestamp("2020-02-01").timestamp()
    assert named_pairs(larger, larger.graph.non_links) == [(3, "b")]
    assert "robot" in shared_features(larger, 4, 5, 9)


@given(
    st.lists(
        st.tuples(*[st.integers(0, 12)] * 2, st.integers(2, 5), st.integers(0, 9), st.booleans()),
        min_size=2,
    ),
    st.sampled_from(["directed", "two-sided"]),
)
def test_adding_rows_equals_reading_them_all(rows, kind):
    frame = pd.DataFrame(rows, columns=["p", "q", "w", "t", "y"])
    options = {"kind": kind, "columns": "p,q", "weight": "w", "time": "t", "label": "y"}
    half = len(frame) // 2
    assert_same_graph(
        extend(read(frame[:half], **options), frame[half:])[0], read(frame, **options)
    )


def test_a_vector_is_added_to_features_that_were_an_array():
    named = read([(0, 1), (1, 2)], torch.tensor([[1.0, 5], [2, 3], [4, 4]]))
    x = extend(named, [(3, 1)], {3: [2, 3]})[0].graph.x
    assert torch.equal(x[3], x[1])


def test_plain_pairs_and_lone_nodes_can_be_added_to_any_graph(file):
    named = read(file("source,target,weight,timestamp\n1,2,5,10\n2,3,6,20\n"))
    larger, _ = extend(named, [(3, 10)], pd.DataFrame({"id": [7]}))
    assert larger.ids.tolist() == ["1", "2", "3", "7", "10"] and weights(larger)["3", "10"] == 1
    assert larger.graph.events.times.tolist() == [10, 20, 20]
    with pytest.raises(InputError, match="cannot be directed"):
        extend(named, [(3, 10)], options=ReadOptions(kind="directed"))
    assert replace(larger, graph=larger.graph.without(0.3)[0]).describe()["edges"] == 2


@needs_real_data
def test_the_cases():
    folder = SHARED.parent / "cases"
    for case in csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"):
        options = {"columns": case["options"].split("|")[1]} if case["options"] else {}
        if case["file"].startswith("excel_"):
            options["encoding"] = "utf-16" if "unicode" in case["file"] else "cp1252"
        described = read(folder / case["file"], **options).describe()
        assert [str(described[key]) for key in ("kind", "nodes", "edges")] == [
            case[key] for key in ("kind", "nodes", "edges")
        ], case["file"]


@needs_real_data
def test_published_tables():
    tables = SHARED / "tables"
    for name, option in {
        "routes.dat": "--columns",
        "CollegeMsg.txt": "--kind",
        "soc-sign-bitcoinotc.csv": "--kind",
    }.items():
        with pytest.raises(InputError, match=option):
            read(tables / name)
    assert len(read(tables / "CollegeMsg.txt", kind="directed").graph.events.times) == 59_835
    davis, measured = read(tables / "davis.csv"), pd.read_csv(tables / "davis.csv")
    assert davis.graph.num_sources == measured["drug"].nunique()
    assert set(named_pairs(davis, davis.graph.known_pairs)) == set(
        zip(measured["drug"], measured["target"], strict=True)
    )
    routes = read(
        tables / "routes.dat",
        tables / "airports.dat",
        columns="3,5",
        id_column=5,
        feature_columns="7,8",
    )
    flights = pd.read_csv(tables / "routes.dat", header=None, keep_default_na=False)[[2, 4]]
    assert unordered(edges(routes)) == {
        own for own in unordered(flights.to_numpy()) if len(own) == 2
    }
    assert routes.graph.x.size(1) == 2
