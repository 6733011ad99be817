import csv
import re
import warnings

import pytest

from graphgym_mdgram.errors import InputError
from tests.io.reading import PATH, edges, read, unordered

RING = [(n, n % 12 + 1) for n in range(1, 13)] + [(1, 5), (7, 2)]


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n2,3\n3,10",
        "source,target\n3,10\n2,1\n2,3\n3,2\n2,2\n",
        "\ufeffSOURCE;Target\r\n1;2\r\n\r\n2;3\r\n;\r\n3;10\r\n",
        "left\tright\r1\t2\r2\t3\r3\t10\r",
        '# A graph: "x.txt\n# FromNodeId\tToNodeId\n1\t2\n#note\n2\t3\n3\t10\n',
        "% comment\n  1   2\n2 \t3 \n3 10\n",
        "1\t2\n2\t3\n" * 200 + "3 10\n",
        "1\t2 5\n2\t3 7\n3\t10 9\n",
        "1 2 0,5\n2 3 1,5\n3 10 2,5\n",
        "1;2;0,5\n2;3;1,5\n5;5;1,0\n3;10;2,5\n",
        "1::2::5\n2::3::4\n3::10::4\n",
        "My links,\nExported 2027,\n,\nfrom,to\n1,2\n2,3\n3,10\n",
        "Links of the network\n\nfirst,second\n1,2\n2,3\n3,10\n",
        "sep=;\nsource;target\n1;2\n2;3\n3;10\n",
        '"source", "target"\n"1", "2"\n"2", "3"\n"3", "10"\n',
        ",p,q\n0,1,2\n1,2,3\n2,3,10\n",
        ",0,1\n0,1,2\n1,2,3\n2,3,10\n",
        '"from" "to"\n"1" 1 2\n"2" 2 3\n"3" 3 10\n',
        'weight,to,note,from\n9,2,"a\nb",1\n9,3,,2\n9,10,c,3\n',
        "source|target\n1|2\nsource|target\n2|3\n3|10\n",
        "1, 2\n2, 3\n#7, 8\n3, 10\n",
        "#nodes 4\n1 2\n2 3\n3 10\n",
        "1 2 {}\n2 3 {'weight': np.float64(2.0), 'note': 'a b'}\n3 10 {}\n",
        "(1, 2)\n(2, 3)\n(3, 10)\n",
        "[('1', '2'), ('2', '3'), ('3', '10')]",
        "1 -> 2\n2 -> 3\n3 -> 10\n",
        "1,2.0\n2,3.0\n3,10.0\n",
        "1,2\n2,3\n3,1e+01\n",
        "1.000000000000000000e+00 2.000000000000000000e+00\n2.000000000000000000e+00 "
        "3.000000000000000000e+00\n3.000000000000000000e+00 1.000000000000000000e+01\n",
        "4 4 4\n1 2\n2 3\n3 10\n2 1\n",
    ],
)
def test_edge_lists_as_people_save_them(file, text):
    assert edges(read(file(text))) == PATH


def test_ids_keep_their_spelling_but_for_accents(file):
    text = 'a,b\n007,7\n7,007\n7.0,NA\n\\N,null\n#tag,"x,y"\nNA,NA\n1e3,é\ne\u0301,7\n'
    named = read(file(text))
    assert set(named.ids) == {"007", "7", "7.0", "NA", "\\N", "null", "#tag", "x,y", "1e3", "é"}
    assert named.notes == {"repeated or reversed edges merged": 1, "self loops dropped": 1}


@pytest.mark.parametrize("top", ["source,target\n", "", "# A comment\n"])
def test_ids_that_look_like_comments_are_data(file, top):
    pairs = [("# of kids", "age"), ("age", "% fat"), ("% fat", "# of kids"), ("bmi", "age")]
    named = read(file(top + "".join(f"{u},{v}\n" for u, v in pairs)))
    assert unordered(edges(named)) == unordered(pairs)


def test_one_stray_space_makes_no_new_node(file):
    assert edges(read(file("1,2\n2,3\n" * 100 + "3 ,10\n"))) == PATH


def test_a_spreadsheet_error_among_numbers_is_an_id(file):
    assert ("#N/A", "3") in edges(read(file("1,2\n2,3\n#N/A,3\n")))


def test_every_skipped_line_is_counted(file):
    named = read(file("# made today\nMy links\nfrom,to\n1,2\n#7,8\nfrom,to\n# the end\n2,3\n"))
    assert named.notes == {
        "comment lines skipped": 3,
        "title lines skipped": 1,
        "repeated headers skipped": 1,
    }


