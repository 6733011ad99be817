import functools
import http.server
import subprocess
import threading
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import torch
from sklearn.preprocessing import StandardScaler

from graphgym_mdgram.datasets import download
from graphgym_mdgram.datasets.domains import (
    DomainSettings,
    load_sources,
    load_targets,
    source_names,
)
from graphgym_mdgram.datasets.folders import read_graph
from graphgym_mdgram.datasets.generated import GENERATED, generated_domain
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.features import standardise
from tests.helpers import SHARED, needs_real_data, small_graph, write_domain


def test_loading_twice_gives_the_same_data(domains):
    first, second = (load_targets(domains, DomainSettings(target="omega"), 3) for _ in range(2))
    other = load_targets(domains, DomainSettings(target="omega"), 4)
    assert torch.equal(first[1].test["uniform"].pairs, second[1].test["uniform"].pairs)
    assert not torch.equal(first[1].graph.edges, other[1].graph.edges)
    for name in GENERATED:
        one, two = generated_domain(name, 1)[0], generated_domain(name, 1)[0]
        assert torch.equal(one.edges, two.edges) and torch.equal(one.x, two.x)


def test_stored_zeros_values_and_directions_are_ignored(tmp_path):
    entries = [0.0, 3.0, 0.5, 7.0, 0.0], ([0, 0, 1, 3, 2], [0, 1, 0, 2, 0])
    scipy.sparse.save_npz(tmp_path / "graph0.npz", scipy.sparse.csr_matrix(entries, shape=(5, 5)))
    assert read_graph(tmp_path, "0").edges.tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize("scale", [1, 1e4, 1e-30, 1e200])
def test_standardising_agrees_with_scikit_learn_at_any_scale(scale):
    x = np.random.default_rng(0).normal(5, 2, (50, 20))
    x[:, 3] = 0.1
    assert np.allclose(standardise(x * scale), StandardScaler().fit_transform(x), atol=1e-5)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (np.ones((7, 2)), "has 120 nodes"),
        (np.full((120, 2), np.nan), "nan at row 0, column 0"),
        (np.array([{}] * 120), "not a numeric array"),
    ],
)
def test_bad_features_are_refused(tmp_path, features, cause):
    write_domain(tmp_path / "d", [small_graph()])
    np.save(tmp_path / "d" / "feats0.npy", features)
    with pytest.raises(InputError, match=cause):
        read_graph(tmp_path / "d", "0")


def test_groups_of_sources_leave_the_target_out(domains):
    assert source_names(domains, DomainSettings("all", "gamma")) == ["alpha", "bare", "omega"]
    assert source_names(domains, DomainSettings("paper", "yelp")) == [
        "academic",
        "product",
        "reddit",
    ]


@pytest.mark.parametrize("spelling", ["gamma/", "./gamma", "../{root.name}/gamma", "{root}/gamma"])
def test_the_target_is_no_source_however_it_is_spelled(domains, spelling):
    target = spelling.format(root=domains)
    assert source_names(domains, DomainSettings("all", target)) == ["alpha", "bare", "omega"]
    with pytest.raises(InputError, match="also among"):
        source_names(domains, DomainSettings("alpha+gamma", target))


def test_a_copy_of_a_target_graph_is_no_source(tmp_path):
    write_domain(tmp_path / "whole", [small_graph(0), small_graph(1)])
    write_domain(tmp_path / "featureless", [replace(small_graph(1), x=None)])
    settings = DomainSettings("all", "whole")
    with pytest.raises(InputError, match="featureless/0 has the same edges as the target whole/1"):
        load_sources(tmp_path, source_names(tmp_path, settings), settings, 0)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server that holds a made-up ``product``, hashed by git itself."""
    served = tmp_path / "served" / "meta_graph" / "original" / "product"
    write_domain(served, [small_graph()])
    hashes = {
        path.name: subprocess.check_output(["git", "hash-object", path], text=True).strip()
        for path in sorted(served.iterdir())
    }
    monkeypatch.setitem(download.PAPER_HASHES, "product", hashes)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield (
            served,
            DomainSettings(target="product", mirror=f"http://127.0.0.1:{server.server_port}"),
        )
        server.shutdown()


def test_a_paper_domain_downloads_once(mirror, tmp_path):
    served, settings = mirror
    assert load_targets(tmp_path / "data", settings, 0)[0].graph.num_nodes == 120
    (served / "graph0.npz").unlink()
    assert load_targets(tmp_path / "data", settings, 0)[0].graph.num_nodes == 120


@pytest.mark.parametrize("cause", ["published hash", "404"])
def test_a_failed_download_installs_nothing(mirror, tmp_path, cause):
    served, settings = mirror
    (served / "graph0.npz").unlink()
    if cause != "404":
        (served / "graph0.npz").write_bytes(b"tampered")
    with pytest.raises(InputError, match=cause):
        load_targets(tmp_path / "data", settings, 0)
    assert not [path for path in (tmp_path / "data").iterdir() if path.is_dir()]


@needs_real_data
def test_the_published_files_match_their_hashes_and_load():
    for name, expected in download.PAPER_HASHES["product"].items():
        assert download.git_blob_hash((SHARED / "graphs/product" / name).read_bytes()) == expected
    targets = load_targets(
        SHARED / "graphs", DomainSettings(target="product", split="published"), 0
    )
    assert [target.graph.num_edges for target in targets] == [1185, 1606, 1129, 1818, 1391]
    with pytest.raises(InputError, match="20% of edges known"):
        load_targets(SHARED / "graphs", DomainSettings("", "product", 0.3, split="published"), 0)
