from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from graphgym_mdgram.errors import InputError
from tests.io.reading import edges, named_pairs, read, unordered, weights

RNG = np.random.default_rng(0)
ARCS = sorted({(u, v) for u, v in RNG.integers(1, 16, (150, 2)).tolist() if u != v})
ONE_WAY = [(u, v) for u, v in ARCS if u < v or (v, u) not in ARCS]
RATINGS = sorted(set(zip(*RNG.integers(1, [[16], [31]], (2, 200)).tolist(), strict=True)))


def lines(rows, between=","):
    return "".join(between.join(map(str, row)) + "\n" for row in rows)


def prefixed(rows, first, second):
    return [(f"{first}{u}", f"{second}{v}") for u, v in rows]


def with_values(rows, start=2):
    return [(*row, start + number) for number, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("top", "rows", "kind"),
    [
        ("source,target\n", ARCS, "undirected"),
        ("", ARCS, "undirected"),
        ("Gene A,Gene B\n", ARCS, "undirected"),
        ("user_id,friend_id\n", ARCS, "undirected"),
        ("caller,callee\n", ONE_WAY, "undirected"),
        ("source,target,weight\n", with_values(ONE_WAY), "undirected"),
        ("lender,borrower\n", prefixed(ARCS, "n", "n"), "undirected"),
        ("follower_id,followee_id\n", ARCS, "directed"),
        ("# Directed graph (each pair once): a.txt\n", ARCS, "directed"),
        ("# Undirected graph: a.txt\n", prefixed(RATINGS, "u", "i"), "undirected"),
        ("# Directed graph\n", ARCS + [(v, u) for u, v in ARCS], "undirected"),
        ("% asym unweighted\n", ARCS, "directed"),
        ("% sym positive\n", with_values(ARCS), "undirected"),
        ("% bip unweighted\n% 9 9 9\n", RATINGS, "two-sided"),
        ("Source,Target,Type\n", [(*arc, "Directed") for arc in ARCS], "directed"),
        ("userId,movieId,rating\n", with_values(RATINGS), "two-sided"),
        ("CUSTOMERID,product_id\n", RATINGS, "two-sided"),
        ("drug,target,source\n", [(*pair, "assay") for pair in RATINGS], "two-sided"),
        ("bee,flower\n", prefixed(RATINGS, "b", "f"), "two-sided"),
        ("source,target\n", prefixed(RATINGS, "u", "i"), "two-sided"),
        ("", [(u, 100 + v) for u, v in RATINGS], "two-sided"),
        ("", [(0, leaf) for leaf in range(1, 30)], "undirected"),
        ("source,target\n", [(2 * n, 2 * n + 1) for n in range(30)], "undirected"),
    ],
)
def test_the_kind_and_its_edges(file, top, rows, kind):
    named = read(file(top + lines(rows)))
    assert named.graph.kind == kind
    if kind == "undirected":
        assert unordered(edges(named)) == unordered(rows)
    else:
        assert edges(named) == {(str(u), str(v)) for u, v, *_ in rows}
    sides = [{row[0] for row in rows}, {row[1] for row in rows}]
    assert len(named.ids) == (
        sum(map(len, sides)) if kind == "two-sided" else len(sides[0] | sides[1])
    )


@pytest.mark.parametrize(
    ("top", "rows"),
    [
        ("bee,flower\n", RATINGS),
        ("", RATINGS),
        ("source,target,weight\n", with_values(ARCS)),
        ("", with_values(ARCS, 1_700_000_000)),
    ],
)
def test_what_cannot_be_told_is_one_question(file, top, rows):
    path = file(top + lines(rows))
    with pytest.raises(InputError, match="Give --kind"):
        read(path)
    assert read(path, kind="two-sided").graph.num_edges == len(rows)


def test_gephis_undirected_rows_go_both_ways_in_a_directed_graph(file):
    named = read(file("Source,Target,Type,Label\na,b,Directed,likes\nb,c,Undirected,\n"))
    assert edges(named) == {("a", "b"), ("b", "c"), ("c", "b")}