@pytest.mark.parametrize("top", ["#source,target\n", "# p,q\n", "# exported\n% one other\n"])
@pytest.mark.parametrize("prefix", ["", "n"])
def test_the_header_option_eats_no_edge(file, top, prefix):
    path = file(top + "".join(f"{prefix}{u},{prefix}{v}\n" for u, v in RING))
    assert read(path, header=True, kind="undirected").graph.num_edges == len(RING)


@pytest.mark.parametrize("text", ["# my own edges\n1,2\n2,3\n", "5,2\n2,3\n3,5\n"])
def test_the_header_option_is_refused_where_the_first_row_is_an_edge(file, text):
    with pytest.raises(InputError, match="is an edge, not a header"):
        read(file(text), header=True)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("u,v\nv,w\n", 2),
        ("a,b\nc,d\ne,f\n", 3),
        ("node1,node2\nnode3,node4\n", 2),
        ("hub,1\n1,2\n2,3\n", 3),
        ("u,v\nann,bob\n", 1),
        ("Unnamed: 0,0,1\n0,5,6\n1,6,7\n", 2),
        ("boss,aide,since\nann,bob,2020-01-01\nbob,cy,2020-01-02\n", 2),
        ("0,1\nann,bob\nbob,cy\n", 2),
        ("0,1\n5,6\n", 2),
        ("source,target\nsource,a\na,sink\n", 2),
        ("wer,wen\n" + "".join(f"n{u},n{v}\n" for u, v in RING), len(RING)),
    ],
)
def test_a_first_row_is_told_from_a_header(file, text, count):
    assert read(file(text)).graph.num_edges == count


def test_a_first_row_of_unknown_words_is_a_question(file):
    path = file("ann,bob\ncid,dan\n")
    with pytest.raises(InputError, match=r"line 1: cannot tell whether 'ann, bob' is a header"):
        read(path)
    assert [read(path, header=h, kind="undirected").graph.num_edges for h in (True, False)] == [
        1,
        2,
    ]


def test_pandas_numbered_header_above_numbers_is_a_question(file):
    path = file("0,1\n" + "".join(f"{u},{v}\n" for u, v in RING[::-1]))
    with pytest.raises(InputError, match="cannot tell whether '0, 1' is a header"):
        read(path)
    assert unordered(edges(read(path, header=True))) == unordered(RING)


def test_a_first_line_of_counts_is_no_edge(file):
    rows = "".join(f"{u} {v}\n" for u, v in RING)
    named = read(file(f"12 {len(RING)}\n{rows}"))
    assert unordered(edges(named)) == unordered(RING) and named.notes["lines of counts skipped"]
    with pytest.raises(InputError, match=r"numbers of nodes and edges.*--header"):
        read(file(f"20 {len(RING)}\n{rows}"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_the_encoding_is_given_and_never_guessed(file, encoding):
    path = file("source,target\nJosé,Zoë\n".encode(encoding))
    assert edges(read(path, encoding=encoding)) == {("José", "Zoë")}
    if encoding != "utf-8":
        with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
            read(path)


def test_lines_are_counted_through_a_long_file(file):
    rows = "from,to,note\n# a comment\n" + f'1,2,"{"x" * 500}\n{"y" * 500}"\n' * 3000
    with pytest.raises(InputError, match="line 6003: expected 3 fields in '4'"):
        read(file(rows + "4\n"))


def test_a_long_field_changes_no_global_setting(file):
    before = csv.field_size_limit(), list(warnings.filters)
    path = file('from,to,note\n1,2,"' + "a line, long\n" * 200_000 + '"\n2,3,b\n3,,c\n')
    with pytest.raises(InputError, match="line 200004: the node id in column 'to' is empty"):
        read(path)
    assert (csv.field_size_limit(), warnings.filters) == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("source,target\n", "no edges"),
        ("1,2\n\n2,3\n4\n", "line 4: expected 2 fields"),
        ("4\n1,2\n2,3\n", "line 1: expected 2 fields"),
        ("1 2\n2 3\n3 4 5 6\n", "--layout lists"),
        ('from,to,note\n1,2,"a\nb"\n2,,c\n', "line 4: the node id in column 'to' is empty"),
        ('1,2\n2,"3\n3,4\n', "line 2: a quote is not closed"),
        ('from,to\na,"b\nc,d\ne,"f\n', "line 2: a quote is not closed"),
        ("1,7,8\n2,8,9\n3,9,7\n4,7,6\n5,6,9\n", "Choose two with --columns"),
        ("1,2\n".encode("utf-16-le"), "--encoding"),
        ("1\n2\n3\n", "one column only"),
    ],
)
def test_broken_or_ambiguous_edges_name_the_file_line_and_cause(file, content, message):
    with pytest.raises(InputError, match=rf"(?=.*edges\.csv).*{re.escape(message)}"):
        read(file(content))
