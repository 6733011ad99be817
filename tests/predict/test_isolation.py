"""Predicting neither reads nor changes the state that PyTorch and GraphGym share among threads."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.isolation import isolated
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.methods.restore import Restored, restore
from graphgym_mdgram.predict.graph_model import Adapted
from graphgym_mdgram.progress import silent
from graphgym_mdgram.seeding import generator_for, seeded
from tests.helpers import build, python, small_graph
from tests.predict.graphs import FORMAT1, MDGRAM

GRAPH = small_graph(nodes=40, degree=5)


@pytest.fixture
def quick_mdgram(tmp_path):
    """The stored MD-Gram, with other values for some keys."""

    def write(**changes):
        model = read_model(MDGRAM)
        config = model.config | {"mdgram.preprocess_steps": 2} | changes
        write_model(tmp_path / "mdgram", replace(model, config=config))
        return tmp_path / "mdgram"

    return write


@pytest.fixture(params=["mdgram_plus", "mdgram"])
def model(request, lean_plus, quick_mdgram):
    return lean_plus if request.param == "mdgram_plus" else quick_mdgram()


def predict(model, seed=0):
    predictor = LinkPredictor(model, updates=3, seed=seed)
    links = predictor.fit(GRAPH.edges.numpy().T, GRAPH.x.numpy()).top_k(2)
    assert predictor.explain(links[:2])["reason"].all()
    return links["score"].to_numpy()


def test_eight_predictors_in_four_threads_give_the_serial_result(model):
    serial = [predict(model, seed) for seed in range(2)]
    config, generator, draws = cfg.dump(), torch.Generator().manual_seed(0), 0
    torch.manual_seed(0)
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(predict, model, number % 2) for number in range(8)]
        while wait(futures, timeout=0.05).not_done:
            assert torch.rand(()) == torch.rand((), generator=generator) and cfg.dump() == config
            draws += 1
    assert draws and torch.equal(torch.get_rng_state(), generator.get_state())
    assert all(np.array_equal(own.result(), serial[at % 2]) for at, own in enumerate(futures))
    assert not np.array_equal(*serial)


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
        assert torch.get_default_dtype() is dtype
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_callers_modes_change_nothing(model):
    expected = predict(model)
    modes = [default_dtype(torch.float64), default_dtype(torch.bfloat16), torch.device("meta")]
    for mode in [*modes, torch.autocast("cpu"), torch.no_grad(), torch.inference_mode()]:
        with mode:
            assert predict(model) == pytest.approx(expected, rel=1e-3), mode


def test_only_registered_parts_borrow_the_config_and_they_give_it_back(quick_mdgram):
    plain = quick_mdgram()
    expected = predict(plain)
    with restore(read_model(plain)).in_use():
        assert cfg.model.type != "mdgram"
    # Half of our own loss, which Adam hardly notices.
    borrowing = quick_mdgram(**{"model.loss_fun": "cross_entropy"})
    with overridden({"gnn.dim_inner": 77}):
        before = cfg.dump()
        with restore(read_model(borrowing)).in_use():
            assert cfg.model.type == "mdgram"
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(predict, [borrowing] * 2)
        assert cfg.dump() == before
    assert np.array_equal(first, second) and first == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "mdgram_plus"])
def test_no_method_draws_from_the_global_generator(name):
    restored, pairs = Restored(build(name), nullcontext), GRAPH.edges.flip(1)[:, :5]
    before = torch.get_rng_state()
    assert Adapted(restored, GRAPH, 1, 0, silent).log_odds(pairs).isfinite().all()
    assert torch.equal(torch.get_rng_state(), before)


DRAWS = {
    "rand": lambda: torch.rand(4),
    "randint": lambda: torch.randint(99, (4,)),
    "randn_like": lambda: torch.randn_like(torch.ones(4)),
    "linear": lambda: nn.Linear(3, 3).weight,
    "embedding": lambda: nn.Embedding(3, 3).weight,
    "orthogonal": lambda: nn.init.orthogonal_(torch.empty(3, 3)),
    "dropout": lambda: nn.Dropout(0.3, inplace=True)(torch.ones(30)),
    "bernoulli": lambda: torch.bernoulli(torch.full((30,), 0.5)),
}
WITHOUT_GENERATOR = {
    "alpha_dropout": lambda: F.alpha_dropout(torch.ones(30), training=True),
    "gumbel": lambda: F.gumbel_softmax(torch.ones(4)),
}


@pytest.mark.parametrize("name", DRAWS | WITHOUT_GENERATOR)
def test_isolated_code_draws_what_seeded_code_would(name):
    draw, before, found = (DRAWS | WITHOUT_GENERATOR)[name], torch.get_rng_state(), []
    for seed in (1, 1, 2):
        with isolated(generator_for(seed)):
            found.append(draw())
    assert torch.equal(found[0], found[1]) and not torch.equal(found[0], found[2])
    assert torch.equal(torch.get_rng_state(), before)
    with seeded(1):
        assert name in WITHOUT_GENERATOR or torch.allclose(draw(), found[0])


def test_predicting_loads_no_heavy_library_and_graphgym_may_come_later():
    code = f"""
import sys
from graphgym_mdgram.cli.main import main
from graphgym_mdgram.io.model_file import read_model
from graphgym_mdgram.methods.restore import restore
from pathlib import Path

main(["predict", {str(FORMAT1 / "edges.csv")!r}, "--best", "2", "--explain"])
restore(read_model(Path({str(MDGRAM)!r})))
heavy = "torch_geometric lightning matplotlib torch._dynamo sklearn networkx scipy.stats tqdm.auto"
assert not (loaded := sys.modules.keys() & heavy.split()), loaded

from torch_geometric.graphgym import cfg, register
assert "mdgram_plus" in register.network_dict and cfg.mdgram.dim
"""
    result = python("-c", code)
    assert result.returncode == 0, result.stderr


def test_graphgym_may_come_first():
    code = """
from torch_geometric.graphgym import cfg, register
import graphgym_mdgram
assert "mdgram_plus" in register.network_dict and cfg.mdgram.dim
"""
    result = python("-c", code)
    assert result.returncode == 0, result.stderr
