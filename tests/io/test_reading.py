import gzip
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import read
from graphgym_mdgram.io.graphs import load_graph
from graphgym_mdgram.io.table import Layout
from graphgym_mdgram.io.write import escape, unescape
from tests.helpers import SHARED, needs_real_data

EDGES = {("1", "2"), ("2", "3"), ("3", "10")}


@pytest.fixture
def file(tmp_path):
    def file(content, name="edges.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return file


def edges(named):
    return {tuple(named.ids[pair]) for pair in named.graph.edges.T.tolist()}


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n2,3\n3,10",
        "source,target\n3,10\n2,1\n2,3\n3,2\n2,2\n",
        "\ufeffSOURCE;Target\r\n1;2\r\n\r\n2;3\r\n;\r\n3;10\r\n",
        "left\tright\r1\t2\r2\t3\r3\t10\r",
        '# Directed graph: "x.txt\n# FromNodeId\tToNodeId\n1\t2\n#note\n2\t3\n3\t10\n',
        "% comment\n  1   2\n2 \t3 \n3 10\n",
        "1 2 0,5\n2 3 1,5\n3 10 2,5\n",
        "1;2;0,5\n2;3;1,5\n5;5;1,0\n3;10;2,5\n",
        "My links,\nExported 2027,\n,\nfrom,to\n1,2\n2,3\n3,10\n",
        "Links of the network\n\nfirst,second\n1,2\n2,3\n3,10\n",
        "sep=;\nsource;target\n1;2\n2;3\n3;10\n",
        '"source", "target"\n"1", "2"\n"2", "3"\n"3", "10"\n',
        ",p,q\n0,1,2\n1,2,3\n2,3,10\n",
        'weight,to,note,from\n9,2,"a\nb",1\n9,3,,2\n9,10,c,3\n',
        "source|target\n1|2\nsource|target\n2|3\n3|10\n",
        "1, 2\n2, 3\n#7, 8\n3, 10\n",
        "1 2 {}\n2 3 {}\n3 10 {}\n",
    ],
)
def test_edge_lists_as_people_save_them(file, text):
    assert edges(load_graph(file(text))) == EDGES


def test_binary_formats(file, tmp_path):
    array = np.array([[1, 2], [2, 3], [3, 10]])
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "b.npz", edge_index=array.T.astype(float))
    scipy.sparse.save_npz(
        tmp_path / "c.npz", scipy.sparse.coo_array((np.ones(3), array.T), (12, 12))
    )
    pd.DataFrame(array, columns=["p", "q"]).to_parquet(tmp_path / "d.parquet")
    file(gzip.compress(b"1 2\n2 3\n3 10\n"), "e.txt.gz")
    assert [edges(load_graph(path)) for path in tmp_path.iterdir()] == [EDGES] * 5


def test_ids_keep_their_spelling_and_the_summary_counts(file):
    named = load_graph(file('a,b\n007,7\n7,007\n7.0,NA\n\\N,null\n#tag,"x,y"\nNA,NA\n1e3,é\n'))
    assert set(named.ids) == {"007", "7", "7.0", "NA", "\\N", "null", "#tag", "x,y", "1e3", "é"}
    assert named.summary() == (
        "10 nodes, 5 edges, 0 features; repeated or reversed edges merged: 1; self loops dropped: 1"
    )


def test_a_first_row_of_words_is_data_if_they_recur_and_otherwise_a_question(file):
    assert len(edges(load_graph(file("u,v\nv,w\n")))) == 2
    path = file("ann,bob\ncid,dan\n")
    with pytest.raises(InputError, match=r"line 1: cannot tell whether 'ann, bob' is a header"):
        load_graph(path)
    assert [len(edges(load_graph(path, layout=Layout(header=h)))) for h in (True, False)] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("source,target\n", "no edges"),
        ("1,2\n\n2,3\n4\n", "line 4: expected 2 fields"),
        ("4\n1,2\n2,3\n", "line 1: expected 2 fields"),
        ('s,t,note\n1,2,"a\nb"\n2,,c\n', "several columns"),
        ('from,to,note\n1,2,"a\nb"\n2,,c\n', "line 4: the node id in column 'to' is empty"),
        ('1,2\n2,"3\n3,4\n', "line 2: a quote is not closed"),
        ("1,7,8\n2,8,9\n3,9,7\n4,7,6\n5,6,9\n", "Choose two with --columns"),
        ("1,2\né,3\n".encode("cp1252"), "line 2: not UTF-8"),
        ("1,2\n".encode("utf-16"), "not UTF-8"),
        ("1\n2\n3\n", "one column only"),
    ],
)
def test_broken_or_ambiguous_edges_name_the_file_line_and_cause(file, content, message):
    with pytest.raises(InputError, match=rf"(?=.*edges\.csv).*{re.escape(message)}"):
        load_graph(file(content))


def test_limits_and_pickles_are_refused(file, tmp_path, monkeypatch):
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]]))
    with pytest.raises(InputError, match="not a NumPy file of numbers"):
        load_graph(tmp_path / "objects.npy")
    with pytest.raises(InputError, match="the limits are"):
        load_graph(scipy.sparse.coo_array((10**9, 10**9)))
    monkeypatch.setattr(read, "MAX_EDGE_ROWS", 10)
    with pytest.raises(InputError, match="limits of 10 rows"):
        load_graph(file("1,2\n" * 999))


