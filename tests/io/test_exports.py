"""Files as other tools and publishers save them."""

import json

import networkx as nx
import pandas as pd
import pytest

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.load import load_graph
from tests.io.edges.test_kinds import ONE_WAY, RATINGS, prefixed
from tests.io.reading import edges, read, unordered

NAMED = prefixed(ONE_WAY, "n", "n")
FRAME = pd.DataFrame(NAMED, columns=["source", "target"])


def text(top, row, pairs):
    rows = (row.format(u=u, v=v, n=n + 1, k=n % 5 + 1) for n, (u, v) in enumerate(pairs))
    return top + "\n".join(rows) + "\n"


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("", "{u}::{v}::{k}::97830076{k}"),
        ("order_id,customer_id,product_id\n", "o{k},{u},{v}"),
        ("visitorid,event,itemid\n", "{u},view,{v}"),
        ("Drug_ID,Drug,Target_ID,Target\n", "{u},CCO{u},{v},MKK{v}"),
        ("user_id:token\titem_id:token\n", "{u}\t{v}"),
        ("reviewerID,asin,reviewerName\n", "{u},{v},R{u}"),
    ],
)
def test_two_sided_tables(file, top, row):
    named = read(file(text(top, row, RATINGS)))
    assert named.graph.kind == "two-sided" and edges(named) == set(prefixed(RATINGS, "", ""))


@pytest.mark.parametrize(
    ("row", "pairs", "option"),
    [
        ("{u}\t{v}", [(7 * u, 7 * v) for u, v in RATINGS], "--kind"),
        ("{u}\t{v}\t{k}\t88125094{k}", ONE_WAY, "--kind"),
        ("{k}20 {u} {v}", ONE_WAY, "--columns"),
    ],
)
def test_bare_numbers_in_doubt_are_a_question(file, row, pairs, option):
    with pytest.raises(InputError, match=option):
        read(file(text("", row, pairs)))


@pytest.mark.parametrize(
    "content",
    [
        text('"boss" "aide"\n', '"{n}" "{u}" "{v}"', NAMED),
        text("Report,,\nYear,2024,\nsource,target,weight\n", "{u},{v},2", NAMED) + "Total,,9\n",
        text("user1,user2,item,tag\n", "{u},{v},i{k},t{k}", NAMED),
        *(FRAME.to_json(orient=orient) for orient in ("index", "split", "table")),
        json.dumps(nx.cytoscape_data(nx.Graph(NAMED))),
        json.dumps({"nodes": [], "edges": [{"from": u, "to": v} for u, v in NAMED]}),
        json.dumps({"nodes": [{"name": "n1"}], "links": FRAME.to_dict("records")}),
    ],
    ids=lambda content: content[:12],
)
def test_undirected_lists(file, content):
    named = read(file(content))
    assert unordered(edges(named)) == unordered(NAMED) and len(named.ids) == 15


def test_a_pajek_partition_renames_no_node(file):
    network = '*Network x\n*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n'
    assert edges(read(file(network + "*Partition p\n*Vertices 2\n1\n2\n"))) == {("a", "b")}
    with pytest.raises(InputError, match="several networks"):
        read(file(network * 2))


def test_a_square_pivot_of_users_and_items_is_two_sided():
    graph = read(pd.DataFrame([[1, 2], [0, 3]]).rename_axis(index="user", columns="item")).graph
    assert graph.kind == "two-sided" and graph.num_edges == 3


@pytest.mark.parametrize("top", ['"age" "pay"\n', "15 2\n"], ids=["R", "word2vec"])
def test_node_tables_with_a_short_first_line(file, top):
    nodes = file(text(top, "n{n} {u} {v}", ONE_WAY[-15:]), "nodes.txt")
    assert read(NAMED, nodes).graph.x.shape == (15, 2)


def test_the_zeros_of_a_melted_matrix_are_no_edges(file):
    cells = [(u, v, 2 * ((u, v) in RATINGS)) for u in range(1, 16) for v in range(1, 31)]
    named = read(file(pd.DataFrame(cells, columns=["user", "item", "Freq"]).to_csv()))
    assert edges(named) == set(prefixed(RATINGS, "", "")) and len(named.ids) == 45


def test_an_unknown_column_of_zeros_and_ones_is_a_question_among_other_columns(tmp_path):
    rows = [f"n{i},n{(i * 3 + 1) % 9},lab{i % 2},{i % 3 % 2}" for i in range(9)]
    (tmp_path / "e.csv").write_text("\n".join(["source,target,assay,binds", *rows]))
    with pytest.raises(InputError, match="--label binds"):
        load_graph(tmp_path / "e.csv")
