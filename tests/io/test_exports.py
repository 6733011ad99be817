"""Files as other tools and publishers save them."""

import json
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.extend import extend
from tests.io.edges.test_kinds import ARCS, MATRIX, NAMES, ONE_WAY, RATINGS, prefixed
from tests.io.reading import edges, read, unordered

NAMED = prefixed(ONE_WAY, "n", "n")
JODIE = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
FRAME = pd.DataFrame(NAMED, columns=["source", "target"])


def text(top, row, pairs):
    rows = (
        row.format(u=u, v=v, n=n, k=n % 5 + 1, odd=n % 2, sign=n % 2 or -1)
        for n, (u, v) in enumerate(pairs, 1)
    )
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


@pytest.mark.parametrize("empty", [0, None])
def test_the_empty_cells_of_a_melted_matrix_are_no_edges(file, empty):
    cells = [(u, v, 2 if (u, v) in RATINGS else empty) for u in range(1, 16) for v in range(1, 31)]
    named = read(file(pd.DataFrame(cells, columns=["user", "item", "Freq"]).to_csv()))
    assert edges(named) == set(prefixed(RATINGS, "", "")) and len(named.ids) == 45


def test_the_zeros_of_a_melted_triangle_are_no_edges(file):
    cells = [(*pair, 2 * ({*pair} in unordered(NAMED))) for pair in combinations(NAMES, 2)]
    named = read(file(pd.DataFrame(cells, columns=["source", "target", "count"]).to_csv()))
    assert unordered(edges(named)) == unordered(NAMED)


SPARE = ",".join(f"f{number}" for number in range(40))
LINKED = [pair for n, pair in enumerate(NAMED) if n % 2 == 0]


@pytest.mark.parametrize(
    ("top", "row", "label"),
    [
        ("source,target,assay,binds\n", "{u},{v},lab{k},{odd}", "binds"),
        ("source,target,date,assay,binds\n", "{u},{v},2024-01-0{k},lab{k},{odd}", "binds"),
        ("source,target,binds\n", "{u},{v},{sign}", "binds"),
        ("drug,protein,target\n", "{u},{v},{odd}", "target"),
        ("", "{u},{v},0.{k},{odd}", "4"),
        ("", "{u},{v},{odd},0.{k},170000000{k}", "3"),
        (f"source,target,{SPARE},binds\n", "{u},{v}," + "0.{k}," * 40 + "{odd}", "binds"),
    ],
    ids=["named", "timed", "signs", "target", "bare", "bare and timed", "wide"],
)
def test_an_unknown_column_of_zeros_and_ones_is_a_question_wherever_it_is(file, top, row, label):
    path = file(text(top, row, NAMED))
    with pytest.raises(InputError, match=f"--label {label} if 0 means"):
        read(path)
    assert unordered(edges(read(path, label=label))) == unordered(LINKED)
    assert unordered(edges(read(path, label="none"))) == unordered(NAMED)


def test_gaps_do_not_hide_a_column_of_zeros_and_ones(file):
    with pytest.raises(InputError, match="--label binds"):
        read(file("source,target,binds\na,b,1\nb,c,0\nc,d,NA\n"))


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("source,target,timestamp,label\n", "{u},{v},{n},{odd}"),
        ("source,target,y\n", "{u},{v},{sign}"),
        (f"source,target,{SPARE},label\n", "{u},{v}," + "0.{k}," * 40 + "{odd}"),
    ],
    ids=["timed", "signs", "wide"],
)
def test_a_conventional_label_needs_no_option(file, top, row):
    assert unordered(edges(read(file(text(top, row, NAMED))))) == unordered(LINKED)


