"""Downloads from a server on the loopback address, which fails or serves code when told to."""

import functools
import http.server
import io
import pickle
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric import datasets
from torch_geometric.data import Data

from graphgym_mdgram.cli.main import main
from graphgym_mdgram.datasets import download
from graphgym_mdgram.datasets.pickles import safe_loading
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.run.runner import run
from tests.cli.test_sample import EDGES, X, planetoid
from tests.helpers import ROOT, words


class Payload:
    """Unpickling it makes a file."""

    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return open, (str(self.marker), "w")


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "cut short":
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.wfile.write(b"ff\r\npart")
        elif fault != "hang up":
            self.send_error(fault) if fault else super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_SECONDS", (0, 0, 0))
    (folder := tmp_path / "served").mkdir()
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.faults, server.requests = folder, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(datasets.Planetoid, "url", server.url)
        monkeypatch.setattr(datasets.FacebookPagePage, "url", f"{server.url}/facebook.npz")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def sample(source, folder):
    places = {"--root": folder / "root", "--out": folder / "out"}
    main(["sample", source, "--nodes", "50", *words(places)])


def train_on_cora(folder):
    own = {"dataset.dir": folder / "root", "out_dir": folder, "optim.max_epoch": 1}
    return run(ROOT / "configs/plain/cora.yaml", 1, own)


@pytest.mark.parametrize("load", [functools.partial(sample, "Planetoid:Cora"), train_on_cora])
def test_a_pickle_runs_no_code_on_its_first_download(server, tmp_path, load):
    planetoid(server.folder)
    (server.folder / "ind.cora.graph").write_bytes(pickle.dumps(Payload(tmp_path / "ran")))
    with pytest.raises((SystemExit, InputError), match=r"not plain data: it refers to _?io\.open"):
        load(tmp_path)
    assert server.requests and not (tmp_path / "ran").exists()


def test_an_array_of_objects_runs_no_code(server, tmp_path):
    np.savez(server.folder / "facebook.npz", features=np.array([Payload(tmp_path / "ran")]))
    with pytest.raises(SystemExit, match="not plain data"):
        sample("FacebookPagePage", tmp_path)
    assert not (tmp_path / "ran").exists()


def torch_bytes(value):
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


def eval_in_a_dataset(file):
    eval("eval(text)", {"__name__": "torch_geometric.datasets.any", "text": file.read()})


@pytest.mark.parametrize(
    ("dump", "load"),
    [
        (pickle.dumps, pickle.load),
        (pickle.dumps, pd.read_pickle),
        (pickle.dumps, lambda file: np.load(file, allow_pickle=True)),
        (torch_bytes, lambda file: torch.load(file, weights_only=False)),
        (lambda payload: f"open({str(payload.marker)!r}, 'w')".encode(), eval_in_a_dataset),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_every_reader_is_guarded_in_the_block_and_only_there(tmp_path, dump, load):
    content = dump(Payload(tmp_path / "ran"))
    with pytest.raises(InputError, match="not plain data"), safe_loading(tmp_path):
        load(io.BytesIO(content))
    assert not (tmp_path / "ran").exists()
    load(io.BytesIO(content))
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_plain_data_passes(protocol):
    data = {"x": X, "label": np.int64(3), "nodes": {1, 2}}
    with safe_loading(Path()):
        loaded = pickle.loads(pickle.dumps(data, protocol))
    np.testing.assert_equal(loaded, data)


def test_a_processed_graph_passes(monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # as OGB's users often have
    content = torch_bytes((Data(x=torch.eye(2)), None))
    with safe_loading(Path()):
        assert torch.equal(torch.load(io.BytesIO(content))[0].x, torch.eye(2))


def test_a_run_tries_its_download_again_and_then_gives_up(server, tmp_path):
    planetoid(server.folder)
    server.faults += [503] * 100
    with pytest.raises(InputError, match="Cannot download"):
        train_on_cora(tmp_path)
    server.faults[server.requests // 4 :] = []  # as many as spoil one attempt
    assert (train_on_cora(tmp_path) / "0/done").exists()


def test_pygs_download_is_tried_again(server, tmp_path):
    np.savez(server.folder / "facebook.npz", features=X, target=np.zeros(600), edges=EDGES.T)
    server.faults += [503, "cut short", "hang up"]
    sample("FacebookPagePage", tmp_path)
    ids = np.load(tmp_path / "out/ids0.npy")
    assert server.requests == 4 and np.array_equal(np.load(tmp_path / "out/feats0.npy"), X[ids])


@pytest.mark.parametrize(
    ("faults", "requests", "message"),
    [([503, "cut short", "hang up"], 4, None), ([429] * 4, 4, "429"), ([404], 1, "404")],
)
def test_a_domain_is_tried_again_unless_the_refusal_is_final(
    server, tmp_path, faults, requests, message
):
    (served := server.folder / "meta_graph/original/d").mkdir(parents=True)
    (served / "graph0.npz").write_bytes(b"whole")
    server.faults += faults
    arguments = tmp_path / "d", {"graph0.npz": download.git_blob_hash(b"whole")}, server.url
    if message:
        with pytest.raises(InputError, match=message):
            download.download_domain(*arguments)
    else:
        download.download_domain(*arguments)
    assert server.requests == requests
    assert (tmp_path / "d/graph0.npz").exists() == (message is None)
