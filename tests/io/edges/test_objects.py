import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToUndirected

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.options import ReadOptions
from tests.io.reading import edges, read, weights

CLUB = nx.karate_club_graph()
PAIRS = list(CLUB.edges)
INDEX = torch.tensor(PAIRS).T
FRAME = pd.DataFrame(PAIRS, columns=["source", "target"])

FORMS = {
    "network": lambda: CLUB,
    "view": lambda: CLUB.edges,
    "view with data": lambda: CLUB.edges(data=True),
    "multigraph's view": lambda: nx.MultiGraph([*PAIRS, PAIRS[0]]).edges,
    "generator": lambda: (pair for pair in PAIRS),
    "sets": lambda: set(map(frozenset, PAIRS)),
    "two lists": lambda: INDEX.tolist(),
    "two tuples": lambda: list(zip(*PAIRS, strict=True)),
    "two tensors": lambda: tuple(INDEX),
    "two series": lambda: [FRAME["source"], FRAME["target"]],
    "rows of a tensor": lambda: list(INDEX.T),
    "records": lambda: FRAME.to_dict("records"),
    "named tuples": lambda: FRAME.itertuples(),
    "dict of columns": lambda: FRAME.to_dict("list"),
    "dict of lists": lambda: nx.to_dict_of_lists(CLUB),
    "dict of dicts": lambda: nx.to_dict_of_dicts(CLUB),
    "dict of weights": lambda: dict.fromkeys(PAIRS, 2.0),
    "adjacency frame": lambda: nx.to_pandas_adjacency(CLUB),
    "shuffled adjacency frame": lambda: nx.to_pandas_adjacency(CLUB).iloc[::-1],
    "nested lists": lambda: nx.to_numpy_array(CLUB).tolist(),
    "counts": lambda: FRAME.value_counts(),
    "categories": lambda: FRAME.astype("category"),
    "signed and unsigned": lambda: FRAME.astype({"source": "uint64"}),
    "arrow": lambda: pa.table(FRAME),
    "polars": lambda: pytest.importorskip("polars").from_pandas(FRAME).lazy(),
    "weighted array": lambda: np.array([(u, v, 0.5) for u, v in PAIRS]),
    "bfloat16": lambda: INDEX.bfloat16().requires_grad_(),
    "uint8 rows": lambda: INDEX.T.to(torch.uint8),
    "sparse tensor": lambda: torch.tensor(nx.to_numpy_array(CLUB)).to_sparse(),
    "triangle": lambda: np.tril(nx.to_numpy_array(CLUB)),
    "data": lambda: Data(edge_index=torch.cat([INDEX, INDEX.flip(0)], 1), num_nodes=34),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_one_graph(form):
    named = read(FORMS[form]())
    assert edges(named) == set(PAIRS) and named.graph.kind == "undirected"
    assert named.ids.dtype == np.int64


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_sources_and_targets_give_one_pair_each(count):
    named, index = read(CLUB), INDEX[:, 20 : 20 + count]
    for pairs in (tuple(index.tolist()), tuple(index.numpy()), index, index.T.tolist()):
        assert torch.equal(named.locate(pairs), index)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (["ab", "cd"], "must be a pair"),
        ([(0, 1), (1, 2, 3)], "differ in length"),
        ([(0, 1, 2), (1, 2, 3)], "layout="),
        (np.arange(30).reshape(3, 10), "--layout"),
        (np.array([[2.0**60, 1], [1, 2], [2, 3]]), "too large to be exact"),
        ([(0, None), (1, 2)], "row 1: the node id in column 2 is empty"),
        (5, "Cannot read"),
    ],
)
def test_what_is_in_doubt_is_refused(value, message):
    with pytest.raises(InputError, match=message):
        read(value)


def test_large_ids_stay_apart():
    low, high = np.array([2**62, 2**62 + 1]), np.array([2**62 + 1, 2**63 + 5], np.uint64)
    named = read(pd.DataFrame({"source": low, "target": high}))
    assert named.ids.tolist() == [2**62, 2**62 + 1, 2**63 + 5]
    assert named.locate((low, high)).tolist() == [[0, 1], [1, 2]]


def test_a_column_of_numbers_meets_one_that_became_text():
    frame = pd.DataFrame({"source": [1, 2], "target": ["2", "x"]})
    assert edges(read(frame)) == {("1", "2"), ("2", "x")}


def test_networkx_declares_direction_sides_and_weights():
    arrows = nx.DiGraph([("a", "b", {"weight": 2}), ("b", "a", {"weight": 3})])
    assert weights(read(arrows)) == {("a", "b"): 2, ("b", "a"): 3}
    assert read(arrows.edges).graph.kind == "directed"
    women = nx.davis_southern_women_graph()
    named = read(women)
    assert [set(side) for side in named.sides] == [
        set(women.graph[own]) for own in ("top", "bottom")
    ]
    assert named.graph.num_edges == women.number_of_edges() and named.graph.x is None
    with pytest.raises(InputError, match="no direction"):
        read(CLUB, kind="directed")


def test_pyg_declares_direction_sides_and_features():
    index = torch.tensor([[0, 1, 2], [1, 0, 1]])
    assert read(Data(edge_index=index, num_nodes=4)).graph.kind == "directed"
    data = HeteroData()
    data["user"].num_nodes, data["item"].x = 4, torch.tensor([[1.0], [3.0]])
    data["user", "rates", "item"].edge_index = index
    data["user", "rates", "item"].edge_weight = torch.tensor([5.0, 4, 3])
    named = read(ToUndirected()(data.clone()))
    assert weights(named) == {(0, 1): 5, (1, 0): 4, (2, 1): 3}
    assert named.graph.x.flatten().tolist() == [0, 0, 0, 0, -1, 1]
    data["user", "knows", "user"].edge_index = index
    with pytest.raises(InputError, match="2 edge types"):
        read(data)


def row_of_each_node(named):
    return dict(
        zip(named.ids.tolist(), named.graph.x[:, 0].argsort().argsort().tolist(), strict=True)
    )


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ([(0, 2), (1, 2)], {0: 0, 1: 1, 2: 2}),
        ([(1, 3), (2, 3)], {1: 0, 2: 1, 3: 2}),
        (nx.Graph([(2, 0), (0, 1)]), {0: 0, 1: 1, 2: 2}),
        (nx.Graph([("c", "a"), ("a", "b")]), {"c": 0, "a": 1, "b": 2}),
        (nx.Graph([(10, 20), (20, 30)]), {10: 0, 20: 1, 30: 2}),
    ],
)
def test_the_rows_of_an_array_go_to_their_nodes(graph, expected):
    assert row_of_each_node(read(graph, torch.arange(3.0).bfloat16())) == expected


@pytest.mark.parametrize(
    "graph", [[(0, 3), (1, 2)], [("a", "b"), ("b", "c")], nx.Graph([(30, 10), (10, 20)])]
)
def test_an_array_whose_rows_are_in_doubt_is_refused(graph):
    with pytest.raises(InputError, match="which node each of the 3 rows"):
        read(graph, np.arange(3.0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wieght": "w"}, "Did you mean 'weight'"),
        ({"kind": "bipartite"}, "two-sided"),
        ({"header": "yes"}, "True or False"),
        ({"encoding": "latin-99"}, "Unknown encoding"),
        ({"columns": ["a"]}, "two different columns"),
        ({"delimiter": "ab"}, "one character"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        ReadOptions(**options)