@pytest.mark.parametrize(
    ("header", "row", "ends"),
    [
        ("caller,callee,start,end", "{u},{v},2024-01-0{k},2024-02-0{k}", ("caller", "callee")),
        ("boss,aide,from,to", "n{u},n{v},2024-01-0{k},2024-02-0{k}", ("boss", "aide")),
        ("boss,aide,x,y", "n{u},n{v},{k},1{k}", ("boss", "aide")),
        ("boss,aide,note", "n{u},n{v},met {k} times", ("boss", "aide")),
        ("boss,aide,from,to", "n{u},n{v},19{n},20{n}", ("boss", "aide")),
        ("when,boss,aide", "2024-01-0{k},n{u},n{v}", ("boss", "aide")),
        ("id,p,q", "{n},{u},{v}", ("p", "q")),
        ("batch,user1,user2", "{k},{u},{v}", ("user1", "user2")),
        ("#Interaction,Gene A,Gene B,System", "x{n},G{u},G{v},screen", ("Gene A", "Gene B")),
        ("head,relation,tail", "{u},{k},{v}", ("head", "tail")),
        ("to_bank,src_id,dst_id,from_bank", "{k},{u},{v},{k}", ("src_id", "dst_id")),
    ],
)
def test_the_ends_are_found(file, header, row, ends):
    rows = [row.format(u=u, v=v, n=n, k=n % 7 + 2) for n, (u, v) in enumerate(ONE_WAY)]
    named = read(file("\n".join([header, *rows])))
    assert (named.columns.source, named.columns.target) == ends
    assert named.graph.num_edges == len(ONE_WAY)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "170000{n:04},{u},{v}"),
        ("x,y,boss,aide\n", "{n},1{n},n{u},n{v}"),
        ("home,away,goals1,goals2\n", "{u},{v},{n},3"),
    ],
)
def test_ends_in_doubt_are_a_question(file, header, row):
    rows = [row.format(u=u, v=v, n=7 * n) for n, (u, v) in enumerate(ONE_WAY)]
    with pytest.raises(InputError, match="--columns"):
        read(file(header + "\n".join(rows)))


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("1.0", "0.0"), ("TRUE", "False"), (1, -1)])
def test_labels_give_links_and_known_non_links(file, yes, no):
    text = f"source,target,label\na,b,{yes}\nb,c,{no}\nc,b,{no}\nb,a,{no}\nc,d,{yes}\nd,e,{no}\n"
    named = read(file(text))
    assert edges(named) == {("a", "b"), ("c", "d")}
    assert named_pairs(named, named.graph.non_links) == [("b", "c"), ("d", "e")]
    assert read(file(text), label="none").graph.num_edges == 4


@pytest.mark.parametrize(("top", "label"), [("source,target,seen\n", "seen"), ("", "3")])
def test_zeros_and_ones_under_another_name_are_a_question(file, top, label):
    path = file(top + "a,b,1\nb,c,0\nc,a,1\n")
    with pytest.raises(InputError, match=f"--label {label} if 0 means"):
        read(path)
    assert [read(path, label=own).graph.num_edges for own in (label, "none")] == [2, 3]


def test_a_label_that_is_neither_is_named(file):
    with pytest.raises(InputError, match="line 4: the label '2' in column 'label' is neither"):
        read(file("source,target,label\na,b,1\nb,c,0\nc,d,2\n"))


def test_weights_add_up_but_an_edge_listed_both_ways_counts_once(file):
    text = "source,target,weight\na,b,2\nb,a,2\nb,c,1.5\nb,c,1.5\nc,d,-4\nd,e,\n"
    named = read(file(text))
    assert weights(named) == {("a", "b"): 2, ("b", "c"): 3, ("c", "d"): -4, ("d", "e"): 1}
    assert named.notes["missing weights taken as 1"] == 1
    assert read(file(text), weight="none").graph.weights is None


@pytest.mark.parametrize(
    "style", ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", None]
)
def test_times_are_seconds_since_1970(file, style):
    times = pd.to_datetime(["2021-03-25 18:30", "2020-01-02 09:00", "2021-03-04 00:00"])
    seconds = [int(time.timestamp()) for time in times]
    cells = seconds if style is None else times.strftime(style)
    named = read(file("source,target,date\n" + lines(zip("aba", "bcb", cells, strict=True))))
    events = named.graph.events
    assert events.times.tolist() == sorted(seconds) and events.edge.tolist() == [1, 0, 0]


