"""Decoders, gatings and dropout against their formulas."""

import pytest
import torch
import torch.nn.functional as F
from torch.func import functional_call

from graphgym_mdgram.nn.backbone import BatchedGCN, Film
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.decoders import DECODERS, Decoder, register_decoder
from graphgym_mdgram.nn.gating import GATINGS, register_gating
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.vgae import VGAE
from tests.helpers import small_graph

BATCH = GraphBatch([small_graph(nodes=30)])
X = BATCH.graphs[0].x[None]


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_scores_each_task_with_its_own_weights_in_either_order(name):
    decoder, z, pairs = DECODERS[name](4), torch.randn(3, 9, 4), torch.randint(9, (2, 3, 7))
    weights = {key: torch.randn(3, *p.shape) for key, p in decoder.named_parameters()}
    found = decoder.on_batch(weights, z, pairs)
    torch.testing.assert_close(decoder.on_batch(weights, z, pairs.flip(0)), found)
    for task in range(3):
        own, (left, right) = {key: w[task] for key, w in weights.items()}, pairs[:, task]
        expected = functional_call(decoder, own, (z[task, left], z[task, right]))
        torch.testing.assert_close(found[task], expected)
        torch.testing.assert_close(decoder.on_graph(own, z[task], pairs[:, task]), expected)
        for table in decoder.node_vectors(z[task]):
            torch.testing.assert_close((table @ table.T)[left, right], expected)


def test_the_cosine_is_graphgyms():
    left, right = torch.randn(2, 5, 4)
    found = DECODERS["cosine_similarity"](4)(left, right)
    torch.testing.assert_close(found, F.cosine_similarity(left, right))


@pytest.mark.parametrize("name", ["gs_modulation", "gs_gating", "gs_weights"])
def test_a_gating_follows_its_formula(name):
    layer, (gamma, beta) = GATINGS[name](BatchedGCN(10, 3), 3), torch.randn(2, 1, 1, 3)
    for parameter in layer.parameters():
        parameter.data.normal_()
    prepared = layer.prepare(X, BATCH)
    h = layer.backbone(prepared, BATCH)
    if name == "gs_modulation":
        expected = gamma * h + beta
    else:
        a = layer.gate.sigmoid()
        other = layer.modulated(prepared, BATCH) if name == "gs_weights" else h
        expected = (1 - a) * h + a * (gamma * other + beta)
    torch.testing.assert_close(layer(prepared, BATCH, Film(gamma, beta)), expected)


def test_a_name_cannot_be_registered_twice():
    with pytest.raises(KeyError, match="dot"):
        register_decoder("dot")(Decoder)
    with pytest.raises(KeyError, match="none"):
        register_gating("none")(GATINGS["gs_gating"])


@pytest.mark.parametrize("layers", [1, 2])
def test_dropout_acts_in_training_and_never_in_scoring(layers):
    class Noisy(Decoder):
        def forward(self, left, right):
            return F.dropout(left * right, 0.5, self.training).sum(-1)

    network = VGAE(Parts(dropout=0.5, layers=layers, decoder=Noisy), 10, 4)
    context = network.context(X, BATCH)
    weights, pairs = network.initial_weights(context), BATCH.graphs[0].edges
    predict = network.frozen_predictor(weights, context, None)
    again = network.frozen_predictor(weights, context, None)
    assert torch.equal(predict(0, pairs), again(0, pairs))
    assert not torch.equal(network.means(weights, context), network.means(weights, context))