@pytest.mark.parametrize(
    "text",
    [
        "10,4000,y\n1,0.5,x\n2,1500.25,x\n3,,y\n",
        "Nodes;;\nID;Size;Kind\n1;0,5;X\n2;1.500,25;x\n3;#N/A;y\n10;4.000;Y\n",
        'id,size,kind,same,empty,name\n1,$0.50,x,1,,Al\n2,"$1,500.25",x,1,,Bo\n3,\\N,y,1,,Cy\n'
        '10,"$4,000",y,1,,Di\n1,$0.50,x,1,,Al\n',
        "size,kind,id\n0.5,x,1\n1500.25,x,2\n,y,3\n4000,y,10\n5500.75,,Total\n",
        ",node,size,kind\n0,1,0.5,x\n1,2,1500.25,x\n2,3,NaN,y\n3,10,4e3,y\n",
    ],
)
def test_node_tables_as_people_save_them(file, text):
    size = torch.tensor([0.5, 1500.25, 5500.75 / 3, 4000])
    expected = [(size - size.mean()) / size.std(correction=0), [1, 1, -1, -1], [-1, -1, 1, 1]]
    named = load_graph(file("1,2\n2,3\n3,10\n"), file(text, "nodes.csv"))
    assert np.allclose(named.graph.x.T, np.array(expected), atol=1e-5)
    assert "missing feature values filled in: 1" in named.summary()


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y"])
def test_dates_become_numbers(file, style):
    dates = pd.to_datetime(["2020-01-02", "2020-01-22", "2020-02-11"]).strftime(style)
    nodes = file("id,day\n" + "".join(f"{i},{day}\n" for i, day in enumerate(dates)), "nodes.csv")
    assert np.allclose(
        load_graph(file("0,1\n1,2\n"), nodes).graph.x.T, [-1.2247, 0, 1.2247], atol=1e-3
    )


def test_a_spreadsheet_error_among_numbers_is_an_id_not_a_comment(file):
    assert ("#N/A", "3") in edges(load_graph(file("1,2\n2,3\n#N/A,3\n")))


def test_nodes_missing_from_either_table(file):
    named = load_graph(file("1,2\n2,3\n"), file("id,x\n1,0\n2,4\n9,8\n", "nodes.csv"))
    assert list(named.ids) == ["1", "2", "3", "9"] and named.graph.x[2].abs() < 1e-6
    assert named.summary().endswith("without a row of features: 1; nodes without edges: 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,5\n2,6\n1,7\n", "line 4: the node '1' has other features on line 2"),
        ("id,x\n1,5\n2,inf\n", "line 3: column 'x' holds an infinite value"),
        ("id,x\n1,5\n2,6\n3,7\n4,8\n5,9o\n", "line 6: '9o' is not a number"),
        ("id;x\n1;1,234\n2;7\n", "line 2: '1,234' in column 'x' could have decimals or"),
        ("id;x\n1;7\n2;1.234\n", "line 3: '1.234' in column 'x' could have decimals or"),
        ("id,x\n1,01/02/2020\n2,03/02/2020\n", "line 2: the date '01/02/2020' in column"),
        ("id,x\n1.0,5\n2.0,6\n", "line 2: no id in column 'id', such as '1.0', is among"),
    ],
)
def test_broken_node_tables(file, text, message):
    with pytest.raises(InputError, match=re.escape(f"nodes.csv, {message}")):
        load_graph(file("1,2\n2,3\n"), file(text, "nodes.csv"))


def test_pairs_keep_their_order_and_an_unknown_node_is_named(file):
    named = load_graph(file("ann,bob\nbob,=cid\n"))
    pairs = named.locate(file("x;y\nbob;ann\n'=cid;ann\nbob;ann\n", "pairs.csv"))
    assert list(named.ids[pairs[0].numpy()]) == ["bob", "=cid", "bob"]
    with pytest.raises(InputError, match="line 2: the node 'Bob' is not in the graph"):
        named.locate(file("ann,bob\nann,Bob\n", "pairs.csv"))


@given(st.lists(st.text("'=+-@\t1a", min_size=1, max_size=4), min_size=1))
def test_the_escape_disarms_formulas_and_is_reversible(ids):
    escaped = escape(pd.Series(ids))
    assert list(unescape(escaped)) == ids
    assert all(text[0] not in "=+-@\t" or re.fullmatch(r"-\d+", text) for text in escaped)


@needs_real_data
def test_openflights_as_published():
    routes, airports = SHARED / "tables/routes.dat", SHARED / "tables/airports.dat"
    with pytest.raises(InputError, match="--columns"):
        load_graph(routes)
    named = load_graph(routes, airports, Layout(["3", "5"]), Layout(["5", "7", "8"]))
    flights = pd.read_csv(routes, header=None, keep_default_na=False)[[2, 4]].to_numpy()
    assert edges(named) == {tuple(sorted(pair)) for pair in flights if pair[0] != pair[1]}
    assert named.graph.x.size(1) == 2