@pytest.mark.parametrize(("yes", "no"), [("WAHR", "FALSCH"), ("t", "f"), ("positive", "negative")])
def test_a_label_in_other_words(file, yes, no):
    assert edges(read(file(f"source;target;label\na;b;{yes}\nb;c;{no}\n"))) == {("a", "b")}


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("user_id,item_id,timestamp,state_label\n", "{u},{v},{n}.0,{odd}"),
        (JODIE, "{u},{v},{n}.0,{odd},0.{k},-0.{k}"),
        (JODIE, "{u},{v},{n}.0,{odd}" + ",0.{k}" * 8),
        (",u,i,ts,label,idx\n", "{n},{u},10{v},{n}.0,{odd}.0,{n}"),
    ],
)
def test_jodies_labels_are_states_and_every_row_is_a_link(file, top, row):
    graph = read(file(text(top, row, RATINGS))).graph
    assert graph.kind == "two-sided" and graph.non_links is None
    assert graph.num_edges == len(graph.events.times) == len(RATINGS)


def test_a_label_that_would_leave_a_log_few_links_is_a_question(file):
    rows = text("user,item,timestamp,label\n", "{u},{v},{n},0", RATINGS)
    with pytest.raises(InputError, match=r"nearly all.*--label label.*--label none"):
        read(file(rows + "1,1,999,1\n"))


def test_a_label_on_a_graphs_own_edges_is_a_question():
    with pytest.raises(InputError, match="--label label if 0 means"):
        read(nx.Graph([(1, 2, {"label": 1}), (2, 3, {"label": 0})]))


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("% sym weighted\n", "{u} {v} {odd}"),
        ("% sym multiweighted\n", "{u} {v} {odd} {n}"),
        ("Source,Target,Type,Weight\n", "{u},{v},Undirected,{odd}"),
        ("", "{u} {v} {{'weight': {odd}}}"),
    ],
)
def test_a_declared_weight_of_zeros_and_ones_is_a_weight(file, top, row):
    graph = read(file(text(top, row, NAMED))).graph
    assert graph.non_links is None and graph.num_edges == len(NAMED)
    assert graph.weights.sum() == len(LINKED)


@pytest.mark.parametrize("units", ["-,-", "(id),(id)", "[gene],[gene]", "string,string", "id,id"])
@pytest.mark.parametrize("pairs", [ONE_WAY, NAMED, [("ann", "bob"), ("bob", "cy")]])
def test_a_row_of_units_is_no_edge(file, units, pairs):
    named = read(file(text(f"source,target\n{units}\n", "{u},{v}", pairs)))
    assert set(named.ids) == set().union(*unordered(pairs))
    assert named.notes == {"rows of units skipped": 1}


def test_a_second_row_of_unknown_words_above_numbers_is_a_question(file):
    path = file(text("source,target\nQuelle,Ziel\n", "{u},{v}", ONE_WAY))
    with pytest.raises(InputError, match=r"line 2: 'Quelle, Ziel' is unlike.*--header"):
        read(path)
    assert ("Quelle", "Ziel") in edges(read(path, header=True))


def test_a_row_of_units_above_values_or_features(file):
    rows = text("from,to,weight,date\nNr.,Nr.,kg,yyyy-mm-dd\n", "{u},{v},{k},2024-01-0{k}", NAMED)
    nodes = file(text("id,age\n,years\n", "n{n},{k}", NAMED[:15]), "nodes.csv")
    named = read(file(rows), nodes)
    assert named.graph.x.shape == (15, 1) and named.notes == {"rows of units skipped": 2}


@pytest.mark.parametrize(
    "pairs",
    [[("text", "id"), ("id", "a")], [("(a)", "(b)"), ("(c)", "(d)")], [("hub", "n1"), *NAMED]],
)
def test_a_first_edge_is_not_taken_for_units(file, pairs):
    assert unordered(edges(read(file(text("source,target\n", "{u},{v}", pairs))))) == unordered(
        pairs
    )


@pytest.mark.parametrize(("top", "row"), [("user,item\n", "{u},{v},"), ("user,item,\n", "{u},{v}")])
def test_a_closing_delimiter_does_not_cost_the_header(file, top, row):
    named = read(file(text(top, row, RATINGS)))
    assert named.columns.end_names == ["user", "item"] and not named.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text("user,item\n", "{u},{v},{k},{n}", RATINGS), "line 1: expected 4 fields"),
        (text(",3\n", "{u},{v}", ONE_WAY), "line 1"),
        (text("from,to\n1,NULL\n", "{u},{v}", ONE_WAY), "line 2: .* reads 'NULL' among numbers"),
        ("from,to\n1,2\n2,1.23457E+11\n", "line 3: .* lost digits"),
    ],
    ids=["header", "first id", "gap", "rounded"],
)
def test_damaged_lists_are_refused(file, content, message):
    with pytest.raises(InputError, match=message):
        read(file(content))


