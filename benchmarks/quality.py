"""A check on real graphs that no result file shows."""

from pathlib import Path

import torch

from benchmarks.common import show
from graphgym_mdgram.datasets import domains
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.inputs import Inputs
from graphgym_mdgram.methods.mdgram import JointLearner, MDGram, MDGramSettings
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.protocol.meta_testing import AdaptSettings, meta_test
from graphgym_mdgram.transport.diagnostics import exact_distances


def alignment(data: Path) -> None:
    """Whether transport acts, by POT's exact solver, at several lambdas with product left out."""
    root = data / "graphs"
    settings = domains.DomainSettings("academic+facebook+twitch", "product")
    sources = domains.load_sources(root, domains.source_names(root, settings), settings, 0)
    targets = domains.load_targets(root, settings, 0)
    graphs = [target.graph for target in targets]
    for weight in (0, 1, 30):
        torch.manual_seed(0)
        method = MDGram(MDGramSettings(distance_weight=weight), Parts())
        learner = JointLearner(method, sources)
        if not weight:
            _measure("sources, untrained", method, learner.inputs, learner.graphs)
        optimizer = torch.optim.Adam(learner.parameters(), 0.005, weight_decay=0.0005)
        for _ in range(30):
            learner.epoch(optimizer)
        _measure(f"lambda {weight}: sources", method, learner.inputs, learner.graphs)
        inputs = method.inputs(graphs)
        _measure("  target, before the preprocess", method, inputs, graphs)
        method.align(inputs, graphs)
        _measure("  target, after it", method, inputs, graphs)
        found = meta_test(method, targets, AdaptSettings(max_updates=0), 0).means()
        show("  validation AUC after 10 updates", f"{100 * found['val_auc']:.2f}")


def _measure(name: str, method: MDGram, inputs: Inputs, graphs: list[Graph]) -> None:
    clouds = method.clouds(inputs(), graphs).detach()
    distance = torch.tensor(exact_distances(clouds, method.centre)).mean()
    spectrum = torch.linalg.svdvals(clouds.nodes).square()
    rank = (spectrum.sum(1).square() / spectrum.square().sum(1)).mean()
    variance = clouds.nodes.var(1).mean()
    show(name, f"distance {distance:.2f}", f"variance {variance:.2f}", f"effective rank {rank:.1f}")
