"""A network must get the inputs that it was trained on, wherever its training resumes."""

import pytest
import torch

from graphgym_mdgram.methods.gradient import GradientMethod
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.nn.autoencoder import ENCODERS
from graphgym_mdgram.seeding import seeded
from tests.helpers import build, small_sources

PRETRAINED = [
    name for name, kind in METHODS.items() if issubclass(kind, GradientMethod) and name != "vgae"
]
CASES = [
    *((name, {}) for name in PRETRAINED),
    ("vgae_f", {"autoencoder": "relu"}),
    ("mdgram", {"graph_generalization": False}),
]


def learner_on(device_name, name, **settings):
    """Each device has a generator of its own, so one seed gives each other draws."""
    method = build(name, dim=16, episode_edges=32, **settings)
    with seeded("sources", device_name):
        return method.meta_learner(small_sources())


def source_scores(learner):
    with seeded("validation"):
        return torch.cat(learner.validate())


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_a_learner_resumed_on_another_device_scores_as_before(name, settings):
    here, there = (learner_on(device, name, **settings) for device in ("cpu", "cuda"))
    assert not torch.equal(source_scores(here), source_scores(there))
    there.load_state_dict(here.state_dict())
    assert torch.equal(source_scores(here), source_scores(there))


def test_a_checkpoint_of_format_1_keeps_the_maps_that_its_seed_rebuilds():
    stored, resumed = (learner_on("cpu", "vgae_f") for _ in range(2))
    stored.epoch(torch.optim.Adam(stored.parameters(), 0.01))
    state = {key: value for key, value in stored.state_dict().items() if "inputs." not in key}
    resumed.load_state_dict(state)
    assert torch.equal(source_scores(stored), source_scores(resumed))


def test_the_key_chooses_the_encoder():
    graphs = [source.graph for source in small_sources()[:1]]
    for name, fit_encoder in ENCODERS.items():
        method = build("vgae", dim=16, autoencoder=name)
        with seeded(0):
            (codes,) = method.inputs(graphs)()
        with seeded(0):
            assert torch.equal(codes, fit_encoder(graphs[0].x, 16)(graphs[0].x))
