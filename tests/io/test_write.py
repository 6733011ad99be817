import os
import re
import stat
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.write import check_output, escape, unescape, write_links

LINKS = pd.DataFrame({"source": ["a"], "target": ["b"], "score": [0.5]})
CSV = "source,target,score\na,b,0.5\n"


def write(links, path):
    check_output(path, [])
    write_links(links, path)


@given(st.lists(st.text("'=+-@\t1a", min_size=1, max_size=4), min_size=1))
def test_the_escape_disarms_formulas_and_is_reversible(ids):
    escaped = escape(pd.Series(ids))
    assert list(unescape(escaped)) == ids
    assert all(text[0] not in "=+-@\t" or re.fullmatch(r"-\d+", text) for text in escaped)


@given(
    st.lists(
        st.tuples(st.none() | st.text('a1 ,"\né', min_size=1), st.integers(-9, 9), st.floats())
    ),
    st.sampled_from(["float64", "float32"]),
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_text_is_what_pandas_writes(tmp_path_factory, rows, dtype):
    links = pd.DataFrame(rows, columns=list(LINKS)).astype({"score": dtype})
    write(links, path := tmp_path_factory.getbasetemp() / "links.csv")
    assert path.read_bytes() == links.to_csv(index=False, lineterminator="\n").encode()


def test_scores_of_every_size_in_several_blocks(tmp_path):
    scores = 10 ** np.random.default_rng(0).uniform(-8, 1, 70_000)
    links = pd.DataFrame({"source": "a", "target": np.arange(len(scores)), "score": scores})
    write(links, tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text() == links.to_csv(index=False, lineterminator="\n")


def test_every_column_of_text_stays_text(tmp_path):
    write(LINKS.assign(target="b\r=1", why="=HYPERLINK(1)"), tmp_path / "o.csv")
    assert pd.read_csv(tmp_path / "o.csv").to_numpy().tolist() == [
        ["a", "b\r=1", 0.5, "'=HYPERLINK(1)"]
    ]


@pytest.mark.parametrize("name", ["o.csv", "o.TSV.GZ", "o", "o.csv.zip", "o.txt.xz", "o.csv.bz2"])
def test_scores_keep_their_order(tmp_path, name):
    scores = [1e-300, 2e-300, 1 - 2e-15, 1 - 1e-15, 1.0]
    write(pd.DataFrame({"source": "a", "target": "b", "score": scores}), tmp_path / name)
    back = pd.read_csv(tmp_path / name, sep="\t" if "TSV" in name else ",", dtype=str)
    assert list(map(float, back["score"])) == scores


def test_ids_of_several_types_go_into_parquet_as_text(tmp_path):
    write(
        pd.DataFrame({"source": [1, "a"], "target": [2, 3], "score": 0.5}), tmp_path / "o.parquet"
    )
    assert pd.read_parquet(tmp_path / "o.parquet")["source"].tolist() == ["1", "a"]


def test_a_link_is_followed_and_the_mode_kept(tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    write(LINKS, tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink() and (tmp_path / "real.csv").read_text() == CSV
    assert stat.S_IMODE((tmp_path / "real.csv").stat().st_mode) == 0o600


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "any.name")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    write(LINKS, pipe)
    reader.join(10)
    assert received == [CSV] and pipe.is_fifo()


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output(name, capfd):
    write(LINKS, Path(name))
    assert capfd.readouterr().out == CSV


def test_a_device_is_accepted():
    check_output(Path(os.devnull), [Path(os.devnull)])
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("o.xlsx", "Cannot write .xlsx"),
        ("o.cvs", "Cannot write .cvs"),
        ("edges.csv/o.csv", "Cannot write"),
        ("edges.csv", "also an input"),
        (".", "is a folder"),
    ],
)
def test_a_wrong_place_is_refused_beforehand(file, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [file("1,2\n"), None])
    assert [path.name for path in tmp_path.iterdir()] == ["edges.csv"]
