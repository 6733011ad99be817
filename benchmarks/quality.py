"""Checks on real graphs that no result file shows. ``root`` is a folder of domains."""

from collections import Counter
from pathlib import Path

import pandas as pd
import torch

from benchmarks.common import show
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.data import domains, folders
from graphgym_mdgram.data.graph import Graph
from graphgym_mdgram.methods.fine_tuning import Inputs
from graphgym_mdgram.methods.mdgram import JointLearner, MDGram, MDGramSettings
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.tables.graphs import NamedGraph
from graphgym_mdgram.transport.diagnostics import exact_distances


def alignment(root: Path) -> None:
    """POT's exact distance to the barycenter, with product as the target."""
    torch.manual_seed(0)
    settings = domains.DomainSettings("academic+facebook+twitch", "product", split="published")
    method = MDGram(MDGramSettings(), Parts())
    learner = JointLearner(
        method, domains.load_sources(root, domains.source_names(root, settings), settings, 0)
    )

    def measure(name: str, inputs: Inputs, graphs: list[Graph]) -> None:
        clouds = method.clouds(inputs(), graphs).detach()
        distance = torch.tensor(exact_distances(clouds, method.centre)).mean()
        spectrum = torch.linalg.svdvals(clouds.nodes).square()
        rank = (spectrum.sum(1).square() / spectrum.square().sum(1)).mean()
        variance = clouds.nodes.var(1).mean()
        show(
            name,
            f"distance {distance:.2f}",
            f"variance {variance:.2f}",
            f"effective rank {rank:.1f}",
        )

    measure("sources, untrained", learner.inputs, learner.graphs)
    optimizer = torch.optim.Adam(learner.parameters(), 0.005, weight_decay=0.0005)
    for _ in range(30):
        learner.epoch(optimizer)
    measure("sources, after 30 epochs", learner.inputs, learner.graphs)
    targets = [target.graph for target in domains.load_targets(root, settings, 0)]
    inputs = method.inputs(targets)
    measure("target, before the preprocess", inputs, targets)
    method.align(inputs, targets)
    measure("target, after it", inputs, targets)


def retrieval(root: Path) -> None:
    """The share of the exhaustive top 10 that retrieval finds, for every tenth node."""
    for name in sorted(domains.local_domains(root)):
        graph = folders.read_graph(root / name, folders.graph_numbers(root / name)[-1])
        named = NamedGraph(pd.RangeIndex(graph.num_nodes), graph, Counter())
        predictor = LinkPredictor().fit(named)
        exact = predictor.top_k(10, range(0, graph.num_nodes, 10))  # so few get every pair
        found = exact.merge(predictor.top_k(10), on=["source", "target"])
        show(name, f"{len(found) / len(exact):.1%}")
