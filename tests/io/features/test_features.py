import re

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.shared import shared_features
from tests.helpers import SHARED, needs_real_data
from tests.io.reading import read

LINE = [(n, n + 1) for n in range(5)]


def column(cells):
    return read(LINE, pd.DataFrame({"id": range(len(cells)), "c": cells}))


def standard(values):
    return (np.array(values) - np.mean(values)) / np.std(values)


@pytest.mark.parametrize(
    "text",
    [
        "10,4000,y\n1,0.5,x\n2,1500.25,x\n3,,y\n",
        "Nodes;;\nID;Size;Kind\n1;0,5;X\n2;1.500,25;x\n3;#N/A;y\n10;4.000;Y\n",
        'id,size,kind,same,empty,name\n1,$0.50,x,1,,Al\n2,"$1,500.25",x,1,,Bo\n3,\\N,y,1,,Cy\n'
        '10,"$4,000",y,1,,Di\n1,$0.50,x,1,,Al\n',
        "size,kind,id\n0.5,x,1\n1500.25,x,2\n,y,3\n4000,y,10\n5500.75,,Total\n",
        ",node,size,kind\n0,1,0.5,x\n1,2,1500.25,x\n2,3,NaN,y\n3,10,4e3,y\n",
        "#id size kind\n1.0 0.5 x\n2.0 1500.25 x\n3.0 NA y\n10.0 4000 y\n",
    ],
)
def test_node_tables_as_people_save_them(file, text):
    expected = [standard([0.5, 1500.25, 5500.75 / 3, 4000]), [1, 1, -1, -1], [-1, -1, 1, 1]]
    named = read(file("1,2\n2,3\n3,10\n"), file(text, "nodes.csv"))
    assert np.allclose(named.graph.x.T, np.array(expected), atol=1e-5)
    assert named.notes["missing feature values filled in"] == 1


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"]
)
def test_dates_may_have_times_and_a_stray_word(style):
    cells = list(pd.to_datetime(["2020-01-02", "2020-01-22", "2020-02-11"]).strftime(style))
    named = column([*cells, f"{cells[1]} 12:00:00", "unknown", "2020-01-12"])
    assert np.allclose(named.graph.x[:, 0], standard([0, 20, 40, 20.5, 18.1, 10]), atol=1e-4)


@pytest.mark.parametrize("mark", [1, "1", "x", True])
def test_one_or_blank_is_a_flag(mark):
    named = column([mark, None, None, mark, None, None])
    assert np.allclose(named.graph.x[:, 0], standard([1, 0, 0, 1, 0, 0]))


@pytest.mark.parametrize("spell", ["|".join, "; ".join, ",".join, str, list])
def test_tags(spell):
    genres = [
        ["Action", "Comedy"],
        ["Comedy"],
        ["Sci-Fi", "action"],
        ["Action", "Sci-Fi"],
        [],
        ["Comedy"],
    ]
    named = column([spell(own) for own in genres])
    assert named.feature_names == ["c: Action", "c: Comedy", "c: Sci-Fi"]
    assert (named.graph.x > 0).int().T.tolist() == [
        [1, 0, 1, 1, 0, 0], [1, 1, 0, 0, 0, 1], [0, 0, 1, 1, 0, 0],
    ]  # fmt: skip
    assert shared_features(named, 2, 3, 5) == ["c: Sci-Fi", "c: Action"]  # the rarer one first
    assert shared_features(named, 1, 2, 5) == []


def test_a_column_of_vectors():
    named = column([[n, -n] for n in range(6)])
    assert named.feature_names == ["c[0]", "c[1]"]
    assert np.allclose(named.graph.x[:, 1], -standard(range(6)))


TEXTS = [
    "Protein folding, and the energy of a protein in water",
    "Folding a protein with little energy",
    "Routing packets in a network, under heavy load",
    "A network for routing, with packets of water",
    "Energy and load in the power network",
    "",
]


def test_text_keeps_the_tf_idf_cosine():
    named = column(TEXTS)
    reference = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True).fit_transform(
        TEXTS
    )
    unit = torch.nn.functional.normalize(named.graph.x)
    assert np.allclose(unit @ unit.T, (reference @ reference.T).toarray(), atol=1e-5)
    assert named.graph.x.square().mean() == pytest.approx(1)
    assert shared_features(named, 0, 1, 2) == ["protein", "folding"]