def test_joined_files_may_spell_numbers_both_ways(file):
    rows = text("from,to\n", "{u},{v}", ONE_WAY) + text("", "{u}.0,{v}.0", ONE_WAY)
    assert unordered(edges(read(file(rows + "Total,99\n")))) == unordered(ONE_WAY)


SQUARE = pd.DataFrame(MATRIX, NAMES, NAMES)


@pytest.mark.parametrize(
    "content",
    [
        pd.concat([SQUARE, SQUARE.sum().to_frame("Total").T]).assign(Total=9).to_csv(),
        SQUARE.to_csv(lineterminator=",\n"),
        pd.crosstab(*np.array(prefixed(ARCS, "n", "n")).T, margins=True).to_csv(),
        SQUARE.rename(columns={"n3": "N.3"}).to_csv(),
    ],
    ids=["totals", "closing delimiter", "margins", "one label respelled"],
)
def test_matrices_as_spreadsheets_save_them(file, content):
    named = read(file(content))
    assert edges(named) == set(prefixed(ARCS, "n", "n")) and len(named.ids) == 15


def test_a_symmetric_matrix_with_rs_column_names_has_one_set_of_nodes(file):
    path = file(pd.DataFrame(MATRIX | MATRIX.T, range(1, 16), NAMES).to_csv())
    assert unordered(edges(read(path))) == unordered(ARCS)
    assert set(NAMES) < set(read(path, kind="two-sided").ids)


def test_the_zeros_of_a_matrix_as_a_dict_are_no_edges():
    assert unordered(edges(read(SQUARE.to_dict()))) == unordered(prefixed(ARCS, "n", "n"))


def test_a_cross_tabulation_of_edges_has_one_set_of_nodes():
    named = read(pd.crosstab(FRAME["source"], FRAME["target"]).iloc[:-2])
    assert named.graph.kind == "directed" and len(named.ids) == 15


def test_a_node_table_that_fits_the_second_side_is_a_question(file):
    ratings = pd.DataFrame(RATINGS, columns=["user", "item"])
    items = pd.DataFrame({"id": range(1, 31), "price": range(30)})
    with pytest.raises(InputError, match=r"--target-features.*--id-column id"):
        read(ratings, items)
    assert read(ratings, None, items).graph.num_sources == 15
    assert read(ratings, items, id_column="id").graph.num_sources == 30
    assert read(ratings, items[:15]).encoders[1] is None


def test_a_first_column_that_meets_few_nodes_is_not_taken_for_their_ids():
    nodes = pd.DataFrame({"age": range(14, 29), "height": 1.5})
    with pytest.raises(InputError, match=r"only 2 ids in column 'age'.*--id-column"):
        read(ONE_WAY, nodes)
    assert len(read(ONE_WAY, nodes, id_column="age").ids) == 28


@pytest.mark.parametrize("cell", ["2018-10", "Mon Oct 01 00:00:00 +0000 2018"])
def test_other_spellings_of_a_time(file, cell):
    times = read(file(f"source,target,created_at\na,b,{cell}\n")).graph.events.times
    assert times.tolist() == [pd.Timestamp("2018-10-01").timestamp()]


def test_a_label_that_is_mostly_blank_is_not_left_out(file):
    with pytest.raises(InputError, match="line 3: the label ''"):
        read(file("source,target,label\na,b,yes\nb,c,\nc,d,\n"))


def test_a_label_counts_in_rows_that_are_added():
    larger, _ = extend(read(FRAME.assign(note="x")), FRAME[:2].assign(target="new", label=[1, 0]))
    assert larger.graph.num_edges == len(FRAME) + 1


def test_decimal_commas_between_semicolons(file):
    named = read(file("source;target;weight\na;b;1,250\nb;c;2,500\n"))
    assert named.graph.weights.tolist() == [1.25, 2.5]