def test_a_bare_list_has_its_weight_and_time(file):
    named = read(file("1 2 4 1700000000\n2 3 5 1700000500\n"))
    assert named.describe()["columns"] == {
        "source": 1, "target": 2, "label": None, "weight": 3, "time": 4, "left_out": [],
    }  # fmt: skip


MATRIX = np.zeros((15, 15), int)
MATRIX[tuple(np.array(ARCS).T - 1)] = 1
NAMES = [f"n{number}" for number in range(1, 16)]


@pytest.mark.parametrize("ids", [NAMES, list(range(15)), list(range(1, 16))])
@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "index_label": "node"}, {"index": False}, {"index_label": False}]
)
@pytest.mark.parametrize("scale", [1, 2.5])
def test_adjacency_matrices_as_tables(file, ids, style, scale):
    named = read(file(pd.DataFrame(MATRIX * scale, ids, ids).to_csv(**style)))
    assert edges(named) == {(str(ids[u - 1]), str(ids[v - 1])) for u, v in ARCS}
    assert named.graph.kind == "directed"


def test_bare_and_rectangular_matrices_as_tables(file):
    bare = read(file(lines(MATRIX | MATRIX.T, " ")))
    assert (
        unordered(edges(bare)) == unordered(np.array(ARCS) - 1) and bare.graph.kind == "undirected"
    )
    pivot = pd.DataFrame(with_values(prefixed(RATINGS, "u", "i"))).pivot(
        index=0, columns=1, values=2
    )
    expected = {(u, v): w for u, v, w in with_values(prefixed(RATINGS, "u", "i"))}
    for source in (file(pivot.rename_axis("user").to_csv()), pivot):
        named = read(source)
        assert named.graph.kind == "two-sided" and weights(named) == expected


@pytest.mark.parametrize("spell", [",".join, " ".join, "|".join, str])
def test_neighbour_lists(file, spell):
    lists = {u: [str(v) for own, v in ONE_WAY if own == u] for u in range(1, 17)}
    frame = pd.DataFrame({"node": list(lists), "neighbors": map(spell, lists.values())})
    named = read(file(frame.to_csv(index=False)))
    assert unordered(edges(named)) == unordered(ONE_WAY) and len(named.ids) == 16


def test_lists_of_other_things_need_the_option(file):
    path = file("user,items\nann,a|b\nbob,b|c\n")
    with pytest.raises(InputError, match="--layout lists"):
        read(path)
    named = read(path, layout="lists")
    assert named.graph.kind == "two-sided" and named.graph.num_edges == 4


@pytest.mark.parametrize("row", ["{u},{a},{b},{c}", "{u}: {a}, {b}, {c}", "{u}\t{a} {b} {c}"])
def test_a_node_and_its_neighbours_in_each_row_need_the_option(file, row):
    lists = {u: [(u + step) % 11 for step in (1, 2, 4)] for u in (3, 1, 4, 0, 5, 9, 2, 6, 8, 7, 10)}
    path = file("".join(row.format(u=u, a=a, b=b, c=c) + "\n" for u, (a, b, c) in lists.items()))
    expected = unordered((u, v) for u in lists for v in lists[u])
    assert unordered(edges(read(path, layout="lists"))) == expected
    with suppress(InputError):  # whatever is read without the option must be right too
        assert unordered(edges(read(path))) == expected


@pytest.mark.parametrize("index", [False, True])
def test_two_rows_as_pandas_saves_them(file, index):
    named = read(file(pd.DataFrame(ONE_WAY).T.to_csv(index=index)))
    assert unordered(edges(named)) == unordered(ONE_WAY)


@pytest.mark.parametrize("names", [("", ""), ("source,", "target,")])
def test_two_rows_of_ends(file, names):
    rows = [
        name + lines([ends]) for name, ends in zip(names, zip(*ONE_WAY, strict=True), strict=True)
    ]
    assert unordered(edges(read(file("".join(rows))))) == unordered(ONE_WAY)