def test_the_order_of_rows_and_the_default_dtype_change_nothing():
    frame = pd.DataFrame({"id": range(6), "text": TEXTS, "size": [3, 1, 4, 1, 5, 9]})
    expected = read(LINE, frame).graph.x
    torch.set_default_dtype(torch.float64)
    try:
        shuffled = read(LINE[::-1], frame.sample(frac=1, random_state=0)).graph.x
    finally:
        torch.set_default_dtype(torch.float32)
    assert shuffled.dtype == torch.float32 and torch.equal(shuffled, expected)


def test_nodes_missing_from_either_table(file):
    named = read(file("1,2\n2,3\n"), file("id,x\n1,0\n2,4\n9,8\n", "nodes.csv"))
    assert list(named.ids) == ["1", "2", "3", "9"]
    assert np.allclose(named.graph.x[:, 0], standard([0, 4, 4, 8]))
    assert named.notes == {"nodes without a row of features": 1, "nodes without edges": 1}


def test_each_side_has_its_own_ids_and_columns(file):
    ratings = file("userId,movieId\n1,1\n1,2\n2,2\n")
    users = file("userId,age\n1,20\n2,40\n", "users.csv")
    movies = file("title,movieId,year\nA,1,1990\nB,2,2000\nC,3,2010\n", "movies.csv")
    named = read(ratings, users, movies)
    assert list(named.ids) == ["1", "2", "1", "2", "3"] and named.feature_names == ["age", "year"]
    assert np.allclose(named.graph.x.T, [[-1, 1, 0, 0, 0], [0, 0, *standard([0, 1, 2])]])
    assert torch.equal(read(ratings, movies).graph.x, named.graph.x[:, 1:])


def test_one_table_for_both_columns_means_one_set_of_nodes():
    links = [(u, v) for u in range(5) for v in range(5, 10) if (u + v) % 3]
    assert read(links).graph.kind == "two-sided"
    for features in (np.arange(10.0), pd.DataFrame({"id": range(10), "size": range(10)})):
        assert read(links, features).graph.kind == "undirected"
        x = read(links, features, kind="two-sided").graph.x
        assert np.allclose(x, np.kron(np.eye(2), standard(range(5))[:, None]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,5\n2,6\n1,7\n", "line 4: the node '1' has other features on line 2"),
        ("id,x\n1,5\n2,inf\n", "line 3: column 'x' holds an infinite value"),
        ("id,x\n1,5\n2,6\n3,7\n4,8\n5,9o\n", "line 6: '9o' is not a number"),
        ("id;x\n1;1,234\n2;7\n", "line 2: '1,234' in column 'x' could have decimals or"),
        ("id;x\n1;7\n2;1.234\n", "line 3: '1.234' in column 'x' could have decimals or"),
        ("id,x\n1,01/02/2020\n2,03/02/2020\n", "line 2: the date '01/02/2020' in column"),
        ("id,x\nn1,5\nn2,6\n", "line 2: no id in column 'id', such as 'n1', is among"),
    ],
)
def test_broken_node_tables(file, text, message):
    with pytest.raises(InputError, match=re.escape(f"nodes.csv, {message}")):
        read(file("1,2\n2,3\n"), file(text, "nodes.csv"))


@needs_real_data
def test_coras_abstracts_rank_citations_as_well_as_the_full_tf_idf():
    tables = SHARED / "tables"
    named = read(tables / "cora_citations.csv", tables / "cora_abstracts.csv")
    cited = np.zeros((len(named.ids),) * 2, bool)
    cited[tuple(named.graph.edge_index.numpy())] = True

    def recall(cosines):
        np.fill_diagonal(cosines, -1)
        best = np.argpartition(-cosines, 10)[:, :10]
        return (np.take_along_axis(cited, best, 1).sum(1) / cited.sum(1).clip(1))[
            cited.any(1)
        ].mean()

    texts = pd.read_csv(tables / "cora_abstracts.csv")["abstract"].fillna("")
    full = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True).fit_transform(texts)
    unit = torch.nn.functional.normalize(named.graph.x).numpy()
    assert recall(unit @ unit.T) > recall((full @ full.T).toarray()) - 0.01
